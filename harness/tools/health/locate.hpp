// From the probes of each path to the links that the bad paths share.
#pragma once

#include <set>

#include "harness/tools/health/measured.hpp"

namespace mrc::health {

struct Suspect {
  /// More than one only if the very same paths cross them.
  std::vector<std::string> links;
  /// Of the paths that cross them: how many are bad, and the state of all together.
  std::size_t bad_paths = 0;
  State state{};
};

struct Location {
  std::vector<Suspect> suspects;
  /// Where more probes may show a link, or decide between some.
  std::set<Plane> undecided;
};

/// An answer may come back over any path of its plane, so a bad link spoils some probes of its neighbours
/// too. A link is named only once every other that could explain its paths is ruled out. Sets `spoilt_by`.
Location locate(const Fleet& fleet, const std::vector<Measured*>& paths);

}  // namespace mrc::health
