// A conformance case: one behaviour, as a short, straight function.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::tester {

class SwitchBench;

enum class Runs : std::uint8_t {
  in_each_encapsulation,
  once,  ///< It chooses its own headers, or sends none that matter.
  /// These two take Bench::sequence(), and a failure is shrunk.
  on_sequence,  ///< In each encapsulation.
  exploring,    ///< Once, drawing steps of every kind for as long as the `Effort` says.
};

using EndpointRun = std::function<void(Bench&)>;
using SwitchRun = std::function<void(SwitchBench&)>;

struct Case {
  /// "<role>.<behaviour>", where the role is the device's. Ids are public and never change.
  std::string_view id;
  std::string_view summary;
  /// The requirements that pass when the case runs to its end with their checks holding.
  std::vector<RequirementId> covers;
  std::variant<EndpointRun, SwitchRun> run;
  /// Any part of those requirements that the case does not test. Reports show it beside the verdict.
  std::string_view leaves_out = {};
  Runs runs = Runs::in_each_encapsulation;
  /// Its Lua, if it is a script; and the file, if that is a user's.
  std::string_view script = {};
  std::string_view script_path = {};
  /// In place of the one that follows from the run's.
  std::optional<Seed> seed = {};

  Seed seed_in(Seed of_run) const { return seed.value_or(derive(of_run, id)); }
  bool is_for_switch() const { return std::holds_alternative<SwitchRun>(run); }
  bool takes_steps() const {
    return !is_for_switch() && (runs == Runs::on_sequence || runs == Runs::exploring);
  }
  bool is_for(RequirementId requirement) const {
    return std::find(covers.begin(), covers.end(), requirement) != covers.end();
  }
};

}  // namespace mrc::tester
