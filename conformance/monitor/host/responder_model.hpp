// A QP as a responder (6.3, 7.5): what each request obliges or allows it to do, on the wire, in memory and in
// its receive queue. Which PSNs have arrived is in the flow's history.
#pragma once

#include "conformance/monitor/host/qp_context.hpp"

namespace mrc::monitor {

class ResponderModel {
 public:
  explicit ResponderModel(QpContext& qp);

  /// Each sees a frame before the rules do, and returns whether they can follow it.
  bool handle_request(const ObservedPacket& request);
  bool handle_reply(const ObservedPacket& reply);
  /// A request that must have no effect.
  void handle_void(const ObservedPacket& request, const Void& reason);

  void post_receive(std::uint64_t id);
  /// Returns the index of a successful receive's WriteIMM.
  std::optional<Index> handle_completion(const Completion& completion);
  void handle_deregistration(MemoryKey r_key);
  void handle_event();

  Owed owed() const;
  /// Blames what is still owed.
  void give_up();

  /// How many packets the device has covered by cack_psn, and by a transport ACK.
  Index received() const { return std::max(cack_, acked_) + 1 - first_; }
  Index acked() const { return acked_ + 1 - first_; }
  /// How many packets it takes beyond those.
  Index window() const { return window_; }
  /// Those that it has NACKed though they were whole, counted from 0.
  std::vector<Index> refused() const;
  bool has_refused() const { return !refused_.empty(); }
  FrameNumber last_probe_answer() const { return last_probe_answer_; }

 private:
  /// A ground for a NAK.
  struct Fault {
    RequirementId requirement;
    wire::Syndrome syndrome;
    std::string_view what;  ///< For example "an unknown r_key".
    bool is_sure = true;    ///< The request must not be acknowledged.
    Index index = no_index;
    FrameNumber frame{};
    bool is_due = false;  ///< Nothing before it was missing, so the NAK cannot wait.
  };
  struct Immediate {
    std::uint32_t value;
    std::uint32_t length;
    FrameNumber frame;
  };
  struct Probe {
    Echoed echoed;
    wire::Entropy entropy;
    std::uint16_t outer_label;
    Psn psn;
    bool is_marked;
    std::optional<Void> reason;
  };
  /// A finding that stands if all through `index` turns out to have been accepted.
  struct Suspicion {
    Index index;
    Claim claim;
  };

  // responder_model.cpp
  void note_probe(const ObservedPacket& probe, const std::optional<Void>& reason);
  void handle_trimmed(const ObservedPacket& request, Index index);
  bool handle_write(const ObservedPacket& request, Index index);
  void handle_duplicate(const ObservedPacket& request, Index index);
  void advance(const ObservedPacket& request, Index index);

  // responder_replies.cpp
  void handle_ack(const ObservedPacket& reply);
  bool handle_sack(const ObservedPacket& reply, const wire::Sack& sack);
  bool answers_far_duplicate(const wire::Sack& sack, Index cack) const;
  bool handle_nack(const ObservedPacket& reply, const wire::Neth& nack);
  void check_claim(const ObservedPacket& reply, Index cack, Index count);
  void check_probe_answer(const ObservedPacket& reply, const wire::Sack& sack);
  void check_quiet_state(const ObservedPacket& reply, const wire::Sack& sack, Index cack);
  void check_marks(const ObservedPacket& reply, const wire::Sack& sack);
  void blame_overdue();

  // responder_faults.cpp
  /// False if the write is not to be placed as it is.
  bool find_faults(const ObservedPacket& request, Index index);
  void add_fault(Fault fault, const ObservedPacket& request, Index index);
  void handle_nak(const ObservedPacket& reply, wire::Syndrome syndrome);
  const Fault* due_fault() const;

  QpContext& qp_;
  Flow& flow_;
  Index first_;
  Index window_;
  Index in_order_;  ///< All through this were sent whole.
  Index cack_;      ///< The highest in a SACK.
  Index acked_;     ///< The highest in a transport ACK.
  Index arrivals_ = 0;
  Index highest_;  ///< Of the arrivals.
  bool is_accounted_ = true;
  Instant last_write_;
  std::set<Index> refused_;
  std::optional<Suspicion> suspicion_;

  /// The latest request that must have no effect, until a probe has shown that it had none.
  std::optional<Void> void_;
  Index void_index_ = no_index;
  /// No probe has been answered since, so it is the likeliest cause of what nothing else explains.
  bool is_void_fresh_ = false;
  /// Those that came beyond the window. Their NACK may come at any time (open point A3).
  std::set<Index> once_beyond_;
  /// Duplicates that may be too far behind cack_psn for ack_psn_offset.
  std::set<Index> far_duplicates_;
  std::vector<Fault> faults_;
  std::optional<FrameNumber> nak_;
  bool has_told_software_ = false;

  /// Not yet completed.
  std::map<Index, Immediate> immediates_;
  std::deque<std::uint64_t> receives_;
  /// Receives posted, less the WriteIMMs through `in_order_`.
  std::int64_t spare_receives_ = 0;

  std::multimap<std::uint16_t, Probe> probes_;
  FrameNumber last_probe_answer_{};
  Index overtaking_ar_ = no_index;  ///< The highest that asked for an ACK beyond a hole.
  Awaited closing_sacks_;
  Awaited duplicates_;
  int bad_paths_in_a_row_ = 0;
};

}  // namespace mrc::monitor
