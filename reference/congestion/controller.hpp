// Congestion control (section 8): how large a sender's window is.
//
// A controller sees events, not packets, so any transport can use it. It reads no clock, and leaves the
// count of bytes in flight and the test for sending to the transport. Read `Controller` first, then `Nscc`.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::congestion {

/// All sizes are nominal (8.3.1).
struct Ack {
  Instant now;
  std::uint64_t newly_received = 0;
  std::uint64_t in_flight = 0;  ///< After this event, as in the others.
  std::optional<Duration> rtt;  ///< Empty if it is ambiguous.
  bool marked = false;
  std::uint8_t penalty = 0;  ///< 0 to 127 (7.5.1).
  bool restore = false;
};

struct Nack {
  Instant now;
  std::uint32_t size = 0;
  std::uint64_t in_flight = 0;
  std::optional<Duration> rtt;
  bool trimmed = false;
};

/// The events of Table 8-2 that can move the window.
class Controller {
 public:
  virtual ~Controller() = default;

  virtual std::uint64_t window() const = 0;
  virtual void handle_ack(const Ack& ack) = 0;
  virtual void handle_nack(const Nack& nack) = 0;
  /// A timer ran out, or a loss was inferred.
  virtual void handle_loss(std::uint32_t size) = 0;
};

/// Congestion control switched off.
class FixedWindow : public Controller {
 public:
  explicit FixedWindow(std::uint64_t bytes) : bytes_(bytes) {}

  std::uint64_t window() const override { return bytes_; }
  void handle_ack(const Ack& /*ack*/) override {}
  void handle_nack(const Nack& /*nack*/) override {}
  void handle_loss(std::uint32_t /*size*/) override {}

 private:
  std::uint64_t bytes_;
};

}  // namespace mrc::congestion
