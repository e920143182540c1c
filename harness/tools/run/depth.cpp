#include "harness/tools/run/depth.hpp"

#include <fmt/core.h>

#include "harness/io/ports/wall_time.hpp"

namespace mrc::runner {

Depth::Depth(std::optional<Duration> time, const std::vector<const tester::Case*>& cases)
    : end_(time ? std::optional(ports::wall_now() + *time) : std::nullopt),
      cases_left_(std::ranges::count(cases, tester::Runs::exploring, &tester::Case::runs)) {}

void Depth::run(CaseResult& result, tester::Effort& effort, const std::function<void(CaseResult&)>& once) {
  if (!end_ || result.spec->runs != tester::Runs::exploring) {
    once(result);
    return;
  }
  const Instant start = ports::wall_now();
  const Instant end = start + (*end_ - start) / cases_left_--;
  const tester::Effort usual = effort;
  effort.wraps = true;
  once(result);
  effort.wraps = false;
  std::uint64_t rounds = 1;
  // A WARN that every round would get must not keep the walk from a FAIL.
  for (; result.verdict() < Verdict::error && result.verdict() != Verdict::not_applicable &&
         ports::wall_now() < end;
       ++rounds) {
    effort.round = rounds;
    CaseResult next{.spec = result.spec};
    once(next);
    if (next.verdict() > result.verdict()) {
      result = std::move(next);
    }
  }
  effort = usual;
  result.notes.push_back(
      fmt::format("Rounds, each with other steps: {}. The report shows the first of the worst.", rounds));
}

}  // namespace mrc::runner
