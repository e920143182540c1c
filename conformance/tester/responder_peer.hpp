// The tester as a responder, to test the device's requestor. Left alone it behaves as a correct responder
// that SACKs every packet; a case silences it, or makes it lose a packet, and then answers by hand.
#pragma once

#include <map>

#include "conformance/tester/peer.hpp"
#include "conformance/tester/reception.hpp"
#include "conformance/tester/target_region.hpp"

namespace mrc::tester {

/// A request that was posted on the device.
struct Work {
  SendRequest request;
  Bytes data;
  /// Where its packets should be. `count` is how many.
  Psn first_psn;
  std::int32_t count = 0;

  Psn last_psn() const { return first_psn + (count - 1); }
};

/// The NACK that must bring a retransmission, and does not put its EV in SKIP (7.5.3, 9.3.1).
inline constexpr wire::NackReason sparing_nack = wire::NackReason::trimmed_lasthop;

class ResponderPeer : public Peer {
 public:
  enum class Answers : std::uint8_t {
    everything,
    sacks_only,
    nothing,
    probes_only,
    after_a_trim,       ///< The first copy of each packet gets `sparing_nack`, and the next everything.
    after_a_path_trim,  ///< The same with NACK TRIMMED.
  };

  explicit ResponderPeer(Bench& bench, const QpOptions& options = {})
      : Peer(bench, options, Role::requestor) {}

  void answer(Answers answers) { answers_ = answers; }
  /// Acts as if no copy of `psn` arrived, until recover(). It takes the place of any lose_if().
  void lose(Psn psn);
  /// The lost packet turns up after all.
  void recover();
  /// Answers everything again, starting with the packets that came while the peer answered nothing.
  void resume();
  /// Acts as if the writes and probes that match never arrived.
  void lose_if(Match match) { dropped_ = std::move(match); }
  /// `edit(trigger, sack)` may change each later SACK.
  void edit_sacks(std::function<void(const Record&, wire::Sack&)> edit) { edit_ = std::move(edit); }
  /// `filter(reply)` may change each later SACK, NACK or ACK. If it returns false, that is lost.
  void filter_replies(std::function<bool(wire::Packet&)> filter) { filter_ = std::move(filter); }
  /// Each later reply leaves on the plane after its request's.
  void answer_across_planes() { plane_shift_ = 1; }

  /// By hand: the write arrives now, and gets a SACK and any ACK that is due.
  void accept(const Record& write);
  /// All that waits arrives at once, but for `except`. `trigger` gets the only SACK.
  void accept_all(const Record& trigger, const Record* except = nullptr);
  Psn first_missing() const { return psn(in_order()); }
  Psn highest_seen() const { return highest_seen_; }
  /// The latest copy of each packet that was seen and not accepted, in PSN order.
  Records waiting() const;
  /// What a write or a probe would get now.
  wire::Packet make_sack(const Record& request);

  /// Request ids count from 0.
  Work post_write(std::uint32_t length) { return post(length, /*immediate=*/false); }
  Work post_write_imm(std::uint32_t length) { return post(length, /*immediate=*/true); }
  /// A Write of `count` full packets.
  Work post_packets(std::int32_t count) {
    return post_write(static_cast<std::uint32_t>(count) * connection().pmtu);
  }
  /// The start of an earlier request's buffer, as a new Write.
  Work post_part(const Work& earlier, std::uint32_t length);
  /// A Write of `count` full packets of zeros, which need not be sent to the agent.
  Work post_zeros(std::int32_t count);
  /// A request with its buffer, for a case that posts it itself.
  Work prepare(std::uint32_t length, bool immediate = false);
  void post(Work& work);
  std::int32_t packets_posted() const { return packets_posted_; }

  /// Every write, in order of arrival.
  const Records& writes() const { return writes_; }

  /// The first copy of each PSN, in PSN order.
  Records originals() const;
  /// Every copy of `psn`: the original, and then the others in order of arrival.
  const Records& copies(Psn psn) { return copies_[psn - Peer::psn(0)]; }
  /// Waits for `wanted` and returns its latest copy. The case is INCONCLUSIVE if the device holds it back, as
  /// its congestion window lets it, and an ERROR if the device sends nothing at all.
  const Record& await_packet(Psn wanted);
  /// Waits until everything posted has arrived, and returns the packets of each request.
  std::vector<Records> await_messages();

