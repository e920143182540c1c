// What everything with ports has in common: a NIC of any transport, a mutant, a switch, a bridge.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::sim {

/// After any input, call poll_transmit() whenever a port can take a frame, until it has none. Then call
/// handle_timeout() no earlier than poll_timeout(). A port is numbered as a plane is.
class Node {
 public:
  virtual ~Node() = default;

  virtual void handle_frame(Instant now, Plane port, Bytes frame) = 0;
  virtual void handle_timeout(Instant now) = 0;
  /// Writes the next frame for one of the `free` ports into `frame`, and returns its port.
  virtual std::optional<Plane> poll_transmit(Instant now, Buffer& frame, PlaneSet free) = 0;
  virtual std::optional<Instant> poll_timeout() const = 0;
};

}  // namespace mrc::sim
