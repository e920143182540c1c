// The outcome of a run in one sentence, whether it ran whole or was merged from shards.
#pragma once

#include <map>

#include "conformance/catalogue/verdict.hpp"
#include "harness/runner/exit_code.hpp"

namespace mrc::report {

struct Standing {
  runner::ExitCode code;
  bool complete;
  bool interrupted;
  /// Of merged shards.
  bool lacks_a_shard = false;
  /// How many requirements have each verdict, among those for this kind of device.
  std::map<Verdict, std::size_t> counts = {};
  std::size_t known_failures = 0;
  /// MUST and FORMAT rows that were tried.
  std::size_t undecided = 0;
  enum class Scope : std::uint8_t { suite, selection, replay } scope = Scope::suite;
};

std::string headline_of(Standing standing);

}  // namespace mrc::report
