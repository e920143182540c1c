// What lies between the two devices when the tester is in their path: the switch model as a bridge on each
// plane.
#pragma once

#include "harness/tools/interop/scenarios.hpp"
#include "harness/tools/interop/tap.hpp"
#include "reference/sim/node.hpp"
#include "reference/switch/switch.hpp"

namespace mrc::interop {

/// Its ports are the requestor's planes, and then the responder's.
class Bridge : public sim::Node {
 public:
  /// `members` outlive it. `lag` is how late a delayed frame comes.
  Bridge(const Members& members, std::size_t planes, Duration lag);

  /// Frames that are under way are lost.
  void begin(Impairment harm, Instant now, Seed seed);
  std::size_t planes() const { return planes_; }
  /// How many frames have been harmed since.
  std::uint64_t hits() const;

  Plane port_of(Side side, Plane plane) const { return static_cast<Plane>(raw(side) * planes_ + raw(plane)); }
  Side side_of(Plane port) const { return static_cast<Side>(raw(port) / planes_); }
  Plane plane_of(Plane port) const { return static_cast<Plane>(raw(port) % planes_); }

  void handle_frame(Instant now, Plane port, Bytes bytes) override;
  void handle_timeout(Instant /*now*/) override {}
  std::optional<Plane> poll_transmit(Instant now, Buffer& frame, PlaneSet free) override;
  std::optional<Instant> poll_timeout() const override;

 private:
  std::vector<switching::ScriptLine> script(std::size_t plane) const;
  /// The harms that depend on what a packet is.
  bool picks(const wire::Packet& packet);

  const Members& members_;
  std::size_t planes_;
  Duration lag_;
  Impairment harm_ = Impairment::none;
  std::deque<switching::Switch> switches_;
  std::uint64_t picked_ = 0;
  std::uint64_t writes_ = 0;
  /// The requestor's EVs, in the order in which they were first seen.
  std::vector<wire::Entropy> evs_;
};

}  // namespace mrc::interop
