#include "harness/testbed/waivers.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace mrc::testbed {
namespace {

bool fits_if_given(const std::string& pattern, std::string_view text) {
  return pattern.empty() || fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

const tester::Waiver* find_waiver(const std::vector<tester::Waiver>& waivers, const Finding& finding,
                                  std::string_view case_id) {
  const auto found = std::ranges::find_if(waivers, [&](const tester::Waiver& waiver) {
    return waiver.requirement.value_or(finding.requirement) == finding.requirement &&
           fits_if_given(waiver.cases, case_id);
  });
  return found != waivers.end() && (is_violation(finding.verdict) || finding.verdict == Verdict::inconclusive)
             ? &*found
             : nullptr;
}

}  // namespace

Waivers::Waivers(const tester::Profile& profile, std::string_view firmware, std::string_view started) {
  for (const tester::Waiver& waiver : profile.waivers) {
    if (fits_if_given(waiver.firmware, firmware)) {
      const bool has_expired =
          !waiver.expires.empty() && waiver.expires < started.substr(0, waiver.expires.size());
      (has_expired ? expired_ : holding_).push_back(waiver);
    }
  }
}

std::string Waivers::reason_for(const Finding& finding, std::string_view case_id) const {
  const tester::Waiver* waiver = find_waiver(holding_, finding, case_id);
  if (waiver == nullptr) {
    return {};
  }
  return waiver->reason + (waiver->expires.empty() ? "" : ", until " + waiver->expires);
}

std::string Waivers::expiry_for(const Finding& finding, std::string_view case_id) const {
  const tester::Waiver* old = find_waiver(expired_, finding, case_id);
  return old != nullptr ? old->expires : "";
}

bool Waivers::fails(const std::vector<const Finding*>& findings, std::string_view case_id) const {
  return std::ranges::any_of(findings, [&](const Finding* finding) {
    return finding->verdict == Verdict::fail && reason_for(*finding, case_id).empty();
  });
}

void Waivers::apply(std::vector<Result::Case>& cases) const {
  // For each case with a violation that is waived, the reason.
  std::map<std::string_view, std::string> reasons;
  for (Result::Case& each : cases) {
    for (Finding& finding : each.findings) {
      finding.source.waiver = reason_for(finding, each.id);
      if (is_violation(finding.verdict) && !finding.source.waiver.empty()) {
        reasons.try_emplace(each.id, finding.source.waiver);
      }
    }
  }
  // Such a case may have stopped early, and others may have had to rely on what it tests.
  for (Result::Case& each : cases) {
    for (Finding& finding : each.findings) {
      const auto cause = reasons.find(reasons.contains(each.id) ? std::string_view(each.id) : finding.see);
      if (finding.verdict == Verdict::inconclusive && finding.source.waiver.empty() &&
          cause != reasons.end()) {
        finding.source.waiver = cause->second;
      }
    }
  }
}

std::string Waivers::note_on(const Result::Row& row) const {
  for (const Finding& finding : row.findings) {
    if (const tester::Waiver* old = find_waiver(expired_, finding, finding.source.case_id);
        old != nullptr && finding.source.waiver.empty()) {
      return fmt::format("Its waiver expired on {}: {}", old->expires, old->reason);
    }
  }
  const bool has_one = std::ranges::any_of(holding_, [&](const tester::Waiver& waiver) {
    return waiver.requirement && (*waiver.requirement)->id == row.id;
  });
  return has_one && row.partial_verdict == Verdict::pass ? "The profile waives it, but it passed." : "";
}

}  // namespace mrc::testbed
