#include "conformance/result/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mrc {

std::string Finding::message() const {
  if (claim.expected.empty()) {
    return claim.what;
  }
  return fmt::format("{}: expected {}, observed {}", claim.what, claim.expected, claim.observed);
}

void Finding::withdraw(std::string_view reason, std::string_view advice) {
  claim = {.what = fmt::format("{}, so this is not held against the device. {}{}{}", reason, message(),
                               advice.empty() ? "" : ". ", advice),
           .frame = claim.frame};
  verdict = Verdict::inconclusive;
}

void Ledger::add_pass(RequirementId requirement) {
  passed_.insert(requirement);
}

void Ledger::add_violation(RequirementId requirement, Claim claim) {
  add({requirement, violation_of(requirement), std::move(claim)});
}

void Ledger::add_reason(RequirementId requirement, Verdict verdict, std::string reason,
                        std::string_view see) {
  add({.requirement = requirement, .verdict = verdict, .claim = {.what = std::move(reason)}, .see = see});
}

void Ledger::add(Finding finding) {
  for (Finding& earlier : findings_) {
    if (earlier.requirement == finding.requirement && earlier.verdict == finding.verdict &&
        earlier.claim.what == finding.claim.what) {
      earlier.repeats += 1 + finding.repeats;
      if (finding.claim.evidence > earlier.claim.evidence) {
        earlier.claim = std::move(finding.claim);
      }
      return;
    }
  }
  findings_.push_back(std::move(finding));
}

Verdict Ledger::verdict(RequirementId requirement) const {
  Verdict verdict = passed_.contains(requirement) ? Verdict::pass : Verdict::not_tested;
  for (const Finding& finding : findings_) {
    if (finding.requirement == requirement) {
      verdict = std::max(verdict, finding.verdict);
    }
  }
  return verdict;
}

Verdict Ledger::worst() const {
  Verdict verdict = passed_.empty() ? Verdict::not_tested : Verdict::pass;
  for (const Finding& finding : findings_) {
    verdict = std::max(verdict, finding.verdict);
  }
  return verdict;
}

std::vector<RequirementId> Ledger::requirements() const {
  std::set<RequirementId> all = passed_;
  for (const Finding& finding : findings_) {
    all.insert(finding.requirement);
  }
  return {all.begin(), all.end()};
}

std::string to_string(Duration duration) {
  const double ms = std::chrono::duration<double, std::milli>(duration).count();
  if (std::abs(ms) >= 1e6) {
    return fmt::format("{:.0f} s", ms / 1000);
  }
  if (std::abs(ms) >= 1000) {
    return fmt::format("{:.4g} s", ms / 1000);
  }
  return std::abs(ms) >= 1 ? fmt::format("{:.4g} ms", ms) : fmt::format("{:.4g} us", ms * 1000);
}

}  // namespace mrc
