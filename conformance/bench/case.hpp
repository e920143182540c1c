// A conformance case: one behaviour, as a short, straight function.
#pragma once

#include "conformance/bench/bench.hpp"

namespace mrc::bench {

enum class Runs : std::uint8_t {
  in_each_encapsulation,
  once,         ///< It chooses its own headers, or sends none that matter.
  on_sequence,  ///< In each encapsulation, on Bench::sequence(). A failure is shrunk.
};

struct Case {
  /// "<role>.<behaviour>", where the role is the device's. Ids are public and never change.
  std::string_view id;
  std::string_view summary;
  /// The requirements that pass when the case runs to its end with their checks holding.
  std::vector<RequirementId> covers;
  std::function<void(Bench&)> run;
  /// Any part of those requirements that the case does not test. Reports show it beside the verdict.
  std::string_view leaves_out = {};
  Runs runs = Runs::in_each_encapsulation;

  bool is_for(RequirementId requirement) const {
    return std::find(covers.begin(), covers.end(), requirement) != covers.end();
  }
};

}  // namespace mrc::bench
