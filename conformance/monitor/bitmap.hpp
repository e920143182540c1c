// Reading a SACK's bitmap (7.5.2.2) in either bit order (open point A7).
#pragma once

#include <cstdlib>

#include "reference/wire/feedback.hpp"

namespace mrc::monitor {

inline constexpr std::array bitmap_orders{Reading::lsb_first, Reading::msb_first};

/// Moves bit `from` to bit 0.
inline std::uint64_t shifted(std::uint64_t bits, std::int32_t from) {
  if (std::abs(from) >= wire::bitmap_bits) {
    return 0;
  }
  return from >= 0 ? bits >> from : bits << -from;
}

/// A bitmap with its lowest PSN in bit 0.
inline std::uint64_t in_psn_order(std::uint64_t bitmap, Reading order) {
  if (order == Reading::lsb_first) {
    return bitmap;
  }
  bitmap = (bitmap & 0x5555555555555555U) << 1U | (bitmap >> 1U & 0x5555555555555555U);
  bitmap = (bitmap & 0x3333333333333333U) << 2U | (bitmap >> 2U & 0x3333333333333333U);
  bitmap = (bitmap & 0x0F0F0F0F0F0F0F0FU) << 4U | (bitmap >> 4U & 0x0F0F0F0F0F0F0F0FU);
  return __builtin_bswap64(bitmap);
}

/// Those of its bits that are for PSNs beyond cack_psn.
inline std::uint64_t beyond_cack(const wire::Sack& sack, Reading order) {
  return in_psn_order(sack.sack_bitmap, order) &
         shifted(~std::uint64_t{0}, std::min(sack.sack_offset - 1, 0));
}

}  // namespace mrc::monitor
