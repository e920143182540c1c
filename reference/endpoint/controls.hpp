// What a host or a controller gives an endpoint, and gets back, besides the verbs of
// reference/wire/verbs.hpp.
#pragma once

#include "reference/endpoint/memory.hpp"
#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

/// What a QP's host decides alone.
struct QpOptions {
  Domain domain{};
  bool remote_write = true;
  /// Takes the place of the setting of that name, from the next RTS on.
  std::optional<std::uint32_t> fixed_window;
};

/// Responder flow control (7.5.1).
struct WindowPenalty {
  static constexpr std::uint8_t most = 127;

  std::uint8_t penalty = 0;
  bool restore = false;  ///< The requestor is to return to its old window when the penalty ends.
};

/// 7.4.7.
struct EvProbe {
  std::uint16_t id = 0;
  IpAddress peer;
  EvFormat format = EvFormat::udp_port;
  Ev ev;
  MacAddress next_hop;
  Dscp dscp{};
  /// Makes it a port status update with this mask (7.4.8).
  std::optional<std::uint32_t> port_status;
};

struct EvProbeAnswer {
  std::uint16_t id = 0;
  Plane plane{};  ///< On which the answer came.
  Duration rtt;   ///< Less the responder's service time, if it reports that.
  bool less_service_time = false;
};

}  // namespace mrc::endpoint
