// What one of the explorer's cases dwells on.
#pragma once

#include "conformance/explorer/choices.hpp"

namespace mrc::explorer {

struct Theme {
  std::optional<Role> role;  ///< Empty for both, on the same QPs.
  /// How often each action is drawn, such as "w10 s30".
  std::string_view weights;
  /// How many QPs are kept open, and after how many steps each is replaced, on average.
  std::size_t qps = 1;
  std::uint32_t lifetime = 100;
  /// Now and then a few steps are repeated this often, or several times as often.
  std::uint32_t refrain = 0;
  /// The chance that a choice is not the plain one.
  double oddity = 0;
  /// Choices that are made half of the time, and those that are never made.
  std::string_view favours = {};
  std::string_view shuns = {};
  /// The actions whose every scene is played first, each on a plain QP, however short the case.
  std::string_view scenes = {};
  /// How many more are drawn in a default run.
  std::size_t steps = 0;
  /// With `Effort::wraps`, it first takes the counters round.
  bool wraps = false;
};

}  // namespace mrc::explorer
