// Which exit code wins, for the commands that judge.
#pragma once

#include <cstdint>

namespace mrc {

/// The exit codes of every command. `nothing_judged` also stands for a result that is undecided.
enum class ExitCode : std::uint8_t { passed, failed, error, nothing_judged };

struct Ending {
  bool failed = false;
  /// It has an ERROR, or did not come to its end.
  bool broke = false;
  /// Something passed, if only with a warning.
  bool passed = false;
  /// A MUST or FORMAT row was tried, and could not be decided.
  bool undecided = false;
};

/// A failure stands whatever else went wrong. A pass stands only if nothing did.
constexpr ExitCode exit_code_of(const Ending& ending) {
  if (ending.failed) {
    return ExitCode::failed;
  }
  if (ending.broke) {
    return ExitCode::error;
  }
  return ending.passed && !ending.undecided ? ExitCode::passed : ExitCode::nothing_judged;
}

/// Of two results together.
constexpr Ending operator|(const Ending& a, const Ending& b) {
  return {a.failed || b.failed, a.broke || b.broke, a.passed || b.passed, a.undecided || b.undecided};
}

}  // namespace mrc
