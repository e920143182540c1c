// From an exercise to a verdict, and to the side that is at fault.
#pragma once

#include "harness/tools/interop/prediction.hpp"

namespace mrc::interop {

enum class Cause : std::uint8_t { requestor, responder, both, open_point, undetermined };
constexpr auto names_of(Cause /*tag*/) {
  return std::to_array<std::string_view>({"requestor", "responder", "both", "open_point", "undetermined"});
}

/// What a frame of one side's trace shows. With a `requirement`, that side has broken it.
inline Finding finding_at(Side side, std::optional<FrameNumber> frame, std::string message,
                          RequirementId requirement = {}) {
  return {.requirement = requirement,
          .verdict = requirement ? violation_of(requirement) : Verdict::fail,
          .claim = {.what = std::move(message), .frame = frame},
          .source = {.by = std::string(name(side))}};
}
inline Side side_of(const Finding& finding) {
  return named<Side>(finding.source.by).value();
}

struct Judgement {
  Verdict verdict = Verdict::not_tested;
  /// These are for a FAIL or WARN.
  std::optional<Cause> cause = {};
  std::vector<std::string> open_points = {};
  std::vector<Finding> findings = {};
  /// For any verdict but PASS: why, in a sentence or two.
  std::string reason = {};
  /// All data arrived intact, with the right completions, whatever rule a frame broke. Empty if nothing was
  /// judged.
  std::optional<bool> data_moved = {};
  /// Why its verdict is expected, if the data moved and the profiles waive each rule that leads to it.
  std::string waiver = {};
};

/// The requestor is the exercise's sender. `differences` are those that the frames of the pair have shown,
/// the worst first.
Judgement judge(const Exercise& exercise, const Members& members, const std::vector<Difference>& differences);

}  // namespace mrc::interop
