// Real time as an Instant: nanoseconds since 1970, but steady, so that a clock step cannot bend an interval.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::ports {

inline Instant wall_now() {
  using std::chrono::steady_clock;
  static const Duration offset =
      std::chrono::system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  return Instant(steady_clock::now().time_since_epoch() + offset);
}

/// Converts a recent kernel timestamp, which is on the system clock.
inline Instant from_system_time(Duration since_epoch) {
  return wall_now() - (std::chrono::system_clock::now().time_since_epoch() - since_epoch);
}

}  // namespace mrc::ports
