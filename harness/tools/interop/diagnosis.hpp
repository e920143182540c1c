// What the frames of a failed exercise show, apart from the passive rules.
#pragma once

#include "harness/tools/interop/blame.hpp"

namespace mrc::interop {

struct Diagnosis {
  std::optional<Side> culprit;  ///< Only if there is no doubt.
  Finding finding;
  /// No reading of an open point could excuse it.
  bool is_plain = false;
};

/// The exercise has a symptom.
Diagnosis diagnose(const Exercise& exercise, const Members& members);

}  // namespace mrc::interop
