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

bool ResponderModel::handle_reply(const ObservedPacket& reply) {
  if (qp_.is_spoiled) {
    return false;
  }
  bool can_follow = true;
  if (const auto* sack = reply.as<wire::Sack>()) {
    handle_sack(reply, *sack);
  } else if (const auto* nack = reply.as<wire::Neth>()) {
    can_follow = handle_nack(reply, *nack);
  } else if (const wire::Syndrome syndrome = reply.as<wire::Aeth>()->syndrome; is_positive(syndrome)) {
    handle_ack(reply);
  } else {
    handle_nak(reply, syndrome);
  }
  if (!flow_.is_fair) {
    closing_sacks_ = duplicates_ = {};
  }
  if (qp_.is_spoiled || !faults_.empty()) {
    return false;
  }
  // The rules report a cack_psn that is too high, and after that the model knows nothing.
  if (first_ - 1 + received() > in_order_) {
    qp_.spoil();
  }
  return can_follow;
}

/// `count` is how many packets the reply says have arrived.
void ResponderModel::check_claim(const ObservedPacket& reply, Index cack, Index count) {
  if (void_ && is_void_fresh_ && faults_.empty() && (cack > in_order_ || count > arrivals_)) {
    qp_.blame(*void_, fmt::format("frame {} counts a packet more than were valid", raw(reply.origin.frame)));
  }
}

void ResponderModel::blame_overdue() {
  const Index accepted = first_ - 1 + received();
  closing_sacks_.handle_life(qp_.now, "a SACK of the AR packet that had overtaken it", qp_.rules, accepted);
  duplicates_.handle_life(qp_.now, "an ACK or a SACK", qp_.rules, accepted);
  if (suspicion_ && suspicion_->index <= accepted) {
    qp_.check("MRC-7.5.2.2-3", false, [&] { return suspicion_->claim; });
    suspicion_.reset();
  }
}

void ResponderModel::handle_ack(const ObservedPacket& reply) {
  const Index index = flow_.index_of(reply.bth().psn);
  for (const Fault& fault : faults_) {
    qp_.require(fault.requirement, !fault.is_sure || index < fault.index, [&] {
      return Claim{fmt::format("Answer to a request with {}", fault.what), to_string(fault.syndrome),
                   fmt::format("an ACK, in frame {}", raw(reply.origin.frame)), fault.frame,
                   Evidence::conclusive};
    });
  }
  check_claim(reply, index, 0);
  qp_.hold("MRC-6.3.1-3");
  // The rules see only the 16 bits that a METH has.
  if (const std::uint32_t msn = reply.as<wire::Aeth>()->msn;
      faults_.empty() && msn > arrivals_ + Msn::modulus) {
    qp_.check("MRC-6.3.1-7", false, [&] {
      return Claim{"aeth.msn, which counts completed messages", fmt::format("at most {}", arrivals_),
                   fmt::to_string(msn), reply.origin.frame, Evidence::conclusive};
    });
  }
  acked_ = std::max(acked_, index);
  is_accounted_ = is_accounted_ || acked_ >= highest_;
  if (acked_ <= in_order_ && !qp_.is_spoiled) {
    qp_.memory.handle_ack(qp_.owner, acked_, reply.time);
  }
  blame_overdue();
  duplicates_.answer(no_index, Awaited::any_key, reply.time, qp_.rules);
}

void ResponderModel::handle_sack(const ObservedPacket& reply, const wire::Sack& sack) {
  const Index cack = flow_.index_of(sack.cack_psn);
  const Index count = cack + 1 - first_ + sack.ooo_count;
  check_claim(reply, cack, count);
  cack_ = std::max(cack_, cack);
  is_accounted_ = is_accounted_ || count >= arrivals_;
  if (qp_.terms.dynamic_mpr && sack.mpr != 0) {
    window_ = Index{std::min(sack.mpr, qp_.terms.mpr_dest)} * wire::mpr_unit;
  }
  qp_.check("MRC-7.5.2.2-4",
            sack.sack_offset <= Index{std::max(sack.mpr, qp_.terms.mpr_dest)} * wire::mpr_unit, [&] {
              return Claim{"seth.sack_offset", "within the window", fmt::to_string(sack.sack_offset),
                           reply.origin.frame, Evidence::conclusive};
            });
  check_marks(reply, sack);
  if (sack.pr) {
    last_probe_answer_ = reply.origin.frame;
    check_probe_answer(reply, sack);
  } else if (const Slot* trigger = flow_.history.find(cack + sack.ack_psn_offset);
             flow_.terms->service_time && trigger != nullptr && trigger->count == 1 &&
             trigger->copies[0].stamp == Copy::Stamp::none) {
    const Duration most = reply.time - trigger->copies[0].time;
    qp_.check("MRC-7.5.5.8-2", sack.tx_timestamp * wire::timestamp_unit <= most + coarse_clock, [&] {
      return Claim{"tx_timestamp in the SACK of a write without a TSETH",
                   fmt::format("a service time of at most {} units", most / wire::timestamp_unit),
                   fmt::to_string(sack.tx_timestamp), reply.origin.frame, Evidence::conclusive};
    });
  }
  blame_overdue();
  closing_sacks_.answer(no_index, cack, reply.time, qp_.rules);
  duplicates_.answer(no_index, Awaited::any_key, reply.time, qp_.rules);
}

