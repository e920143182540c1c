// `mrc run --deep`: the explorer's cases go on, round after round, for as long as they are given.
#pragma once

#include "harness/tools/run/results.hpp"

namespace mrc::runner {

class Depth {
 public:
  /// The explorer's among `cases` share `time`, of the wall's, after a first round each. Without it there is
  /// no other round.
  Depth(std::optional<Duration> time, const std::vector<const tester::Case*>& cases);

  /// Calls `once` with `effort` set for each round, until the case has had its share of the time or a round
  /// finds a violation. `result` is the worst round's.
  void run(CaseResult& result, tester::Effort& effort, const std::function<void(CaseResult&)>& once);

 private:
  std::optional<Duration> share_;
};

}  // namespace mrc::runner
