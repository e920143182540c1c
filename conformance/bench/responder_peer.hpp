// The tester as a responder, to test the device's requestor. Left alone it behaves as a correct responder
// that SACKs every packet; a case silences it, or makes it lose a packet, and then answers by hand.
#pragma once

#include <map>

#include "conformance/bench/peer.hpp"

namespace mrc::bench {

/// A request that was posted on the device.
struct Work {
  SendRequest request;
  Bytes data;
  /// Where its packets should be. `count` is how many.
  Psn first_psn;
  std::int32_t count = 0;

  Psn last_psn() const { return first_psn + (count - 1); }
};

class ResponderPeer : public Peer {
 public:
  enum class Answers : std::uint8_t {
    everything,
    sacks_only,
    nothing,
    after_a_trim,  ///< The first copy of each packet gets NACK TRIMMED, and the next everything.
  };

  explicit ResponderPeer(Bench& bench, const QpOptions& options = {})
      : Peer(bench, options, Role::requestor) {}

  void answer(Answers answers) { answers_ = answers; }
  /// Acts as if no copy of `psn` arrived, until recover().
  void lose(Psn psn) { lost_ = psn; }
  /// The lost packet turns up after all.
  void recover();
  /// Answers everything again, starting with the packets that came while the peer answered nothing.
  void resume();

  /// Request ids count from 0.
  Work post_write(std::uint32_t length) { return post(length, /*immediate=*/false); }
  Work post_write_imm(std::uint32_t length) { return post(length, /*immediate=*/true); }

  /// The first copy of each PSN, in PSN order.
  std::vector<const Record*> originals() const;
  /// Every copy of `psn`, in order of arrival.
  const std::vector<const Record*>& copies(Psn psn) { return copies_[psn - Peer::psn(0)]; }
  /// Waits for `wanted` and returns its latest copy. The case is INCONCLUSIVE if the device holds it back, as
  /// its congestion window lets it, and an ERROR if the device sends nothing at all.
  const Record& await_packet(Psn wanted);
  /// Waits until everything posted has arrived, and returns the packets of each request.
  std::vector<std::vector<const Record*>> await_messages();

  /// Waits until everything posted has completed, and judges nothing.
  void await_completions();

  FrameNumber send_ack(Psn acknowledged, wire::Syndrome syndrome = wire::Syndrome::ack);
  wire::Packet make_nack(const Record& write, wire::NackReason reason);
  FrameNumber send_nack(const Record& write, wire::NackReason reason) {
    return bench().send(make_nack(write, reason));
  }

  /// Request i completes with `statuses[i]`, in any order, because of frame `cause`. Ends the case if not.
  void expect_statuses(RequirementId requirement, std::string_view what, const std::vector<Status>& statuses,
                       FrameNumber cause);

 private:
  Work post(std::uint32_t length, bool immediate);
  void handle_packet(const Record& record) override;

  void accept(const Record& write);
  void send_sack(const Record& request);
  std::uint32_t messages_before(std::int32_t end) const;
  [[noreturn]] void give_up_waiting(std::string_view for_what);

  Answers answers_ = Answers::everything;
  std::optional<Psn> lost_;
  std::uint64_t posted_ = 0;
  std::int32_t packets_posted_ = 0;
  /// Both by position from the first PSN. `copies_` has all that was seen, `accepted_` what was not lost.
  std::map<std::int32_t, std::vector<const Record*>> copies_;
  std::set<std::int32_t> accepted_;

  std::size_t distinct_ = 0;  ///< PSNs seen.
  std::int32_t in_order_ = 0;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace mrc::bench
