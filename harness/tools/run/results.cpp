#include "harness/tools/run/results.hpp"

#include <charconv>

namespace mrc::runner {
Verdict CaseResult::verdict() const {
  // The monitor is all that judges the explorer's cases.
  const bool counts = is_violation(rules.worst()) || (spec->takes_steps() && rules.worst() > Verdict::pass);
  return counts ? std::max(checks.worst(), rules.worst()) : checks.worst();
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
  const std::vector<FrameNumber> numbers = tester::put_in_order(trace);
  journal.renumber(numbers);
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

}  // namespace mrc::runner
