// The tester as a requestor, to test the device's responder. It sends exactly what the case says, and
// repeats only what the device refuses for lack of resources (7.4.4).
//
// An `expect_*` waits for what must happen, and ends the case if it does not. Each tries to blame the
// requirement that is really at fault, which may not be the one that it was given.
#pragma once

#include "conformance/tester/peer.hpp"
#include "conformance/tester/target_region.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::tester {

/// What a case expects of a SACK. The monitor judges the fields that it leaves out.
struct SackState {
  std::optional<std::int32_t> cack = {};  ///< As a position.
  std::optional<std::size_t> ooo = {};
  /// The nominal bytes that rcvd_bytes stands for.
  std::optional<std::uint64_t> bytes = {};
};

class RequestorPeer : public Peer {
 public:
  explicit RequestorPeer(Bench& bench, const QpOptions& options = {});

  Extent region() const { return region_.extent(); }
  bool has_room_for(std::uint32_t length) const { return region_.has_room_for(length); }

  /// The next request: it takes the next PSNs, and the next part of the region unless given an address.
  Message write(std::uint32_t length, std::optional<std::uint64_t> address = std::nullopt);
  Message write_imm(std::uint32_t length);
  Message write_imm_if_offered(std::uint32_t length, std::optional<std::uint64_t> address = std::nullopt) {
    return make_message(length, address, connection().max_wimm_dest > 0);
  }
  /// A Write of `count` full packets.
  Message packets(std::int32_t count) { return write(static_cast<std::uint32_t>(count) * connection().pmtu); }
  /// Their ids count from 0.
  void post_receives(std::size_t count);
  wire::Packet make_probe(Plane plane = {});
  /// A retransmission of `write`, on another path.
  wire::Packet resent(wire::Packet write);
  wire::Packet make_endpoint_request(wire::Erth erth, std::uint16_t id);

  /// Each returns the number of the last frame that it sent.
  FrameNumber send(const wire::Packet& packet, Plane plane = {});
  FrameNumber send(std::initializer_list<wire::Packet> packets);
  FrameNumber send(const Message& message);
  /// Sends `frame`, which is `packet` after some damage.
  FrameNumber send(const wire::Packet& packet, Buffer frame, Plane plane = {});
  /// Cut, as by a switch, to its headers and a little payload.
  FrameNumber send_trimmed(const wire::Packet& packet, Dscp mark,
                           wire::IpLength length = wire::IpLength::corrected);

  /// The frame in which a write with this PSN was first sent.
  FrameNumber frame_of(Psn psn) const { return frames_.at(raw(psn)).frame; }

  /// Sends a best-effort request up to three times, and returns the first packet that `answers` it, or null.
  const Record* ask(const wire::Packet& request, const Match& answers, Plane plane = {});
  /// The same for a reliability probe.
  const Record* try_probe(const wire::Packet& probe);
  /// The device's reception state. A QP that has gone to ERROR fails `requirement`.
  const Record& probe(RequirementId requirement);
  /// A probe may overtake data inside the device, so this asks until the answer is as hoped or the reply
  /// time is over, and returns the last answer.
  const Record& probe_until(RequirementId requirement, const std::function<bool(const wire::Sack&)>& hoped);
  /// Sends a write that should trigger a SACK, and returns that SACK. INCONCLUSIVE if there is none.
  const Record& sack_for(const wire::Packet& packet);
  /// Sends a write trimmed and returns its NACK. Fails `requirement` if there is none.
  const Record& nack_for(RequirementId requirement, const wire::Packet& packet, Dscp mark);

  /// Ends the case at the first field that differs, and fails that field's requirement. `when` ends the
  /// message.
  void expect(const Record& sack, const SackState& state, std::string_view when);
  /// The same of the answer to a probe, once the device has had time to take in what was sent.
  void expect(const SackState& state, std::string_view when);
  /// An ACK of `psn` or later, which must follow from everything sent so far.
  const Record& expect_ack(RequirementId requirement, Psn psn);
  /// A NAK, and no ACK, for the request in frame `cause`, which `what` describes. Returns the NAK.
  const Record& expect_nak(RequirementId requirement, wire::Syndrome syndrome, std::string_view what,
                           FrameNumber cause);
  /// The message's bytes are in memory, and the canaries on both sides are whole.
  void expect_placed(RequirementId requirement, const Message& message);
  /// Whether the payload of this write is in memory now.
  bool is_placed(const wire::Packet& packet) { return region_.holds(packet); }
  /// Whether every byte that this write aims at is still a canary.
  bool is_untouched(const wire::Packet& packet) { return region_.is_untouched(packet); }
  /// Whether the message was in memory when the latest completion was polled.
  bool was_placed_at_completion(const Message& message) const {
    return snapshot() && region_.shows(*snapshot(), message);
  }
  /// Waits for `count` successful receives, and returns the immediates of all that there are.
  std::vector<std::uint32_t> await_immediates(std::size_t count);

 private:
  Message make_message(std::uint32_t length, std::optional<std::uint64_t> address, bool immediate);

  bool is_for_this_qp(const Record& record) override;
  bool intercept(const Record& record) override;
  void handle_packet(const Record& record) override;

  TargetRegion region_;
  std::int32_t packets_made_ = 0;
  std::int32_t messages_made_ = 0;
  std::int32_t immediates_made_ = 0;
  std::uint64_t receives_posted_ = 0;
  std::set<std::uint16_t> probe_ids_;
  /// For each PSN, its first frame, and the first PSN that had not been sent at that time.
  struct Sent {
    FrameNumber frame;
    Psn expected;
  };
  std::map<std::uint32_t, Sent> frames_;
  Psn first_unsent_;
  Psn highest_sent_;
  FrameNumber last_write_{};
  /// How often the device has refused each PSN since the case last sent it.
  std::map<std::uint32_t, int> refusals_;
  bool resent_out_of_order_ = false;
};

}  // namespace mrc::tester
