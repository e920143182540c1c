// Congestion at one output of a switch, and what became of the frames that met it.
//
// If the rig can pause it, the queue is held back, filled and let go, so its depth is known from the frames
// that were held. Without, both inputs send at once, and only trims, losses and marks show that it filled.
#pragma once

#include "conformance/tester/switch_bench.hpp"

namespace mrc::tester {

struct CongestionPlan {
  /// Copies of this fill the queue.
  wire::Packet filler;
  /// These follow when it is full, each behind more filler and with its EV.
  std::vector<wire::Packet> extras = {};
  Output output{};
  /// How much filler. By default, more than any data queue holds.
  std::optional<std::uint64_t> bytes = {};
  bool from_two_inputs = false;  ///< Even if there is a queue_pause.
};

class Congestion {
 public:
  /// So many frames make evidence. Fewer may have been lost on a cable, or have leaked past the queue_pause.
  static constexpr std::size_t several = 8;

  /// Carries the plan out, and returns when the queue is empty again. Ends the case as NOT_APPLICABLE if the
  /// rig cannot congest, and as INCONCLUSIVE if its packets do not come through an idle switch.
  Congestion(SwitchBench& bench, const CongestionPlan& plan);

  /// In the order sent.
  const ForwardedFrames& filler() const { return filler_; }
  const ForwardedFrames& extras() const { return extras_; }
  /// Parts of the filler. A trimmed frame is cut, or has newly got a trim mark.
  const ForwardedFrames& whole() const { return whole_; }
  const ForwardedFrames& trimmed() const { return trimmed_; }
  std::size_t lost() const { return filler_.size() - whole_.size() - trimmed_.size(); }
  bool is_trimmed(const ForwardedFrame& forwarded) const;
  /// A copy of the filler, as the idle switch forwarded it.
  const ForwardedFrame& idle() const { return *idle_; }
  /// Frames with a trim mark that are not known again.
  const std::vector<const Record*>& stubs() const { return stubs_; }

  bool is_braked() const { return released_.has_value(); }
  /// Whether it came out only after the queue was released.
  bool was_held(const ForwardedFrame& forwarded) const;
  /// The whole filler that was held, all of which was in the queue at once.
  ForwardedFrames held() const;
  /// Whether the queue is known to have refused frames, and not the way to it.
  bool overflowed() const;
  /// Ends the case as INCONCLUSIVE unless it overflowed.
  void need_overflow() const;

  /// What the switch did to a frame of the filler beyond what it does when idle, which other cases judge.
  Changes changes(const ForwardedFrame& forwarded) const;

 private:
  void flood(const CongestionPlan& plan, std::size_t inputs);
  void wait_until_empty(const CongestionPlan& plan);

  SwitchBench& bench_;
  const ForwardedFrame* idle_ = nullptr;
  Changes idle_changes_;
  ForwardedFrames filler_;
  ForwardedFrames extras_;
  ForwardedFrames whole_;
  ForwardedFrames trimmed_;
  std::vector<const Record*> stubs_;
  std::optional<FrameNumber> released_;  ///< The last frame before it.
};

/// RED goes by an average, which may fall only as packets pass. This passes small packets like `packet` until
/// none is marked. If the marks never end, it returns one of the last.
const ForwardedFrame* wait_for_marks_to_end(SwitchBench& bench, wire::Packet packet);
std::uint64_t bytes_of(const ForwardedFrames& forwarded_frames);
/// Of a frame with a whole IP header, as a stray has.
Dscp dscp_of(const Record& record);
bool is_ce(const ForwardedFrame* forwarded);

}  // namespace mrc::tester
