// A QP as a requestor (6.2, 7.4): the packets that its requests must become, and the completions that the
// replies oblige or allow.
#pragma once

#include "conformance/monitor/host/index_set.hpp"
#include "conformance/monitor/host/path_model.hpp"
#include "conformance/monitor/host/timer_model.hpp"

namespace mrc::monitor {

class RequestorModel {
 public:
  explicit RequestorModel(QpContext& qp);

  void post(const SendRequest& request, calls::Operation operation);
  PathModel& paths() { return paths_; }
  const TimerModel& timer() const { return timer_; }

  /// Sees a write or a probe after the rules.
  void handle_request(const ObservedPacket& request);
  /// Sees a reply before the rules do, and returns whether they can follow it.
  bool handle_reply(const ObservedPacket& reply);
  /// A reply that must have no effect.
  void handle_void(const ObservedPacket& reply, const Void& reason);

  /// Notes that a timer may have used up the retries.
  void handle_time();
  void handle_completion(const Completion& completion);
  /// How often software was told of an mpr of 0.
  void handle_reports(std::uint32_t count);
  /// The latest fatal reply that must have no effect.
  const std::optional<Void>& void_fatal() const { return void_fatal_; }

  Owed owed() const;
  /// Blames what is still owed. Requires that the peer has answered all that it means to.
  void give_up();

 private:
  struct Work {
    SendRequest request;
    Index first;
    Index end;
    std::uint32_t number;  ///< Messages before it.
  };
  /// A ground for a request to fail.
  struct Cause {
    RequirementId requirement;
    Status status;
    FrameNumber frame;
    Index index;
  };
  /// A NAK stands for an ACK of all before it.
  struct Nak {
    Index index;
    std::uint32_t messages;
    FrameNumber frame;
  };
  /// The first request that cannot be carried out.
  struct Barrier {
    Index first;
    RequirementId requirement;
    const char* what;
  };
  /// What the TSETHs have shown of their clock.
  struct Clock {
    std::optional<std::pair<std::uint16_t, Instant>> last;
    /// Steps that were even, though the tester's clock made them odd. Each size counts once, since a device
    /// may pace its packets evenly.
    std::set<std::uint16_t> even_steps;
    bool has_odd_step = false;
  };
  struct Resends {
    int count = 0;
    std::uint32_t last_icrc = 0;  ///< The path may repeat a frame.
  };
  struct VoidAck {
    Index index;
    Void reason;
  };

  void check_content(const ObservedPacket& seen, Index index, const Work& work);
  void check_resend(const ObservedPacket& seen, Index index);
  void check_need(const ObservedPacket& seen, Index index);
  void check_clock(const ObservedPacket& seen, Index index);
  void check_range(const ObservedPacket& seen, Index index);
  bool handle_aeth(const ObservedPacket& reply, const wire::Aeth& aeth);
  bool handle_sack(const ObservedPacket& reply, const wire::Sack& sack);
  bool handle_nack(const ObservedPacket& reply, const wire::Neth& nack);
  void add_cause(const Cause& cause, bool is_sure);
  void check_success(const Work& work);
  void check_failure(const Work& work, Status status);
  bool is_open(Index index) const {
    return !works_.empty() && index >= works_.front().first && index <= flow_.highest;
  }
  std::optional<std::uint32_t> retry_limit() const;

  QpContext& qp_;
  Flow& flow_;
  std::deque<Work> works_;  ///< Not yet completed.
  Index end_;               ///< Of all that was posted.
  std::uint32_t posted_ = 0;
  std::optional<Instant> first_post_;
  std::optional<Barrier> barrier_;

  Index acked_;
  FrameNumber ack_frame_{};
  Instant ack_time_;
  /// A reply that ends the QP came so soon after an ACK that it may have overtaken it, on another plane.
  bool may_lack_ack_ = false;
  /// Beyond cack_psn: those that a SACK has reported, and those that a NACK has asked for.
  IndexSet reported_;
  std::map<Index, std::uint32_t> nacks_of_resends_;
  /// Beyond cack_psn: when a SACK named each as its trigger, and how many were sent again since.
  std::map<Index, Instant> named_;
  int needless_resends_ = 0;
  std::uint32_t retries_ = 0;  ///< The most that the device can have counted.
  Instant last_write_;
  FrameNumber last_write_frame_{};
  Instant busy_since_;

  /// With dynamic MPR: the most that the device may believe, and a smaller value that is on its way.
  std::uint8_t mpr_;
  std::optional<std::pair<std::uint8_t, Instant>> smaller_mpr_;

  std::vector<Cause> causes_;
  std::optional<Nak> nak_;
  bool has_failed_ = false;
  std::optional<VoidAck> void_ack_;
  std::optional<VoidAck> void_sack_;
  std::optional<Void> void_fatal_;

  /// Those that no NACK explains.
  std::map<Index, Resends> resends_;
  std::optional<std::pair<FrameNumber, Instant>> zero_mpr_;
  RecentIcrcs recent_writes_;
  Clock clock_;
  PathModel paths_{qp_};
  TimerModel timer_{qp_};
};

}  // namespace mrc::monitor
