// Probes paths until the bad links among them are known.
#pragma once

#include "harness/tools/health/locate.hpp"

namespace mrc::health {

struct Sweep {
  std::vector<Measured> paths;
  std::vector<Suspect> suspects = {};
  /// They answered on no path. With several planes that says nothing about a link.
  std::vector<const Node*> silent = {};
};

/// Each path gets the fleet's number of probes, and those of a plane that stays undecided up to 32 times as
/// many.
Sweep sweep(const Fleet& fleet, Prober& prober, std::vector<Measured> paths, Seed seed);

}  // namespace mrc::health
