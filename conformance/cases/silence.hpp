// One packet that the tester never acknowledges, and the waits between its transmissions (7.4.1, 7.4.2).
// Private to this folder.
//
// Each timeout may make an EV ASSUMED_BAD, and a device with none left must not send until a probe is
// answered (9.3.1). But the answer to a probe can itself bring a retransmission. So probes are answered only
// for a device that is seen to need it.
#pragma once

#include "conformance/cases/prelude.hpp"
#include "conformance/monitor/host/timer_model.hpp"

namespace mrc::cases {

using monitor::longest;
using monitor::shortest;

enum class Probes : bool { ignored, answered };

/// Runs `body` with probes ignored. If the device runs out of EVs, runs it again with them answered.
void with_probes_if_needed(Bench& bench, void (*body)(Bench&, Probes));

class Silence {
 public:
  Silence(Bench& bench, Probes probes, RetryPolicy retry);

  ResponderPeer& peer() { return peer_; }
  Duration timeout() const { return timeout_; }
  const Records& copies() { return peer_.copies(peer_.psn(0)); }
  Duration last_wait() const { return last_wait_; }
  FrameNumber frame() const { return previous_->number; }

  /// Waits until `is_over`, which a timer of `least` to `most` should bring about after the latest copy.
  /// False if the device could have sent by then, and a long while later has not. `meanwhile` is called four
  /// times a timeout.
  bool await_timer(const std::function<bool()>& is_over, Duration least, Duration most,
                   const std::function<void()>& meanwhile = {});
  /// Waits for the next timeout. Returns how long it took, or nothing if the request ended first.
  std::optional<Duration> next_wait(Duration least, Duration most);
  /// The same, but the case is over if there is none.
  Duration expect_wait(Duration least, Duration most);
  /// Likewise, and checks its length.
  Verdict check_wait(RequirementId requirement, std::string_view which, Duration least, Duration most);
  /// For a request that has ended too soon. Timeouts with no EV to send on may have used its retries up, or
  /// the device may keep counts of its own.
  void excuse_early_end() const;

 private:
  bool resent_early();

  Bench& bench_;
  Probes probes_;
  ResponderPeer peer_;
  Duration timeout_;
  const Record* previous_ = nullptr;
  Instant answer_from_ = Instant::max();
  std::size_t timeouts_ = 0;
  Duration last_wait_{};
};

}  // namespace mrc::cases
