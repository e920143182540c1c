#include "harness/tools/run/depth.hpp"

#include <fmt/format.h>

#include "harness/io/ports/wall_time.hpp"

namespace mrc::runner {

Depth::Depth(std::optional<Duration> time, const std::vector<const tester::Case*>& cases) {
  const auto sharers = std::ranges::count(cases, tester::Runs::exploring, &tester::Case::runs);
  if (time && sharers > 0) {
    share_ = *time / sharers;
  }
}

void Depth::run(CaseResult& result, tester::Effort& effort, const std::function<void(CaseResult&)>& once) {
  if (!share_ || result.spec->runs != tester::Runs::exploring) {
    once(result);
    return;
  }

  const tester::Effort usual = effort;
  effort.wraps = true;
  once(result);
  effort.wraps = false;
  const Instant end = ports::wall_now() + *share_;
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
