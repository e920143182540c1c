// Software devices to run the suite against: the references, their mutants and their variants.
//
// They do no I/O, and know no case or rule. Read `Device` first, then `Mutant` and `Variant` in models.hpp.
#pragma once

#include "conformance/tester/agent.hpp"
#include "reference/sim/node.hpp"

namespace mrc::endpoint {
class Endpoint;
}

namespace mrc::devices {

/// A NIC together with its agent.
class Device : public sim::Node, public tester::Agent {
 public:
  /// The reference that it is built on, for its memory and its counters.
  virtual endpoint::Endpoint& core() = 0;
};

}  // namespace mrc::devices
