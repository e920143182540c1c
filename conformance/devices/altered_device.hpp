// A device with an Alteration wrapped around it.
#pragma once

#include <memory>

#include "conformance/devices/alteration.hpp"
#include "conformance/devices/device.hpp"
#include "conformance/tester/profile.hpp"

namespace mrc::devices {

class AlteredDevice : public Device {
 public:
  /// Gives a packet that a hook has moved to another plane the MAC addresses of that plane.
  using Readdress = std::function<void(wire::Packet&, Plane)>;

  AlteredDevice(std::unique_ptr<Device> inner, Alteration alteration, const tester::Profile& profile,
                Readdress readdress = {});

  tester::Reply execute(const tester::Call& call) override;
  endpoint::Endpoint& core() override { return inner_->core(); }

  void handle_frame(Instant now, Plane plane, Bytes frame) override;
  void handle_timeout(Instant now) override;
  std::optional<Plane> poll_transmit(Instant now, Buffer& frame, PlaneSet free) override;
  std::optional<Instant> poll_timeout() const override;

 private:
  enum class Way : std::uint8_t { in, out };
  struct Held {
    Plane plane;
    Buffer frame;
    /// It is as it came, and has passed RC's header checks.
    bool is_checked = false;
    /// Set if a later packet with the same opcode and QP replaces this one.
    std::optional<std::pair<wire::Opcode, Qpn>> replaceable;
  };

  /// Runs the hooks of one way over a frame, and queues what they leave.
  void pass(Way way, Instant now, Plane plane, Bytes frame, const wire::Packet* cause);
  void deliver_due(Instant now);
  void collect(Instant now, const wire::Packet* cause);
  QpFacts& facts_for(Way way, const wire::Packet& packet);
  std::optional<Instant> inner_timeout() const;

  std::unique_ptr<Device> inner_;
  Alteration pristine_;
  Alteration alteration_;
  Readdress readdress_;
  wire::Codepoints codepoints_;
  std::uint16_t p_key_;
  tester::TimeScale scale_;
  std::size_t planes_;
  std::map<Qpn, QpFacts> qps_;
  std::map<Qpn, Qpn> by_peer_qpn_;
  QpFacts blank_;
  PlaneSet ports_up_ = all_planes;
  std::multimap<Instant, Held> incoming_;
  std::multimap<Instant, Held> outgoing_;
  /// Frames that were due by then wait for a free plane, and need no timer.
  Instant refused_at_ = Instant::min();
};

}  // namespace mrc::devices
