// Waits for frames and for other descriptors, whether the ports can wake a thread or must be polled.
#pragma once

#include <poll.h>

#include <functional>

#include "harness/io/ports/raw_port.hpp"

namespace mrc::ports {

/// What is done about ports that must be polled, once they have been quiet for a while. A nap frees the core,
/// and makes the next frame up to 0.1 ms late.
enum class Idle : std::uint8_t { nap, spin };

class Waiter {
 public:
  Waiter(const RawPorts& ports, Idle idle);

  /// Calls `pump` at least once, and returns when that has found a frame, when one of `others` is ready (see
  /// its revents), at `deadline`, or for no reason. No wait is long, because a signal that comes just before
  /// one would not end it.
  void wait(std::span<pollfd> others, Instant deadline, const std::function<bool()>& pump);

 private:
  void poll_ports(std::span<pollfd> others, Instant deadline, const std::function<bool()>& pump);

  std::vector<pollfd> ports_;
  bool must_poll_ = false;
  Idle idle_;
  Instant last_frame_;
  Instant last_look_;
};

}  // namespace mrc::ports