/// A responder may know a path to be bad (9.3.1), but hardly every one that a packet has just come over.
void ResponderModel::check_marks(const ObservedPacket& reply, const wire::Sack& sack) {
  constexpr int habit = 6;
  if (sack.m != wire::PathMark::none) {
    bad_paths_in_a_row_ = sack.m == wire::PathMark::always_skip ? bad_paths_in_a_row_ + 1 : 0;
  }
  if (sack.m == wire::PathMark::skip_once || bad_paths_in_a_row_ == habit) {
    qp_.check("MRC-7.5.2.3-4", bad_paths_in_a_row_ < habit, [&] {
      return Claim{"seth.m, where it is not 0", "1 for a CE mark", fmt::format("2, {} times in a row", habit),
                   reply.origin.frame, Evidence::conclusive};
    });
  }
}

/// 7.4.6. An id may have been used before, and the answer be late, so any probe with that id will do.
void ResponderModel::check_probe_answer(const ObservedPacket& reply, const wire::Sack& sack) {
  const auto [first, last] = probes_.equal_range(sack.probe_id());
  const auto claim = [&](const char* what, std::string expected, auto observed) {
    return Claim{what, std::move(expected), fmt::format("{:#x}", observed), reply.origin.frame,
                 Evidence::conclusive};
  };
  if (!qp_.require("MRC-7.4.6-3", first != last, [&] {
        return claim("ack_psn_offset of a probe's answer", "the probe_id of a probe", sack.probe_id());
      })) {
    return;
  }
  const auto any = [from = first, to = last](const auto& holds) {
    return std::any_of(from, to,
                       [&](const auto& entry) { return !entry.second.reason && holds(entry.second); });
  };
  const Probe& latest = std::prev(last)->second;
  if (!any([](const Probe& /*probe*/) { return true; })) {
    qp_.check(latest.reason->requirement, false, [&] {
      return latest.reason->claim(fmt::format("frame {} answers it", raw(reply.origin.frame)));
    });
    return;
  }
  const auto has_entropy = [&](const Probe& probe) {
    return reflects(sack.entropy, probe.entropy) ||
           wire::reflects(sack.entropy, {probe.outer_label, probe.entropy.udp_port});
  };
  qp_.check("MRC-7.5.2.1-1", any(has_entropy), [&] {
    return claim("The entropy in a probe's answer",
                 fmt::format("flow label {:#06x} and UDP port {:#06x}", latest.entropy.flow_label,
                             latest.entropy.udp_port),
                 sack.entropy);
  });
  const auto has_timestamp = [&](const Probe& probe) {
    return !probe.echoed.timestamp || probe.echoed.fits_timestamp(sack.tx_timestamp, reply.time);
  };
  qp_.check("MRC-7.4.4-10", any(has_timestamp), [&] {
    return claim("tx_timestamp in a probe's answer",
                 fmt::format("{:#x}, plus any service time", *latest.echoed.timestamp), sack.tx_timestamp);
  });
  qp_.check("MRC-7.5.2.3-3",
            any([&](const Probe& probe) { return !probe.is_marked || sack.m != wire::PathMark::none; }),
            [&] { return claim("seth.m for a probe that was marked CE", "1 or 2", 0); });
  const Psn psn = reply.bth().psn;
  qp_.check("MRC-7.4.6-2", psn != latest.psn || psn == Psn() || psn == sack.cack_psn,
            [&] { return claim("bth.psn of a probe's answer", "not the probe's", raw(psn)); });

  // A probe may overtake data inside the device, but not for long.
  const Instant asked = first->second.echoed.time;
  if (asked - last_write_ > qp_.rules.config().reply && flow_.is_fair && refused_.empty()) {
    check_quiet_state(reply, sack, flow_.index_of(sack.cack_psn));
  }
  is_void_fresh_ = is_void_fresh_ && first->second.echoed.frame < void_->frame;
  if (void_ && is_accounted_ && first->second.echoed.frame > void_->frame &&
      asked - last_write_ > qp_.rules.config().settle) {
    qp_.hold(void_->requirement);
    void_.reset();
  }
}

/// All that was sent has had time to arrive. Only cack_psn is trusted to say whether it did.
void ResponderModel::check_quiet_state(const ObservedPacket& reply, const wire::Sack& sack, Index cack) {
  const Slot* missing = cack < in_order_ && cack >= acked_ ? flow_.history.find(cack + 1) : nullptr;
  if (!qp_.require("MRC-6.3.1-3", missing == nullptr, [&] {
        return Claim{"A valid write within the window", "it is accepted",
                     fmt::format("cack_psn stops before it, in the answer to a probe (frame {})",
                                 raw(reply.origin.frame)),
                     missing->arrived_in};
      })) {
    return;
  }
  if (const Index beyond = arrivals_ - (cack + 1 - first_); sack.ooo_count < beyond && cack == in_order_) {
    suspicion_ = {highest_,
                  {"cc_state.ooo_count, long after the last write", fmt::to_string(beyond),
                   fmt::to_string(sack.ooo_count), reply.origin.frame}};
  }
}

