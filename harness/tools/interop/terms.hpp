// What two applications would settle out of band for a scenario (10.1.2.2).
#pragma once

#include "harness/tools/interop/pair.hpp"

namespace mrc::interop {

/// All but the QPNs. Throws tester::Stop if the devices or the lab lack what the scenario needs.
BySide<Connection> agree_terms(const Pair& testbed, const BySide<tester::DeviceInfo>& devices,
                               const Scenario& scenario, Side sender, Random& random);

}  // namespace mrc::interop
