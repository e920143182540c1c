#include "harness/report/headline.hpp"

#include <fmt/core.h>

namespace mrc::report {

std::string headline_of(Standing standing) {
  const std::string_view mishap = standing.interrupted ? "The run was interrupted" : "The rig broke";
  const std::string_view early = standing.lacks_a_shard ? "A shard is missing" : mishap;
  const std::size_t failed = standing.counts[Verdict::fail];
  const std::size_t warned = standing.counts[Verdict::warn];
  const std::size_t passed = standing.counts[Verdict::pass];
  switch (standing.code) {
    case runner::ExitCode::failed:
      return fmt::format(
          "FAIL: the device breaks {} requirement{}{}.{}", failed, failed == 1 ? "" : "s",
          standing.known_failures > 0 ? fmt::format(" ({} known)", standing.known_failures) : "",
          standing.complete ? "" : fmt::format(" {}, so there may be more.", early));
    case runner::ExitCode::error:
      return fmt::format("ERROR: no verdict on the device. {}.",
                         standing.complete ? "Some cases could not be carried out" : early);
    case runner::ExitCode::nothing_judged:
      if (standing.undecided > 0) {
        return fmt::format(
            "INCONCLUSIVE: {} MUST or FORMAT requirement{} undecided, so the device may or may not conform. "
            "Requirements passed: {}.",
            standing.undecided, standing.undecided == 1 ? " is" : "s are", passed);
      }
      return "Nothing could be judged.";
    case runner::ExitCode::passed:
      break;
  }
  constexpr std::array scopes{"", " in the cases selected", " in the answers to this capture"};
  std::size_t rows = 0;
  for (const auto& [verdict, count] : standing.counts) {
    rows += count;
  }
  return fmt::format("No failure{}. Requirements passed: {}{}; not tested or not decided: {}.",
                     scopes.at(raw(standing.scope)), passed,
                     warned > 0 ? fmt::format("; warned: {}", warned) : "", rows - passed - warned);
}

}  // namespace mrc::report