  /// Waits until everything posted has completed, and judges nothing. A short ACK timer gets its time.
  void await_completions();
  /// Waits until the device has sent no new PSN for the settling time, and no EV can still be in SKIP.
  void await_quiet();
  /// The same, but that a device which has not sent `hoped` gets all its patience(). False if it stops short.
  bool await_stop(Psn hoped);
  /// The longest that the device may be silent while it has something to send or to send again.
  Duration patience() const;

  /// A device must not send on an EV that is in SKIP or ASSUMED_BAD (9.3.1), so silence can be the tester's
  /// own doing. This posts one more write, and returns it if it comes before `deadline` and before `enough`
  /// holds.
  const Record* try_new_write(const std::function<bool()>& enough, Instant deadline);
  /// Whether the device has sent on every EV that it is known to have.
  bool has_used_every_ev() const;

  FrameNumber send_ack(Psn acknowledged, wire::Syndrome syndrome = wire::Syndrome::ack, Plane plane = {});
  /// Uses the QP's other direction: a valid Write of no bytes.
  void send_empty_write();
  /// For the plane that the reply to `write` takes.
  wire::Packet make_nack(const Record& write, wire::NackReason reason);
  Plane reply_plane(const Record& request) const;
  FrameNumber send_nack(const Record& write, wire::NackReason reason) {
    return send_reply(make_nack(write, reason), write);
  }
  /// Sends a SACK or NACK for `request`.
  FrameNumber send_reply(const wire::Packet& reply, const Record& request);

  /// Request i completes with `statuses[i]`, in any order, because of frame `cause`. Ends the case if not.
  void expect_statuses(RequirementId requirement, std::string_view what, const std::vector<Status>& statuses,
                       FrameNumber cause);

 private:
  Work post(std::uint32_t length, bool immediate);
  void handle_packet(const Record& record) override;

  bool is_for_this_qp(const Record& record) override;
  void handle_write(const Record& record);
  bool is_lost(const Record& record) const { return dropped_ && dropped_(record); }
  void check_ts_flag(const Record& record);
  std::int32_t in_order() const { return static_cast<std::int32_t>(reception_.in_order()); }
  /// Returns whether an ACK is due.
  bool take_in(const Record& write);
  void acknowledge(const Record& trigger, bool ack_due);
  void send_sack(const Record& request) { send_reply(make_sack(request), request); }
  FrameNumber send_filtered(wire::Packet reply, Plane plane);
  /// Takes the next PSNs for `work`, and hands it to the device.
  void submit(Work& work);
  Work describe(const Extent& local, std::uint32_t length, bool immediate);
  bool may_trim() const;

  std::uint32_t messages_before(std::int32_t end) const;
  [[noreturn]] void give_up_waiting(std::string_view for_what);

  Answers answers_ = Answers::everything;
  std::optional<Psn> lost_;  ///< For recover().
  Psn highest_seen_ = psn(-1);
  Match dropped_;
  std::function<void(const Record&, wire::Sack&)> edit_;
  std::function<bool(wire::Packet&)> filter_;
  std::size_t plane_shift_ = 0;
  /// The latest mark or NACK TRIMMED, either of which takes an EV out of use.
  std::optional<Instant> last_signal_;
  int nacks_in_a_row_ = 0;  ///< Since cack_psn advanced.
  std::set<MemoryKey> r_keys_;
  Records writes_;
  std::uint64_t posted_ = 0;
  std::int32_t packets_posted_ = 0;
  /// All by position from the first PSN. `copies_` has all that was seen, `reception_` what was not lost.
  std::map<std::int32_t, Records> copies_;
  Reception reception_{bench(), connection(), device_qpn()};
  std::set<std::int32_t> message_ends_;

  std::size_t distinct_ = 0;  ///< PSNs seen.

  std::optional<TargetRegion> region_;
  std::int32_t writes_sent_ = 0;
};

}  // namespace mrc::tester
