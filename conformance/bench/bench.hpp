// What a case is handed: the wire, the agent, the clock and the judge, for one case.
//
// It knows nothing of how frames travel or of the reference endpoint. Most cases go through a
// `RequestorPeer` or a `ResponderPeer` (docs/writing-a-case.md).
#pragma once

#include "conformance/bench/fixture.hpp"
#include "conformance/bench/habit.hpp"
#include "conformance/bench/judge.hpp"
#include "conformance/bench/profile.hpp"
#include "conformance/bench/record.hpp"
#include "conformance/bench/sequence.hpp"
#include "reference/wire/random.hpp"

namespace mrc::bench {

/// What is known of the device before a case starts.
struct Knowledge {
  Profile profile;
  DeviceInfo device;
  /// The readings in which the tester encodes what it sends. A point with several is unknown.
  Readings dialect = Readings::any();
  /// The RQMSN of the device's own first WriteIMM, which need not be its first MSN.
  std::optional<Msn> first_rqmsn;
  std::set<Habit> habits;
  /// Those that cases are to run over, and those among them over which not even the simplest write works.
  std::vector<Encapsulation> encapsulations{Encapsulation::ip};
  std::set<Encapsulation> blocked;
};

class Listener {
 public:
  virtual ~Listener() = default;
  /// Sees each MRC packet that arrives whole from the device. May send, and must not wait.
  virtual void handle(const Record& record) = 0;
};

class Bench : public Judge {
 public:
  /// More frames than this in one case mean that something is flooding the link.
  static constexpr std::size_t max_frames = 100'000;

  Bench(const Fixture& fixture, const Knowledge& knowledge, Seed seed, Sequence sequence = {});

  /// Resets the device, and goes on over `encapsulation` and, if given, on another UDP port. No peer may be
  /// alive.
  void restart(Encapsulation encapsulation, std::optional<std::uint16_t> udp_port = std::nullopt);
  Encapsulation encapsulation() const { return encapsulation_; }
  const std::vector<Encapsulation>& encapsulations() const { return knowledge_.encapsulations; }
  const Sequence& sequence() const { return sequence_; }

  const Profile& profile() const { return knowledge_.profile; }
  const DeviceInfo& device() const { return knowledge_.device; }
  Agent& agent() const { return fixture_.agent; }
  const Addressing& addressing() const { return fixture_.addressing; }
  /// How many planes both the rig and the device have.
  std::size_t planes() const;
  /// A port_status_mask that says that all of the tester's planes are up, whether ports count from 0 or 1.
  std::uint32_t all_planes_mask() const {
    return static_cast<std::uint32_t>((2ULL << fixture_.planes.size()) - 1);
  }
  Random& random() { return random_; }
  Instant now() const { return fixture_.clock.now(); }

  /// The reading of `point` in which to speak to the device. If it is unknown, the first is used and
  /// failures are in doubt, because the device may have misunderstood.
  Reading dialect(OpenPoint point);
  /// Likewise, where the tester starts to count.
  Msn first_msn();
  Msn first_rqmsn();
  /// The `entropy` of a SACK or NACK for `request`, as the device expects it.
  std::uint32_t reflection(const wire::Packet& request);

  /// Ends the case as NOT_APPLICABLE unless the device has `capability`, and as INCONCLUSIVE if the agent
  /// cannot tell or use it.
  void need(Capability capability) const;
  /// Ends the case as INCONCLUSIVE if the agent has only the basic calls.
  void need_controller() const;
  /// Whether the device has `capability` and the agent can use it.
  bool can_use(Capability capability) const { return device().controller && device().has(capability); }

  /// Addressed to the device on `plane`, with no entropy yet.
  wire::Envelope envelope(Dscp dscp, Plane plane = {}) const;
  FrameNumber send(const wire::Packet& packet, Plane plane = {});
  FrameNumber send(Buffer frame, Plane plane = {});

  /// The one place where a case blocks. Returns whether `condition` came true by `deadline`.
  bool wait_until(const std::function<bool()>& condition, Instant deadline);
  /// Waits for something that must happen, for the profile's reply time.
  bool wait_until(const std::function<bool()>& condition);
  /// Gives something that must not happen the time to happen.
  void settle() { pause(profile().timing.settle); }
  void pause(Duration time);
  /// Disables or enables the device's last port, and gives it time to act on that.
  void set_last_port(bool enabled);
  /// Whether a frame may have died on a port that was going down or coming up.
  bool has_changed_ports() const { return changed_ports_; }

  /// Checks that `measured` lies in [least, most]. INCONCLUSIVE if the clock's uncertainty straddles a bound.
  Verdict check_interval(RequirementId requirement, std::string what, Duration measured,
                         std::optional<Duration> least, Duration most, FrameNumber frame);

  void add_listener(Listener& listener) { listeners_.push_back(&listener); }
  void remove_listener(Listener& listener) { std::erase(listeners_, &listener); }

  const Trace& trace() const { return trace_; }
  /// The number of the newest frame, or 0.
  FrameNumber latest() const { return FrameNumber{static_cast<std::uint32_t>(trace_.size())}; }
  /// The number that the next frame sent will have.
  FrameNumber next_frame() const { return FrameNumber{raw(latest()) + 1}; }
  /// These two are for when the case is over. The first doubts everything if a port lost frames meanwhile.
  void check_ports();
  Trace take_trace() { return std::move(trace_); }

 private:
  Record& record(Instant time, Plane plane, Direction direction, Buffer frame);
  void drain();
  void handle_arrival(Plane plane, Arrival arrival);
  std::uint64_t frames_lost() const;

  const Fixture& fixture_;
  const Knowledge& knowledge_;
  Random random_;
  Sequence sequence_;
  Encapsulation encapsulation_ = Encapsulation::ip;
  std::uint16_t udp_port_;
  bool changed_ports_ = false;
  Trace trace_;
  std::vector<Listener*> listeners_;
  std::uint64_t lost_at_start_;
  Duration uncertainty_{};
};

/// For example "268.4 ms".
std::string to_string(Duration duration);

}  // namespace mrc::bench
