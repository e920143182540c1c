// How a lab has set a switch up, and how a case holds one of its queues back.
#pragma once

#include <map>

#include "reference/wire/packet.hpp"
#include "reference/wire/usid.hpp"

namespace mrc::tester {

/// One of the tester's ports that frames leave the switch for, counted from 0.
enum class Output : std::uint8_t {};

/// The tester as a host on one of the switch's links.
struct Host {
  IpAddress ipv6;
  std::optional<IpAddress> ipv4;
  std::optional<wire::VlanTag> vlan;
};

/// The switch routes the host's addresses here.
struct OutputHost : Host {
  bool last_hop = false;                ///< The switch takes the port to face a host.
  std::optional<wire::Usid> usid;       ///< That of the next switch, which is routed here.
  std::optional<wire::Usid> adjacency;  ///< The switch's uA for this port.
  std::vector<std::uint16_t> hop_values;
};

/// How the lab has set the switch up.
struct Layout {
  std::vector<Host> inputs;         ///< One or two.
  std::vector<OutputHost> outputs;  ///< The first is not a last hop.
  /// Destinations that are routed over all outputs: by a hash, and by the hop field.
  std::optional<IpAddress> ecmp_ipv6;
  std::optional<IpAddress> ecmp_ipv4;
  std::optional<IpAddress> structured;
  /// Every uSID is set up in each block.
  std::map<wire::UsidFormat, wire::UsidBlock> blocks;
  std::optional<wire::Usid> node;   ///< The switch's uN.
  std::optional<wire::Usid> decap;  ///< The uSID at which it removes the outer header.
  /// Most NICs keep pause frames to themselves.
  bool sees_pause_frames = false;

  std::size_t size() const { return inputs.size() + outputs.size(); }
  /// The inputs come first.
  const Host& host(Plane port) const {
    return raw(port) < inputs.size() ? inputs[raw(port)] : outputs.at(raw(port) - inputs.size());
  }
  Plane port_of(Output output) const { return static_cast<Plane>(inputs.size() + raw(output)); }
  /// For example "output 2".
  std::string label(Plane port) const {
    return raw(port) < inputs.size() ? "input " + std::to_string(raw(port) + 1)
                                     : "output " + std::to_string(raw(port) - inputs.size() + 1);
  }
};

/// Stops or slows the data queues of one of the switch's ports, or the whole port. Both calls return when
/// that is done, and throw RigError.
class QueuePause {
 public:
  virtual ~QueuePause() = default;
  virtual void block(Output output) = 0;
  virtual void release(Output output) = 0;
};

}  // namespace mrc::tester