bool ResponderModel::handle_nack(const ObservedPacket& reply, const wire::Neth& nack) {
  const Index index = flow_.index_of(nack.nack_psn);
  const Slot* slot = flow_.history.find(index);
  if (nack.nack_reason == wire::NackReason::unexpected_event) {
    qp_.may_fail = qp_.may_fail_otherwise = true;
    qp_.spoil();
    return false;
  }
  flow_.nacks.answer(index, index, reply.time, qp_.rules);
  for (Fault& fault : faults_) {
    if (fault.index >= index && !is_trim(nack.nack_reason)) {
      fault.is_due = false;
      refused_.insert(index);
    }
  }
  if (is_trim(nack.nack_reason) && (slot == nullptr || slot->maybe_trimmed)) {
    return slot != nullptr || !void_;
  }
  if (nack.nack_reason == wire::NackReason::psn_out_of_window) {
    return !void_ && qp_.require("MRC-6.3.1-3", slot == nullptr || !flow_.is_fair, [&] {
      return Claim{"Answer to a packet within the window", "no NACK PSN_OOR_WINDOW", "one",
                   reply.origin.frame};
    });
  }
  // It is short of a resource, or the path has trimmed the packet. What rested on its arrival is no longer
  // due.
  if (slot != nullptr && slot->arrived && index >= first_ + received()) {
    refused_.insert(index);
  }
  overtaking_ar_ = no_index;
  flow_.acks = closing_sacks_ = duplicates_ = {};
  flow_.sacks.answer(index, index, reply.time, qp_.rules);
  return !void_;
}

std::vector<Index> ResponderModel::refused() const {
  std::vector<Index> positions(refused_.size());
  std::ranges::transform(refused_, positions.begin(), [&](Index index) { return index - first_; });
  return positions;
}

void ResponderModel::post_receive(std::uint64_t id) {
  receives_.push_back(id);
  ++spare_receives_;
  for (Fault& fault : faults_) {
    fault.is_sure = fault.is_sure && fault.syndrome != wire::Syndrome::remote_operational;
  }
}

/// 6.3.2 and 6.3.3.
std::optional<Index> ResponderModel::handle_completion(const Completion& completion) {
  if (qp_.is_spoiled) {
    return std::nullopt;
  }
  const auto next = immediates_.begin();
  const std::optional<FrameNumber> frame =
      next != immediates_.end() ? std::optional(next->second.frame) : std::nullopt;
  const auto claim = [&](const char* what, std::string expected, std::string observed) {
    return Claim{what, std::move(expected), std::move(observed), frame, Evidence::conclusive};
  };
  if (completion.status != Status::success) {
    has_told_software_ = has_told_software_ || completion.status != Status::flushed;
    qp_.require("MRC-6.3.5-6", qp_.may_fail, [&] {
      return claim("A receive of a QP that has no cause to fail", "no error",
                   std::string(name(completion.status)));
    });
    std::erase(receives_, completion.id);
    return std::nullopt;
  }

  const std::uint32_t value = completion.immediate.value_or(0);
  auto named =
      std::ranges::find_if(immediates_, [&](const auto& entry) { return entry.second.value == value; });
  // These are what a lost value reads as, so they name no later WriteIMM.
  named = named != next && (value == 0 || value == UINT32_MAX) ? immediates_.end() : named;
  if (immediates_.empty() && void_ && is_void_fresh_) {
    qp_.blame(*void_, "a receive completes");
  }
  // After a fault, a WriteIMM that the model has left out may complete.
  if (!faults_.empty() && (named == immediates_.end() || named->first > in_order_)) {
    qp_.spoil();
  }
  const bool is_right = qp_.require("MRC-6.3.3-1", named != immediates_.end(), [&] {
    return claim("The immediate of a receive",
                 frame ? fmt::format("{:#x}", next->second.value) : "no completion",
                 fmt::format("{:#x}", value));
  }) && qp_.require("MRC-6.3.2-2", named->first <= in_order_, [&] {
    return Claim{"Completion of a WriteIMM while a packet before it is missing", "none", "one",
                 named->second.frame, Evidence::conclusive};
  }) && qp_.require("MRC-6.3.2-3", named == next, [&] {
    return claim("The next immediate delivered", fmt::format("{:#x}", next->second.value),
                 fmt::format("{:#x}, a later one", value));
  }) && qp_.require("MRC-6.3.2-4", !receives_.empty() && receives_.front() == completion.id, [&] {
    return claim("The receive that a WriteIMM takes",
                 receives_.empty() ? "none" : fmt::format("{}, the oldest", receives_.front()),
                 fmt::to_string(completion.id));
  });
  if (!is_right) {
    return std::nullopt;
  }
  qp_.check("MRC-6.3.2-4", completion.length.value_or(next->second.length) == next->second.length, [&] {
    return claim("The length in a receive's completion", fmt::to_string(next->second.length),
                 fmt::to_string(*completion.length));
  });
  receives_.pop_front();
  return immediates_.extract(next).key();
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
