// Two built-in devices and a wire between them, in virtual time, with a capture at each end and in the
// middle.
//
// This folder makes the files in pcaps/, and traffic for tests. It is not linked into `mrc`. Read `Story` and
// `Sample` next.
#pragma once

#include "conformance/devices/models.hpp"
#include "conformance/monitor/rules.hpp"
#include "reference/sim/world.hpp"

namespace mrc::samples {

struct Shot {
  Instant time;
  Buffer frame;
};
using Shots = std::vector<Shot>;

class Exchange {
 public:
  struct Impairment {
    bool drop = false;
    bool trim = false;
    bool mark = false;
    Duration delay{};
  };
  /// Decides for each of a frame's two hops.
  using Impairer = std::function<Impairment(const wire::Packet& packet, bool last_hop)>;

  /// `model` is as for --dut. `connection` lacks only the peer.
  Exchange(const std::string& model, Connection connection, bool ipv4, Seed seed);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// From the requestor. A device that offers no WriteIMM sends a Write.
  void write(std::uint32_t length, bool immediate = false);
  /// Sends a packet of this kind as if the requestor had.
  void inject(wire::Opcode opcode, Psn psn, const wire::Body& body);
  void run_until(Duration time);

  const Shots& seen_at(monitor::Vantage vantage) const { return taps_[raw(vantage)]; }

  Impairer impairer;

 private:
  struct End {
    devices::Attachment attachment;
    std::unique_ptr<devices::Device> device;
    Qpn qpn{};
    std::uint64_t address = 0;
    tester::Keys keys;
  };
  sim::Link hop(monitor::Vantage from);

  std::array<End, 2> ends_;
  bool has_immediates_ = false;
  std::uint64_t posted_ = 0;
  sim::World world_;
  sim::World::LinkId first_hop_{};
  std::array<Shots, 3> taps_;
};

}  // namespace mrc::samples
