// How long frames occupy an Ethernet link.
#pragma once

#include <algorithm>

#include "reference/wire/types.hpp"

namespace mrc::switching {

/// What a frame takes on the wire: itself, padded to the minimum, with FCS, preamble and gap.
constexpr std::uint64_t wire_bytes(std::size_t frame_size) {
  return std::max<std::uint64_t>(frame_size, 60) + 4 + 8 + 12;
}

class Line {
 public:
  explicit Line(BitRate rate) : ps_per_byte_(1000 / bytes_per_ns(rate)) {}

  Instant free_at() const { return free_at_; }

  /// Starts a frame at `now`, which is not before free_at(). Returns when its last bit has left.
  Instant send(Instant now, std::size_t frame_size) {
    // Time has whole nanoseconds. What was rounded up is given back to a frame that follows at once.
    const auto length = static_cast<std::int64_t>(ps_per_byte_ * static_cast<double>(wire_bytes(frame_size)));
    const std::int64_t ps = length - (now == free_at_ ? spare_ps_ : 0);
    const Duration whole((ps + 999) / 1000);
    spare_ps_ = whole.count() * 1000 - ps;
    return free_at_ = now + whole;
  }

 private:
  double ps_per_byte_;
  Instant free_at_;
  std::int64_t spare_ps_ = 0;
};

}  // namespace mrc::switching
