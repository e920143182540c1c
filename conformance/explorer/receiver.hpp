// The explorer as a responder, behind a network that does what the steps say. It keeps the rules of its role
// but where a step breaks one.
#pragma once

#include "conformance/explorer/qp.hpp"
#include "conformance/explorer/steering.hpp"
#include "conformance/tester/reception.hpp"

namespace mrc::explorer {

/// Each call but handle() may throw QpOver.
class Receiver {
 public:
  explicit Receiver(const Qp& qp) : qp_(qp), bench_(qp.bench), reception_(qp.bench, qp.connection, qp.qpn) {}

  /// A write waits for a step. A probe is answered at once.
  void handle(const tester::Record& request);

  void take(const Step& step);
  /// All that was posted arrives and completes.
  void drain();
  void drain_in_order();
  /// Throws Refused as the device does.
  void post(SendRequest request, tester::Operation operation = tester::Operation::write);
  /// One packet gets no reply for several timeouts. `meanwhile` is called four times a timeout.
  void fall_silent(const Step& step, const std::function<void()>& meanwhile);
  /// Lets go of the trace.
  void forget();

  /// How many packets are posted and have not arrived.
  std::int64_t missing() const {
    return posted_ - reception_.in_order() - static_cast<std::int64_t>(reception_.out_of_order());
  }
  State state() const;

 private:
  using Record = tester::Record;

  // receiver.cpp
  void add(const Step& step);
  std::int64_t position_of(const Record& write) const { return reception_.position_of(write.bth().psn); }
  Plane plane_of(const Record& request, const Step& step) const;
  void send(const wire::Packet& reply, Plane plane, const Step& step = {});
  void send_sack(const Record& request, const Step& step);
  void send_ack(Plane plane, const Step& step);
  void send_nack(const Record& write, wire::NackReason reason, const Step& step = {});
  void accept(const Record& write, const Step& step);
  void decide(const Record& write, const Step& step);
  void release_probes();
  void await_resend_alone();
  void repeat(const Step& step);
  bool may_harm();
  void catch_up();
  bool may_lack_evs() const;
  /// Null if nothing is missing.
  const Record* next();
  /// Delivers all others until this one comes.
  const Record& await_position(std::int64_t position, const Step& step = {});
  void await_completions();
  bool has_timer() const { return qp_.connection.retry.timeout <= bench_.profile().timing.ack_timeout; }
  bool is_late(const Record& write) const {
    return bench_.now() - write.time > ack_timeout(qp_.connection.retry.timeout) / 2;
  }
  Duration patience() const;

  // receiver_scenes.cpp
  void fill(const Step& step);
  void forge(const Step& step);
  bool is_overdue(const Record& last_copy) const;
  void lose_ack();
  void send_fatal(const Step& step);
  void use_up_retries();
  void take_volume(const Step& step);

  const Qp& qp_;
  tester::Bench& bench_;
  tester::Reception reception_;
  std::int64_t posted_ = 0;  ///< Packets.
  std::uint64_t requests_ = 0;
  /// Since the last drain().
  std::size_t open_requests_ = 0;
  std::size_t open_immediates_ = 0;

  std::deque<const Record*> waiting_;
  /// While it is silent: the latest probes, which are answered afterwards.
  std::optional<std::deque<const Record*>> held_probes_;
  /// The latest copy of each packet that has not arrived, unless that copy was NACKed.
  std::map<std::int64_t, const Record*> unanswered_;
  std::deque<const Record*> arrived_;  ///< The latest.
  /// The replies that were lost, until a later one makes up for them.
  const Record* unsacked_ = nullptr;
  bool owes_ack_ = false;
  /// The latest SACKs, ACKs and NACKs, with their planes.
  std::map<wire::Opcode, std::deque<std::pair<wire::Packet, Plane>>> replies_;
  std::optional<std::uint8_t> mpr_;  ///< In place of the usual one.
  int harm_ = 0;                     ///< Since cack_psn advanced.
  int timeouts_ = 0;
  /// The device may have taken a packet for lost, and its path for bad (9.3.1).
  bool has_suggested_loss_ = false;
  std::deque<std::uint16_t> ports_;  ///< Of the latest writes.
};

}  // namespace mrc::explorer
