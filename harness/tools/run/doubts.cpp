#include "harness/tools/run/doubts.hpp"

#include <fmt/format.h>

namespace mrc::runner {

Explains violations_of(std::vector<RequirementId> requirements, Evidence strongest) {
  return [requirements = std::move(requirements), strongest](const Finding& finding,
                                                             const tester::Trace& /*trace*/) {
    return finding.claim.evidence <= strongest && std::ranges::count(requirements, finding.requirement) != 0;
  };
}

Explains cases_with(tester::Direction direction, std::function<bool(const wire::Packet&)> is_like,
                    Evidence strongest) {
  return [direction, is_like = std::move(is_like), strongest](const Finding& finding,
                                                              const tester::Trace& trace) {
    return finding.claim.evidence <= strongest &&
           std::ranges::any_of(trace, [&](const tester::Record& record) {
             return record.direction == direction && record.parsed && *record.parsed &&
                    is_like(record.packet());
           });
  };
}

Doubt untried_frames() {
  return {.reason = "Either the path drops or changes such frames, or the device is at fault",
          .advice = cable_directly,
          .explains = [](const Finding& finding,
                         const tester::Trace& /*trace*/) { return finding.is_circumstantial(); },
          .only = tester::Runs::exploring};
}

void apply_doubts(const Doubts& doubts, CaseResult& result) {
  for (const Doubt& doubt : doubts) {
    if (doubt.only && doubt.only != result.spec->runs) {
      continue;
    }
    for (Finding* finding : result.open_findings()) {
      if (is_violation(finding->verdict) && doubt.explains(*finding, result.trace)) {
        finding->withdraw(doubt.reason, doubt.advice);
      }
    }
    for (const RequirementId requirement : doubt.unexercised) {
      if (result.checks.verdict(requirement) == Verdict::pass) {
        result.checks.add_reason(
            requirement, Verdict::inconclusive,
            fmt::format("{}, so this may not have been exercised. {}", doubt.reason, doubt.advice));
      }
    }
  }
}

}  // namespace mrc::runner
