// Times as the numbers that reports give.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::report {

inline double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline double in_us(Duration duration) {
  return static_cast<double>(duration.count()) / 1e3;
}

inline double in_gbps(std::uint64_t bytes, Duration duration) {
  return duration > Duration::zero() ? 8 * static_cast<double>(bytes) / static_cast<double>(duration.count())
                                     : 0;
}

}  // namespace mrc::report
