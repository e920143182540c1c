#pragma once

#include "conformance/tester/fixture.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "reference/sim/world.hpp"

namespace mrc::testbed {

/// Time jumps to the next event of its world.
class VirtualClock : public tester::Clock {
 public:
  Instant now() override { return world.now(); }
  void advance(Instant deadline) override {
    ports::throw_if_interrupted();
    world.advance(deadline);
  }
  Duration take_uncertainty() override { return Duration::zero(); }

  sim::World world;
};

}  // namespace mrc::testbed
