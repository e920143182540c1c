#include "conformance/tester/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mrc::tester {

void Judge::add_violation(RequirementId requirement, Claim claim) {
  claim.what.insert(0, place_);
  claim.observed += circumstance_;
  ledger_.add_violation(requirement, std::move(claim));
}

bool Judge::check(RequirementId requirement, bool holds, Claim claim) {
  if (holds) {
    ledger_.add_pass(requirement);
  } else {
    add_violation(requirement, std::move(claim));
  }
  return holds;
}

void Judge::require(RequirementId requirement, bool holds, Claim claim) {
  if (!holds) {
    fail(requirement, std::move(claim));
  }
  ledger_.add_pass(requirement);
}

void Judge::fail(RequirementId requirement, Claim claim) {
  add_violation(requirement, std::move(claim));
  throw Stop(Verdict::inconclusive, fmt::format("The case stopped early, at a check of {}", requirement->id));
}

bool Judge::check_reading(RequirementId requirement, OpenPoint point,
                          const std::function<bool(Reading)>& fits, Claim claim) {
  std::vector<Reading> fitting = readings_of(point);
  std::erase_if(fitting, [&](Reading reading) { return !fits(reading); });
  if (fitting.size() == 1) {
    observe(fitting.front());
  }
  const bool holds = std::any_of(fitting.begin(), fitting.end(), [&](Reading r) { return accepted_.has(r); });
  if (holds) {
    for (const Reading reading : readings_of(point)) {
      if (!fits(reading)) {
        accepted_.rule_out(reading);
      }
    }
  } else if (fitting.empty()) {
    claim.observed += fmt::format(
        R"(. Nor does it fit the specification's other reading, that {})",
        info(readings_of(point).at(accepted_[point] == readings_of(point).front() ? 1 : 0)).meaning);
  } else {
    claim.observed += fmt::format(R"(, which is reading "{}" of open point {}; {} "{}")",
                                  info(fitting.front()).name, to_string(point),
                                  pinned_.has(fitting.front()) ? "earlier frames showed" : "the profile pins",
                                  info(accepted_[point]).name);
  }
  return check(requirement, holds, std::move(claim));
}

void Judge::undecided(RequirementId requirement, std::string reason, std::string_view see) {
  ledger_.add_reason(requirement, Verdict::inconclusive, std::move(reason), see);
}

void Judge::inapplicable(RequirementId requirement, std::string reason) {
  ledger_.add_reason(requirement, Verdict::not_applicable, std::move(reason));
}

void Judge::warn(RequirementId requirement, Claim claim) {
  claim.observed += circumstance_;
  ledger_.add({requirement, Verdict::warn, std::move(claim)});
}

void Judge::doubt_failures(std::string reason, Evidence strongest) {
  doubts_.emplace(strongest, std::move(reason));
}

void Judge::doubt_everything(std::string reason) {
  if (!doubt_of_passes_) {
    doubts_[Evidence::circumstantial] = reason;
    doubt_of_passes_ = std::move(reason);
  }
}

void Judge::weigh(Finding& finding) const {
  if (const auto doubt = doubts_.lower_bound(finding.claim.evidence);
      is_violation(finding.verdict) && doubt != doubts_.end()) {
    finding.withdraw(doubt->second);
  }
}

Ledger Judge::conclude(std::span<const RequirementId> covered, const std::optional<Stop>& stop) const {
  Ledger result;
  for (Finding finding : ledger_.findings()) {
    weigh(finding);
    result.add(std::move(finding));
  }
  for (const RequirementId requirement : covered) {
    const Verdict so_far = result.verdict(requirement);
    const bool unsure_absence = stop && stop->verdict == Verdict::not_applicable && doubt_of_passes_;
    if (stop && stop->verdict > so_far && !unsure_absence) {
      const bool is_explained = stop->verdict == Verdict::inconclusive && has_doubt();
      result.add_reason(
          requirement, stop->verdict,
          is_explained ? fmt::format("{}. {}", doubts_.begin()->second, stop->what()) : stop->what(),
          stop->see);
    } else if (so_far != Verdict::not_tested) {
      continue;
    } else if (doubt_of_passes_) {
      result.add_reason(requirement, Verdict::inconclusive, *doubt_of_passes_);
    } else if (ledger_.verdict(requirement) == Verdict::pass) {
      result.add_pass(requirement);
    } else {
      result.add_reason(requirement, Verdict::inconclusive,
                        "The device gave the case nothing to check this on");
    }
  }
  return result;
}

}  // namespace mrc::tester
