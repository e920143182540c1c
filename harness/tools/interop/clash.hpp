// The frame in which two readings of an open point collide.
#pragma once

#include "harness/tools/interop/blame.hpp"

namespace mrc::interop {

/// `effect` is the frame at which the exercise was seen to go wrong. Empty if no frame shows the difference.
std::optional<Finding> show_clash(const Difference& difference, const Exercise& exercise,
                                  const Finding& effect);

}  // namespace mrc::interop
