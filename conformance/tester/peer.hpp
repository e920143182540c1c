// The tester's end of one fresh QP on the device. `RequestorPeer` and `ResponderPeer` add a role to it.
#pragma once

#include "conformance/tester/bench.hpp"
#include "conformance/tester/records.hpp"
#include "reference/wire/feedback.hpp"

namespace mrc::tester {

/// One that is far from the wrap.
inline Psn random_first_psn(Random& random) {
  return Psn(0x10000 + random.below(0xF00000));
}

struct QpOptions {
  std::uint32_t pmtu = 256;
  /// The window: 1 for the smallest that the device takes, 2 for the next, and so on up to its largest.
  std::uint8_t window_rank = 1;
  /// How many WriteIMMs the case has in flight at once. A device that offers fewer is NOT_APPLICABLE.
  std::uint16_t immediates = 0;
  /// The most that the QP is set up for. By default they all fit the smallest window.
  std::uint16_t most_immediates = 100;
  /// By default the timer is parked, so that it cannot mask another mechanism.
  RetryPolicy retry;

  /// By default random_first_psn().
  std::optional<Psn> first_psn;
  /// The least room for the tester's writes, in bytes.
  std::uint32_t room = 0;
  /// Whether the device is told that the tester answers trims with NACKs.
  bool trim_nack = true;
  /// The direction that is not under test gets the same window and WriteIMM limit, and not others.
  bool symmetric = false;

  /// The rest needs the controller's calls, and the capability concerned.
  bool dynamic_mpr = false;
  bool service_time = false;
  /// By default the device's own, or under SRv6 an explicit profile.
  std::optional<EvProfile> evs;
  std::optional<NsccConfig> nscc;
};

class Peer : private Listener {
 public:
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() override;

  /// The PSN of packet `n` of the connection, counted from 0.
  Psn psn(std::int32_t n) const { return first_psn_ + n; }
  /// For example "PSN 4660 (first+2)".
  std::string show(Psn psn) const;
  const Connection& connection() const { return connection_; }
  /// max_psn_range in packets, in the direction under test.
  std::int32_t range() const { return range_; }
  Qpn device_qpn() const { return device_qpn_; }
  Qpn tester_qpn() const { return connection_.peer_qpn; }

  /// The path that a packet from the device took, and its text.
  Ev path_of(const Record& record) const { return ev_of(record, ev_format()); }
  std::string show(const Ev& ev) const { return to_string(ev, ev_format()); }

  /// Every packet that the device has sent to this QP, in order of arrival, but for those that intercept()
  /// took.
  const Records& heard() const { return heard_; }
  using Match = std::function<bool(const Record&)>;
  /// The first packet after frame `after` that matches, or null.
  const Record* find(const Match& match, FrameNumber after = {}) const;
  /// The same, waiting for it for the reply time.
  const Record* await(const Match& match, FrameNumber after = {});
  /// What the device has sent since frame `after`, for a claim's `observed`.
  std::string heard_since(FrameNumber after) const;

  /// Polls the device, and returns every completion so far.
  const std::vector<Completion>& completions();
  /// Until this is called, a device that runs out of retry counts of its own ends the case as INCONCLUSIVE.
  void expect_retries_to_run_out() { expects_run_out_ = true; }
  QpState state();
  /// Destroys the QP now. Otherwise that happens when the peer has ended and another starts.
  void close();
  /// Checks that the QP reaches ERROR because of frame `cause`.
  void expect_error_state(RequirementId requirement, FrameNumber cause);

 protected:
  /// A request with this id is the peer's own, and completions() leaves it out.
  static constexpr std::uint64_t own_request = 0xFFFF'FFFF;

  enum class Role : std::uint8_t { requestor, responder };
  Peer(Bench& bench, const QpOptions& options, Role device_role);

  /// A packet to the device's QP with fresh entropy, and as yet no body.
  wire::Packet packet(wire::Opcode opcode, Dscp dscp, Plane plane = {});
  /// Each completion poll that finds something takes a snapshot of `extent`.
  void watch(Extent extent) { monitor_ = extent; }
  const std::optional<Buffer>& snapshot() const { return snapshot_; }
  /// Random bytes, none of them a canary, that live as long as the peer.
  Bytes make_payload(std::size_t length);
  virtual bool is_for_this_qp(const Record& record) { return record.bth().dqp == tester_qpn(); }
  /// True if the peer has dealt with the packet, and the case is not to see it.
  virtual bool intercept(const Record& /*record*/) { return false; }
  virtual void handle_packet(const Record& record) = 0;

  Bench& bench() const { return bench_; }

 private:
  void handle(const Record& record) final;
  /// A default profile may use both the flow label and the port.
  EvFormat ev_format() const {
    return connection_.ev_profile ? connection_.ev_profile->format : EvFormat::structured;
  }
  void connect();

  Bench& bench_;
  Connection connection_;
  Psn first_psn_;
  std::int32_t range_ = 0;
  Qpn device_qpn_{};
  bool closed_ = false;
  bool expects_run_out_ = false;
  Records heard_;
  std::vector<Completion> completions_;
  std::optional<Extent> monitor_;
  std::optional<Buffer> snapshot_;
  std::deque<Buffer> payloads_;
};

/// For example "request 0: success, request 1: flushed".
std::string to_string(std::span<const Completion> completions);

}  // namespace mrc::tester
