// Big-endian bit fields at fixed offsets. Each header lists its fields once, in `layout`; reading,
// writing and naming them all follow from that list.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "reference/wire/types.hpp"

namespace mrc::wire {

/// A field of `Width` bits that starts at bit `High` of byte `Byte`. Bit 7 is first on the wire.
template <std::size_t Byte, unsigned High, unsigned Width>
struct Bits {
  static constexpr unsigned width = Width;

  static constexpr std::uint64_t load(const std::uint8_t* header) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < span; ++i) {
      word = word << 8U | header[Byte + i];
    }
    return word >> shift & mask;
  }

  /// Leaves the neighbouring bits as they are.
  static constexpr void store(std::uint8_t* header, std::uint64_t value) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < span; ++i) {
      const std::size_t down = 8 * (span - 1 - i);
      const std::uint64_t kept = header[Byte + i] & ~(mask << shift >> down);
      header[Byte + i] = static_cast<std::uint8_t>(kept | (value & mask) << shift >> down);
    }
  }

 private:
  static constexpr std::size_t span = (7 - High + Width + 7) / 8;
  static constexpr std::size_t shift = 8 * span - (7 - High) - Width;
  static constexpr std::uint64_t mask = ~std::uint64_t{0} >> (64 - Width);
  static_assert(High < 8 && Width > 0 && span <= 8);
};

/// Whole bytes, `First` to `Last` inclusive.
template <std::size_t First, std::size_t Last = First>
using Octets = Bits<First, 7, 8 * (Last - First + 1)>;

template <class T>
constexpr T from_raw(std::uint64_t value) {
  if constexpr (std::is_class_v<T>) {
    return T(static_cast<std::uint32_t>(value));
  } else {
    return static_cast<T>(value);
  }
}

/// `at` holds at least the header's size. `header` supplies whatever selects the layout.
template <class Header>
constexpr Header read_header(const std::uint8_t* at, Header header = {}) {
  Header::layout(header, [at]<class T>(std::string_view /*name*/, auto bits, T& member) {
    member = from_raw<T>(bits.load(at));
  });
  return header;
}

/// `at` holds at least the header's size. Reserved bits are left as they are.
template <class Header>
constexpr void write_header(std::uint8_t* at, const Header& header) {
  Header::layout(header, [at](std::string_view /*name*/, auto bits, const auto& member) {
    bits.store(at, static_cast<std::uint64_t>(raw(member)));
  });
}

}  // namespace mrc::wire
