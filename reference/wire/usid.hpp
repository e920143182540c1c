// SRv6 micro-segments (9.3.5, RFC 9800). A container is an IPv6 address: a block, then 16-bit uSIDs, then
// zeros.
#pragma once

#include <stdexcept>

#include "reference/wire/address.hpp"

namespace mrc::wire {

enum class Usid : std::uint16_t {};

/// A 32-bit block and six uSIDs, or a 16-bit block and seven.
enum class UsidFormat : std::uint8_t { f3216, f1616 };
constexpr auto names_of(UsidFormat /*tag*/) {
  return std::to_array<std::string_view>({"f3216", "f1616"});
}

/// The source for a host's outer header. An IPv4 host has its 6to4 prefix (RFC 3056), which is its own too.
inline IpAddress outer_source_of(const IpAddress& host) {
  std::array<std::uint8_t, 16> octets{0x20, 0x02};
  std::ranges::copy(host.octets().first(4), octets.begin() + 2);
  return host.is_v4() ? IpAddress(octets) : host;
}

struct UsidBlock {
  static constexpr std::size_t usid_size = 2;

  UsidFormat format = UsidFormat::f3216;
  std::uint32_t value = 0xFCBBBBBB;  ///< F1616 uses the high half.

  /// In bytes.
  constexpr std::size_t size() const { return format == UsidFormat::f3216 ? 4 : 2; }
  constexpr std::uint8_t octet(std::size_t i) const {
    return static_cast<std::uint8_t>(value >> (24 - 8 * i));
  }

  /// Throws std::length_error if the uSIDs do not fit.
  IpAddress container(const std::vector<Usid>& usids) const {
    std::array<std::uint8_t, 16> octets{};
    if (size() + usids.size() * usid_size > octets.size()) {
      throw std::length_error("too many uSIDs for one container");
    }
    std::size_t at = 0;
    for (; at < size(); ++at) {
      octets[at] = octet(at);
    }
    for (const Usid usid : usids) {
      octets[at++] = static_cast<std::uint8_t>(raw(usid) >> 8U);
      octets[at++] = static_cast<std::uint8_t>(raw(usid));
    }
    return IpAddress(octets);
  }

  /// The first uSID of `address`, if that is an IPv6 address in this block.
  std::optional<Usid> active(Bytes address) const {
    for (std::size_t i = 0; i < size(); ++i) {
      if (address.size() != 16 || address[i] != octet(i)) {
        return std::nullopt;
      }
    }
    return Usid{static_cast<std::uint16_t>(address[size()] << 8U | address[size() + 1])};
  }

  /// Drops the first uSID of a container and fills with zeros. False, with no change, if it is the last.
  bool shift(MutableBytes address) const {
    const MutableBytes rest = address.subspan(size() + usid_size);
    if (std::all_of(rest.begin(), rest.end(), [](std::uint8_t byte) { return byte == 0; })) {
      return false;
    }
    std::fill(std::copy(rest.begin(), rest.end(), address.subspan(size()).begin()), address.end(), 0);
    return true;
  }
};

}  // namespace mrc::wire
