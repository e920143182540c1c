// Puts a stream of frames on real ports, each when it is due, in bursts where it can.
#pragma once

#include "harness/io/ports/raw_port.hpp"

namespace mrc::traffic {

/// For the ports of a `Sender`: at top speed a full queue is no fault.
inline constexpr Duration send_timeout = std::chrono::seconds(1);

struct Totals {
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  Duration elapsed{};
  /// The most that a frame was behind its time.
  Duration lateness{};
};

/// Each call throws RigError if a frame could not be sent.
class Sender {
 public:
  /// Waits for the ports' links. Nothing is sent later than `limit` after the first frame.
  Sender(std::vector<ports::RawPort*> ports, std::optional<Duration> limit);

  /// Waits until `due`, and gives the room for a frame. The ports take turns beyond their number. Empty if
  /// the time is up or the user has interrupted.
  std::optional<MutableBytes> claim(std::size_t port, Duration due, std::size_t size);
  /// The same for a frame that is made already. False where claim() is empty.
  bool queue(std::size_t port, Duration due, Bytes frame);
  bool has_sent() const { return totals_.frames > 0; }
  /// When the latest frame was claimed.
  Duration elapsed() const { return totals_.elapsed; }
  Totals finish();

 private:
  /// Waits until `due`, and counts the frame. Returns its port, or null if it is not to be sent.
  ports::RawPort* admit(std::size_t port, Duration due, std::size_t size);
  void flush();
  bool wait_until(Instant time);

  std::vector<ports::RawPort*> ports_;
  Duration limit_;
  std::optional<Instant> start_;
  std::size_t queued_ = 0;
  Totals totals_;
};

}  // namespace mrc::traffic
