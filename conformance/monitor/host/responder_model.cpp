// The requests that a responder gets, and what it owes for them.
#include "conformance/monitor/host/responder_model.hpp"

#include <fmt/format.h>

#include "conformance/monitor/checks.hpp"
#include "reference/wire/text.hpp"

namespace mrc::monitor {

ResponderModel::ResponderModel(QpContext& qp)
    : qp_(qp),
      flow_(qp.in),
      first_(flow_.terms->first),
      window_(Index{qp.terms.mpr_dest} * wire::mpr_unit),
      in_order_(first_ - 1),
      cack_(in_order_),
      acked_(in_order_),
      highest_(in_order_) {
  flow_.control_p_key = qp.facts.control_p_key;
}

void ResponderModel::handle_void(const ObservedPacket& request, const Void& reason) {
  if (request.as<wire::Peth>() != nullptr) {
    note_probe(request, reason);
    return;
  }
  qp_.memory.forbid(request, reason);
  void_ = reason;
  void_index_ = flow_.index_of(request.bth().psn);
  is_void_fresh_ = true;
}

void ResponderModel::note_probe(const ObservedPacket& probe, const std::optional<Void>& reason) {
  constexpr std::size_t most_for_an_id = 8;
  const wire::Packet& packet = probe.packet();
  const std::uint16_t id = probe.as<wire::Peth>()->probe_id;
  if (probes_.count(id) == most_for_an_id) {
    probes_.erase(probes_.lower_bound(id));
  }
  probes_.emplace(id,
                  Probe{Echoed(probe), entropy_of(packet),
                        static_cast<std::uint16_t>((packet.outer ? packet.outer->ip : packet.ip).flow_label),
                        packet.bth.psn, is_marked(packet), reason});
}

/// 6.3.1.
bool ResponderModel::handle_request(const ObservedPacket& request) {
  const FrameNumber frame = request.origin.frame;
  if (request.bth().opcode == wire::Opcode::probe) {
    if (!request.trimmed) {
      note_probe(request, std::nullopt);
    }
    return !request.trimmed;
  }
  const Index index = flow_.index_of(request.bth().psn);
  if (qp_.is_in_error) {
    handle_void(request, {"MRC-6.3.5-7", "came when the QP was in ERROR", frame});
    return false;
  }
  // A path that reorders could bring it after the packets that move the window.
  if (faults_.empty() && index > in_order_ + Index{qp_.terms.mpr_dest} * wire::mpr_unit) {
    handle_void(request, {"MRC-6.3.1-6", "is beyond the window", frame, Evidence::circumstantial});
    once_beyond_.insert(index);
    return false;
  }
  if (index < first_) {
    const bool is_outside = in_order_ + 1 - index >= Index{Psn::modulus / 2};
    handle_void(request, is_outside ? Void{"MRC-6.3.1-6", "is 2^23 behind the window", frame}
                                    : Void{"MRC-6.3.1-5", "is from before the first PSN", frame});
    flow_.duplicate_bytes += nominal_size(request.packet());
    return false;
  }
  if (index > first_ - 1 + received() + window_) {
    qp_.excuse();
  }
  if (request.trimmed) {
    handle_trimmed(request, index);
    return is_write(request.bth().opcode);
  }
  return handle_write(request, index);
}

/// 7.5.3, and open point A13. Which header's mark counts under SRv6 is open point A14.
void ResponderModel::handle_trimmed(const ObservedPacket& request, Index index) {
  qp_.memory.forbid(request, {"MRC-7.5.3-1", "was trimmed", request.origin.frame});
  const wire::Packet& packet = request.packet();
  const wire::Codepoints& points = *qp_.rules.config().codepoints;
  const Dscp mark = (packet.outer ? packet.outer->ip : packet.ip).dscp;
  if (!points.is_trimmed(mark)) {
    qp_.spoil();
  } else if (qp_.facts.device.has(calls::Capability::trim_nack) && !request.stale_length &&
             is_write(packet.bth.opcode) && (!packet.bth.ts || request.as<wire::Trimmed>()->tseth)) {
    flow_.nacks.add(mark == points.trimmed ? RuleId("trim-nacked") : RuleId("last-hop-nacked"), index,
                    request, qp_.rules);
  }
}

bool ResponderModel::handle_write(const ObservedPacket& request, Index index) {
  const Slot* slot = flow_.history.find(index);
  const bool is_new = index > in_order_ && (slot == nullptr || !slot->arrived);
  const bool was_refused = refused_.erase(index) != 0;
  last_write_ = request.time;
  if (index < first_ + received() && !is_new && is_write(request.bth().opcode)) {
    qp_.memory.forbid(request, {"MRC-6.3.1-5", "is a duplicate", request.origin.frame});
    handle_duplicate(request, index);
    return true;
  }
  if (!find_faults(request, index)) {
    return false;
  }
  qp_.memory.add_write(qp_.owner, index, request);
  if (!is_new) {
    // The first copy may never have arrived.
    suspicion_.reset();
    for (Awaited* awaited : {&flow_.sacks, &flow_.acks, &closing_sacks_, &duplicates_}) {
      awaited->forget_overdue();
    }
    if (!was_refused) {
      handle_duplicate(request, index);
    }
    return true;
  }

  ++arrivals_;
  highest_ = std::max(highest_, index);
  is_accounted_ = false;
  if (const wire::Write& write = *request.as<wire::Write>(); write.immdt) {
    immediates_[index] = {write.immdt->value, write.reth.dmalen, request.origin.frame};
    if (std::distance(immediates_.upper_bound(acked_), immediates_.end()) > qp_.terms.max_wimm_dest) {
      add_fault({"MRC-6.3.5-4", wire::Syndrome::invalid_request, "one WriteIMM too many", /*is_sure=*/false},
                request, index);
    }
    if (immediates_.size() > receives_.size() && index != in_order_ + 1) {
      add_fault({"MRC-6.3.3-2", wire::Syndrome::remote_operational, "no receive posted", /*is_sure=*/false},
                request, index);
    }
  }
  if (faults_.empty()) {
    await_sack(request, index, flow_, qp_.rules);
  }
  if (index == in_order_ + 1) {
    advance(request, index);
  } else {
    overtaking_ar_ = request.bth().a ? std::max(overtaking_ar_, index) : overtaking_ar_;
  }
  return true;
}

/// With a hole before it, there is nothing for a transport ACK to say.
void ResponderModel::handle_duplicate(const ObservedPacket& request, Index index) {
  if (index - in_order_ - window_ < INT16_MIN) {
    far_duplicates_.insert(index);
  }
  if (request.bth().a && faults_.empty()) {
    (index < first_ + received() ? flow_.acks : duplicates_)
        .add("duplicate-acked", index, request, qp_.rules);
  }
}

/// `request` fills the first hole.
void ResponderModel::advance(const ObservedPacket& request, Index index) {
  std::optional<Index> to_acknowledge;
  for (Index next = index;; ++next) {
    const Slot* slot = flow_.history.find(next);
    if (next != index && (slot == nullptr || !slot->arrived)) {
      break;
    }
    const wire::Opcode opcode = next == index ? request.bth().opcode : slot->request->opcode;
    if (has_immediate(opcode) && --spare_receives_ < 0) {
      add_fault({"MRC-6.3.3-2", wire::Syndrome::remote_operational, "no receive posted"}, request, next);
      faults_.back().is_due = next == index && refused_.empty();
    }
    in_order_ = next;
    const bool asks = next == index ? request.bth().a : slot->asked_for_ack;
    to_acknowledge = asks && ends_message(opcode) ? next : to_acknowledge;
  }
  // The example in 7.5.2 waits for the last hole to close.
  const Index to_report = in_order_ == highest_ ? std::exchange(overtaking_ar_, no_index) : no_index;
  if (!refused_.empty() || !faults_.empty()) {
    return;
  }
  if (to_acknowledge) {
    flow_.acks.add("request-acked", *to_acknowledge, request, qp_.rules);
  }
  if (to_report > cack_) {
    closing_sacks_.add("overtaken-ar-sacked", to_report, request, qp_.rules);
  }
}

std::vector<Index> ResponderModel::refused() const {
  std::vector<Index> positions(refused_.size());
  std::ranges::transform(refused_, positions.begin(), [&](Index index) { return index - first_; });
  return positions;
}

Owed ResponderModel::owed() const {
  const bool is_waiting = flow_.sacks.is_waiting() || flow_.acks.is_waiting() || flow_.nacks.is_waiting() ||
                          flow_.probe_answers.is_waiting() || closing_sacks_.is_waiting() ||
                          duplicates_.is_waiting();
  const bool has_event_due = nak_ && !has_told_software_ && qp_.facts.device.has(calls::Capability::events);
  return {.answers = (flow_.is_fair && is_waiting) || due_fault() != nullptr,
          .account = flow_.is_fair && !is_accounted_,
          .completions = (!immediates_.empty() && immediates_.begin()->first <= acked_ && !qp_.doom &&
                          !qp_.is_in_error) ||
                         (qp_.is_in_error && !receives_.empty()),
          .memory = qp_.memory.owes(qp_.owner),
          .error_state = has_event_due};
}

void ResponderModel::give_up() {
  if (const Fault* fault = due_fault()) {
    qp_.require(fault->requirement, false, [&] {
      return Claim{fmt::format("Answer to a request with {}", fault->what), to_string(fault->syndrome),
                   "none", fault->frame};
    });
  }
  if (flow_.is_fair) {
    blame_silence(qp_.now, flow_, qp_.rules);
    blame_overdue();
  }
  if (qp_.is_in_error) {
    qp_.check("MRC-6.3.5-7", receives_.empty(), [&] {
      return Claim{"The receives of a QP in ERROR", "all flushed",
                   fmt::format("{} have no completion", receives_.size()), nak_, Evidence::conclusive};
    });
  } else if (owed().completions) {
    qp_.require("MRC-6.3.3-1", false, [&] {
      return Claim{"Completion of a WriteIMM that was acknowledged", "one", "none",
                   immediates_.begin()->second.frame, Evidence::conclusive};
    });
  }
  if (nak_ && qp_.is_in_error && qp_.facts.device.has(calls::Capability::events)) {
    qp_.check("MRC-6.3.5-9", has_told_software_, [&] {
      return Claim{"What software learns of this NAK", "an asynchronous event, or a receive with an error",
                   "neither", nak_, Evidence::conclusive};
    });
  }
}

}  // namespace mrc::monitor
