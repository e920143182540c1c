// Whether the path loses, repeats or reorders frames under a load like a case's. Private to this folder.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::runner {

struct Load {
  /// Enough probes to meet a rate of loss that would strike the case again and again.
  std::size_t probes = 500;
  /// The most frames in a row that went each way, and the PMTU that holds the largest.
  std::int32_t burst_to_device = 16;
  std::int32_t burst_from_device = 16;
  std::uint32_t pmtu = 256;
  bool uses_several_planes = false;
  /// One path of many may be dead, so the probes take the tester's own first.
  std::vector<std::pair<Plane, wire::Entropy>> paths = {};
};

/// `pause` is the silence that ends a burst.
Load load_of(const tester::Trace& trace, Duration pause);

/// What the path does wrong, as a clause, or nothing. A bare cable can only lose a frame now and then. A
/// defect of the device may look the same.
std::optional<std::string> find_fault_under(tester::Bench& bench, const Load& load);

}  // namespace mrc::runner
