#include "harness/runner/results.hpp"

#include <fmt/core.h>

#include <charconv>
#include "conformance/cases/cases.hpp"
#include "conformance/rules/rules.hpp"

namespace mrc::runner {
namespace {

std::string why_not_tested(const RequirementResult& result, bool of_switch) {
  if ((result.requirement->role == "switch") != of_switch) {
    return of_switch ? "It applies to endpoints." : "It applies to switches.";
  }
  if (!result.cases.empty()) {
    return "Its cases were not run.";
  }
  if (rules::can_pass(result.requirement)) {
    return "The device sent no packet that it applies to.";
  }
  const std::string_view reason = cases::why_untestable(result.requirement);
  return reason.empty() ? "The suite has no case for it."
                        : fmt::format("It cannot be tested from outside. {}", reason);
}

RequirementResult judge(RequirementId requirement, const RunResult& run, Scope scope) {
  RequirementResult result{.requirement = requirement, .cases = cases::cases_for(requirement)};
  std::size_t cases_run = 0;
  for (const CaseResult& source : run.cases) {
    result.verdict =
        std::max({result.verdict, source.checks.verdict(requirement), source.rules.verdict(requirement)});
    cases_run += source.spec->is_for(requirement) && source.verdict() != Verdict::not_tested ? 1U : 0U;
    for (const Finding* finding : source.findings()) {
      if (finding->requirement == requirement) {
        result.findings.push_back({&source, finding});
      }
    }
  }
  const auto rank = [&](const CaseFinding& f) {
    return std::pair(f.finding->verdict, f.source->spec->is_for(requirement));
  };
  std::stable_sort(result.findings.begin(), result.findings.end(),
                   [&](const CaseFinding& a, const CaseFinding& b) { return rank(a) > rank(b); });

  result.partial_verdict = result.verdict;
  if (scope == Scope::traffic && run.complete() && result.verdict == Verdict::pass) {
    result.note = "It held in this traffic. That is weaker than a PASS from mrc run.";
  } else if (result.verdict == Verdict::pass && cases_run < result.cases.size()) {
    result.verdict = Verdict::inconclusive;
    result.note = fmt::format("Only {} of its {} cases ran.", cases_run, result.cases.size());
  } else if (result.verdict == Verdict::pass && result.cases.empty() &&
             (!run.complete() || std::ssize(run.cases) < std::ranges::count(cases::all_cases(), false,
                                                                            &bench::Case::is_for_switch))) {
    result.verdict = Verdict::inconclusive;
    result.note =
        "No packet broke it, but only the whole suite brings every kind of packet that it applies to.";
  } else if (result.verdict == Verdict::not_tested) {
    result.note = why_not_tested(result, run.knowledge.profile.as_switch.has_value());
  }
  return result;
}

}  // namespace

Verdict CaseResult::verdict() const {
  return is_violation(rules.worst()) ? std::max(checks.worst(), rules.worst()) : checks.worst();
}

std::vector<const Finding*> CaseResult::findings() const {
  std::vector<const Finding*> all;
  for (const Ledger* ledger : {&checks, &rules}) {
    for (const Finding& finding : ledger->findings()) {
      all.push_back(&finding);
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Finding* a, const Finding* b) { return a->verdict > b->verdict; });
  return all;
}

std::vector<Finding*> CaseResult::open_findings() {
  std::vector<Finding*> all;
  for (Ledger* ledger : {&checks, &rules}) {
    for (Finding& finding : ledger->findings()) {
      all.push_back(&finding);
    }
  }
  return all;
}

void CaseResult::put_in_order() {
  const std::vector<FrameNumber> numbers = bench::put_in_order(trace);
  const auto renumbered = [&](std::uint32_t old) {
    return old - 1 < numbers.size() ? raw(numbers[old - 1]) : old;
  };
  const auto renumber = [&](std::string& text) {
    for (const std::string_view word : {"frame ", "Frame "}) {
      for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at)) {
        at += word.size();
        std::uint32_t old = 0;
        const auto [end, error] = std::from_chars(&text[at], text.data() + text.size(), old);
        if (error == std::errc()) {
          text.replace(at, static_cast<std::size_t>(end - &text[at]), std::to_string(renumbered(old)));
        }
      }
    }
  };
  for (Finding* finding : open_findings()) {
    Claim& claim = finding->claim;
    if (claim.frame) {
      claim.frame = FrameNumber{renumbered(raw(*claim.frame))};
    }
    renumber(claim.what);
    renumber(claim.expected);
    renumber(claim.observed);
  }
  std::ranges::for_each(notes, renumber);
}

const bench::Record* CaseFinding::record() const {
  const std::size_t number = raw(finding->claim.frame.value_or(FrameNumber{}));
  return number >= 1 && number <= source->trace.size() ? &source->trace[number - 1] : nullptr;
}

std::vector<RequirementResult> by_requirement(const RunResult& run, Scope scope) {
  std::vector<RequirementResult> results;
  results.reserve(catalogue.size());
  for (const Requirement& requirement : catalogue) {
    results.push_back(judge(RequirementId(requirement), run, scope));
  }
  return results;
}

std::set<RequirementId> undecided_rows(const RunResult& run) {
  std::set<RequirementId> rows;
  for (const CaseResult& result : run.cases) {
    for (const Finding* finding : result.findings()) {
      if (finding->verdict == Verdict::inconclusive && finding->requirement->binds()) {
        rows.insert(finding->requirement);
      }
    }
  }
  return rows;
}

ExitCode exit_code(const RunResult& run) {
  const auto any = [&](Verdict verdict) {
    return std::any_of(run.cases.begin(), run.cases.end(),
                       [&](const CaseResult& c) { return c.verdict() == verdict; });
  };
  return exit_code_of({.failed = any(Verdict::fail),
                       .broke = !run.complete() || any(Verdict::error),
                       .passed = any(Verdict::pass) || any(Verdict::warn),
                       .undecided = !undecided_rows(run).empty()});
}

}  // namespace mrc::runner
