#include "conformance/monitor/monitor.hpp"

#include <fmt/format.h>

#include <bit>

namespace mrc::monitor {
namespace {

using wire::Opcode;

/// A held frame waits for so many more PSNs at most, so that the history still has what it is about.
constexpr Index reorder_window = History::most_slots / 2;
constexpr std::size_t most_held = 64;
constexpr Index near = History::most_slots;

/// The PSN that a reply is about.
Psn psn_of(const ObservedPacket& reply) {
  if (const auto* sack = reply.as<wire::Sack>()) {
    return sack->cack_psn;
  }
  const auto* nack = reply.as<wire::Neth>();
  return nack != nullptr ? nack->nack_psn : reply.bth().psn;
}

/// Of the two that a SACK or NACK carries, the one that is not the requestor's (open point A2).
std::optional<std::uint16_t> responder_pdcid(const ObservedPacket& reply) {
  const auto other = [&](const auto& feedback) {
    return feedback.spdcid == wire::pdcid(reply.bth().dqp) ? feedback.dpdcid : feedback.spdcid;
  };
  if (const auto* sack = reply.as<wire::Sack>()) {
    return other(*sack);
  }
  const auto* nack = reply.as<wire::Neth>();
  return nack != nullptr ? std::optional(other(*nack)) : std::nullopt;
}

Index distance(const Flow& flow, Psn psn) {
  return flow.highest == no_index ? near : std::abs(flow.index_of(psn) - flow.highest);
}

/// A trimmed copy of any packet since the first may get a NACK, however long ago that was forgotten.
bool is_about_old_packet(const ObservedPacket& reply, const Flow* flow) {
  const auto* nack = reply.as<wire::Neth>();
  return nack != nullptr && flow != nullptr && flow->terms &&
         flow->index_of(nack->nack_psn) >= flow->terms->first &&
         flow->index_of(nack->nack_psn) <= flow->highest;
}

/// A responder may well send the same ACK or NACK twice, so it is a copy only where others are.
bool is_copy(const ObservedPacket& seen, Replies& replies) {
  if (seen.bth().opcode == Opcode::sack) {
    return replies.recent_sacks.is_repeat(seen);
  }
  return replies.recent_others.is_repeat(seen) &&
         (replies.statistics.mirror_duplicates > 0 ||
          (replies.flow != nullptr && replies.flow->repeated_originals > 0));
}

void count_reply(const ObservedPacket& seen, ReplyStatistics& statistics) {
  statistics.note_time(seen.time);
  statistics.udp_port = seen.packet().udp.dport;
  if (const auto* aeth = seen.as<wire::Aeth>()) {
    ++(is_positive(aeth->syndrome) ? statistics.acks : statistics.naks);
  } else if (const auto* sack = seen.as<wire::Sack>()) {
    ++statistics.sacks;
    statistics.marked_sacks += sack->m != wire::PathMark::none ? 1U : 0U;
  } else {
    ++statistics.nacks;
  }
}

void finish_waiting(Flow& flow, RuleResults& results) {
  for (const Awaited* awaited : flow.awaited()) {
    awaited->finish(results);
  }
  if (flow.probes_seen) {
    flow.probes().identifiers.finish(results);
  }
}

}  // namespace

Vantage Monitor::vantage_of(const IpAddress& requestor, const IpAddress& responder) {
  if (config_.at) {
    const Vantage other = *config_.at == responder ? Vantage::responder : Vantage::path;
    return *config_.at == requestor ? Vantage::requestor : other;
  }
  if (config_.vantage != Vantage::path) {
    results_.note_local_host(config_.vantage == Vantage::requestor ? requestor : responder);
  }
  return config_.vantage;
}

Flow& Monitor::flow_of(const ObservedPacket& seen) {
  if (Flow* known = connections_.flow_of(seen)) {
    return *known;
  }
  const wire::Packet& request = seen.packet();
  Flow& flow =
      connections_.add_flow({{request.ip.src, request.ip.dst, std::nullopt, request.bth.dqp, seen.network},
                             seen.origin.frame,
                             request.udp.dport});
  flow.is_fair = !config_.active;
  return flow;
}

Replies& Monitor::replies_of(const ObservedPacket& seen) {
  const wire::Packet& reply = seen.packet();
  Replies* known = connections_.replies_of(seen);
  return known != nullptr ? *known
                          : connections_.add_replies(
                                {{reply.ip.dst, reply.ip.src, reply.bth.dqp, std::nullopt, seen.network},
                                 seen.origin.frame});
}

Flow& Monitor::open(const Ends& ends, const Terms& terms) {
  Flow& flow = connections_.add_flow({ends}, terms);
  flow.frontier = flow.verified = flow.acknowledged = flow.highest = terms.first - 1;
  flow.bytes = {flow.highest, 0, 0};
  flow.pmtu = terms.pmtu;
  flow.largest_mpr = terms.mpr;

  Replies& replies = connections_.add_replies({ends});
  replies.flow = &flow;
  replies.is_told = true;
  return flow;
}

void Monitor::start_anew(Flow& flow, Instant now) {
  if (!flow.held.empty()) {
    results_.doubt_complete("A frame that looks wrong came just before its QP was connected anew");
  }
  finish_waiting(flow, results_);
  ended_.add(flow);
  static_cast<Progress&>(flow) = {.blind_until = now + config_.skew};
  flow.history.clear();
}

/// A SACK or NACK names the responder's QP by 16 bits. An ACK does not, and then the PSN has to tell.
void Monitor::pair(const ObservedPacket& reply, Replies& replies) {
  const std::optional<std::uint16_t> pdcid = responder_pdcid(reply);
  if (replies.flow != nullptr &&
      (replies.is_told || !pdcid || *pdcid == wire::pdcid(*replies.flow->statistics.ends.responder_qpn))) {
    return;
  }
  replies.flow = nullptr;
  // A search among all flows of two hosts is long, so it gets rarer while it fails.
  if (!pdcid && (replies.statistics.sacks + replies.statistics.nacks > 0 ||
                 !std::has_single_bit(++replies.tries_to_pair))) {
    return;
  }
  const Ends& ends = replies.statistics.ends;
  Flow* match = connections_.only_flow(ends, pdcid, [&](const Flow& flow) {
    return pdcid ? distance(flow, psn_of(reply)) <= near
                 : flow.history.find(flow.index_of(psn_of(reply))) != nullptr;
  });
  if (match != nullptr) {
    // The responder's QP has another peer, and so a new connection, unless its requests have shown that.
    if (const std::optional<Qpn> earlier = match->statistics.ends.requestor_qpn;
        pdcid && !config_.active && earlier && earlier != ends.requestor_qpn &&
        match->acknowledged != no_index) {
      start_anew(*match, reply.time);
    }
    replies.flow = match;
    match->blind_until = replies.last_unpaired ? *replies.last_unpaired + config_.skew : match->blind_until;
    match->statistics.ends.requestor_qpn = ends.requestor_qpn;
  }
}

bool Monitor::check_in_context(const ObservedPacket& seen, bool& reflected, Flow& flow, MayDefer may_defer) {
  if (is_write(seen.bth().opcode)) {
    return check_sending(seen, flow, results_, may_defer);
  }
  reflected = reflected || check_reflection(seen, flow, results_, may_defer);
  return reflected && check_reception(seen, flow, results_, may_defer);
}

void Monitor::check_or_hold(const ObservedPacket& seen, Flow& flow) {
  // In a run, only a retransmission can come before its cause: on a quicker path than the first transmission.
  const bool may_wait = !results_.has_gap() &&
                        (!config_.active || (is_write(seen.bth().opcode) && flow.held.size() < most_held));
  bool reflected = false;
  const bool is_timely = check_in_context(seen, reflected, flow, may_wait ? MayDefer::yes : MayDefer::no);
  (is_timely ? flow.timely_replies : flow.early_replies) += is_reply(seen.bth().opcode) ? 1U : 0U;
  if (is_timely) {
    return;
  }
  if (flow.held.size() < most_held) {
    flow.held.push_back({seen, flow.highest, reflected});
  } else {
    results_.doubt_complete(
        "Too many replies come before their cause to follow them all; the clocks of the interfaces may "
        "differ");
  }
}

/// Without `now`, nothing waits any longer.
void Monitor::release(Flow& flow, std::optional<Instant> now) {
  const Duration wait = config_.active ? config_.settle : skew;
  while (!flow.held.empty() && (!now || *now - flow.held.front().seen.time > wait ||
                                flow.highest - flow.held.front().highest > reorder_window)) {
    const ObservedPacket& seen = flow.held.front().seen;
    if (now && *now - seen.time <= wait && !config_.active) {
      results_.doubt_complete("A reply's cause was not found among the PSNs that can be remembered");
    } else {
      check_in_context(seen, flow.held.front().reflected, flow, MayDefer::no);
    }
    flow.held.erase(flow.held.begin());
  }
}

Followed Monitor::handle_reply(ObservedPacket& seen) {
  Replies& replies = replies_of(seen);
  const bool copied = !config_.active && is_copy(seen, replies);
  replies.statistics.mirror_duplicates += copied ? 1U : 0U;
  // An ACK or NACK that only looks like a copy may still be the answer that a resend waits for.
  if (copied && seen.bth().opcode == Opcode::sack) {
    return {};
  }
  const bool was_paired = replies.flow != nullptr;
  pair(seen, replies);
  if (was_paired && replies.flow == nullptr && results_.applies("pdcids", seen)) {
    results_.doubt("pdcids",
                   "A SACK or NACK names another responder's QP than those before it, and one that has no "
                   "requests here");
  }
  replies.last_unpaired = replies.flow == nullptr ? seen.time : replies.last_unpaired;
  if (!copied) {
    count_reply(seen, replies.statistics);
  }
  check_pdcids(seen, replies, results_);
  if (const auto* sack = seen.as<wire::Sack>()) {
    check_sack(seen, *sack, replies, results_);
  }
  if (Flow* flow = replies.flow; flow != nullptr && distance(*flow, psn_of(seen)) <= near) {
    seen.peer_fair = flow->is_fair;
    release(*flow, seen.time);
    if (const auto* sack = seen.as<wire::Sack>(); sack != nullptr && sack->pr) {
      check_probing(seen, flow->probes().identifiers, results_);
    }
    if (flow->highest != no_index) {
      check_or_hold(seen, *flow);
    }
    note_reply(seen, *flow, results_);
    // With few connections it is quicker to keep that memory for the next packet.
    if (constexpr std::size_t many = 1024; connections_.size() > many) {
      std::ranges::for_each(flow->awaited(), &Awaited::shrink);
    }
    return {
        .flow = copied ? nullptr : flow,
        .bitmap_order = replies.choices.has(Reading::lsb_first) ? Reading::lsb_first : Reading::msb_first};
  }
  if (was_paired && seen.sender_judged && !is_about_old_packet(seen, replies.flow)) {
    results_.doubt_complete(
        "A reply fits no request in the capture. It is wrong, or of a QP that was connected anew");
  }
  return {};
}

void Monitor::handle_operation(const ObservedPacket& seen) {
  const wire::IpHeader& ip = seen.packet().ip;
  const bool is_asking = seen.bth().opcode == Opcode::endpoint_request;
  check_probing(seen, operations_[{is_asking ? ip.src : ip.dst, is_asking ? ip.dst : ip.src, seen.network}],
                results_);
}

Followed Monitor::handle_probe(const ObservedPacket& seen, Flow& flow) {
  const bool copied = !config_.active && flow.probes().recent.is_repeat(seen);
  ++(copied ? flow.statistics.mirror_duplicates : flow.statistics.probes);
  flow.statistics.note_time(seen.time);
  flow.probe_bytes += nominal_size(seen.packet());
  const std::optional<Qpn>& own = flow.statistics.ends.requestor_qpn;
  if (const auto* probe = seen.as<wire::Peth>(); probe != nullptr && own &&
                                                 probe->spdcid != wire::pdcid(*own) &&
                                                 results_.applies("probe-format", seen)) {
    results_.doubt("probe-format",
                   "A probe's spdcid is not the QP that the replies go to, unless that QP has been replaced");
  }
  check_probing(seen, flow.probes().identifiers, results_);
  await_reply(seen, nullptr, flow, results_);
  return {copied ? nullptr : &flow};
}

Followed Monitor::handle_write(const ObservedPacket& seen, Flow& flow) {
  release(flow, seen.time);
  if (!config_.active && config_.may_reconnect && starts_anew(seen, flow, results_)) {
    start_anew(flow, seen.time);
  }
  const std::uint64_t before = flow.statistics.writes;
  Slot* slot = follow_write(seen, flow, results_, connections_.budget, totals_);
  if (slot != nullptr) {
    check_or_hold(seen, flow);
    await_reply(seen, slot, flow, results_);
  }
  return {flow.statistics.writes > before ? &flow : nullptr, slot};
}

void Monitor::place(ObservedPacket& seen) {
  const wire::IpHeader& ip = seen.packet().ip;
  if (config_.device) {
    seen.sender_judged = ip.src == *config_.device;
    seen.receiver_judged = ip.dst == *config_.device;
  }
  if (is_request(seen.bth().opcode)) {
    seen.vantage = vantage_of(ip.src, ip.dst);
  } else if (is_reply(seen.bth().opcode)) {
    seen.vantage = vantage_of(ip.dst, ip.src);
  }
}

Followed Monitor::handle(ObservedPacket& seen) {
  const Opcode opcode = seen.bth().opcode;
  if (!seen.excerpt) {
    seen.take_excerpt();
  }
  place(seen);
  if (!check_packet(seen, results_)) {
    if (!results_.has_gap()) {
      results_.note_gap(fmt::format("frame {} is damaged or malformed", raw(seen.origin.frame)), &seen);
    }
    return {};
  }
  if (seen.alone || (seen.trimmed && !is_request(opcode))) {
    return {};
  }
  if (is_request(opcode)) {
    Flow& flow = flow_of(seen);
    seen.peer_fair = flow.is_fair;
    return opcode == Opcode::probe ? handle_probe(seen, flow) : handle_write(seen, flow);
  }
  if (is_reply(opcode)) {
    return handle_reply(seen);
  }
  handle_operation(seen);
  return {};
}

void Monitor::finish(Flow& flow) {
  release(flow, std::nullopt);
  finish_waiting(flow, results_);
  conclude_reception(flow, results_);
  if (!config_.active && flow.repeated_originals > 0 &&
      2 * std::uint64_t{flow.repeated_originals} < flow.originals &&
      config_.device.value_or(flow.statistics.ends.requestor) == flow.statistics.ends.requestor) {
    results_.doubt("rtx-set",
                   "A few requests came twice without rtx. Either they were resent so, or the capture "
                   "has some frames twice");
  }
  ended_.add(flow);
  ended_.late_originals += flow.late_originals;
}

void Monitor::finish_operations() {
  for (const auto& [hosts, identifiers] : std::exchange(operations_, {})) {
    identifiers.finish(results_);
  }
}

void Monitor::retire(const std::function<void(const Flow&)>& leaves) {
  if (operations_.size() > size() / 4) {
    finish_operations();
    return;
  }
  connections_.retire([&](Flow& flow) {
    finish(flow);
    leaves(flow);
  });
}

std::vector<RuleResult> Monitor::finish() {
  connections_.for_each_flow([&](Flow& flow) { finish(flow); });
  finish_operations();
  return results_.conclude();
}

}  // namespace mrc::monitor
