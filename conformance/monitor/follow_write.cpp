// Enters each write in its flow's history and statistics.
#include "conformance/monitor/checks.hpp"

namespace mrc::monitor {
namespace {

/// The history keeps this many PSNs behind cack_psn, or behind the highest if no reply is seen.
constexpr Index kept_behind_cack = 256;
constexpr Index kept_without_replies = 2048;

Copy copy_of(const ObservedPacket& seen) {
  const wire::Packet& packet = seen.packet();
  const auto* write = packet.as<wire::Write>();
  const std::optional<wire::Tseth>& tseth =
      write != nullptr ? write->tseth : packet.as<wire::Trimmed>()->tseth;
  Copy copy{
      .time = seen.time,
      .entropy = entropy_of(packet),
      .outer_label = static_cast<std::uint16_t>((packet.outer ? packet.outer->ip : packet.ip).flow_label),
      .path = seen.excerpt->path,
      .rtx = packet.bth.rtx,
      .marked = is_marked(packet),
      .may_be_marked = is_ecn_capable(packet)};
  if (tseth && tseth->ftype == wire::ftype_timestamp) {
    copy.timestamp = tseth->tx_timestamp;
    copy.stamp = tseth->tsr ? Copy::Stamp::opaque : Copy::Stamp::plain;
  } else if (packet.bth.ts) {
    copy.stamp = Copy::Stamp::cut_off;
  }
  return copy;
}

std::optional<Request> request_of(const ObservedPacket& seen) {
  const auto* write = seen.as<wire::Write>();
  if (write == nullptr) {
    return std::nullopt;
  }
  return Request{write->reth.va,
                 write->reth.r_key,
                 write->reth.dmalen,
                 write->immdt ? write->immdt->value : 0,
                 static_cast<std::uint16_t>(raw(write->meth.msn)),
                 static_cast<std::uint16_t>(raw(write->meth.rqmsn)),
                 static_cast<std::uint16_t>(write->payload.size()),
                 seen.bth().opcode};
}

/// Unless the copy `is_unchanged` by any switch, only fields that none changes are compared. A PSN has one
/// first transmission, however late its copy.
Copy* find_twin(Slot& slot, const Copy& copy, const std::optional<Request>& request, bool is_unchanged,
                Duration within) {
  if (request && slot.request && !first_difference(*slot.request, *request).empty()) {
    return nullptr;
  }
  for (Copy& earlier : slot.kept()) {
    const bool stamps_agree = earlier.timestamp == copy.timestamp || earlier.stamp == Copy::Stamp::cut_off ||
                              copy.stamp == Copy::Stamp::cut_off;
    if (is_unchanged && (earlier.entropy != copy.entropy || earlier.outer_label != copy.outer_label ||
                         earlier.stamp != copy.stamp)) {
      continue;
    }
    if (earlier.rtx == copy.rtx && earlier.entropy.udp_port == copy.entropy.udp_port && stamps_agree &&
        (!copy.rtx || (earlier.entropy == copy.entropy && copy.time - earlier.time < within))) {
      return &earlier;
    }
  }
  return nullptr;
}

void count_path(const ObservedPacket& seen, const Copy& copy, Statistics& statistics, Budget& budget) {
  // The rules need to know whether there are a few.
  constexpr std::size_t always = 4;
  const std::size_t known = statistics.by_ev.size();
  statistics.by_ev.count(copy.path, known < always || (known < Statistics::most_evs && budget.evs > 0));
  budget.evs -= statistics.by_ev.size() > known ? 1 : 0;
  auto& interfaces = statistics.by_interface;
  const auto found =
      std::ranges::find(interfaces, seen.interface, &std::pair<std::uint16_t, std::uint64_t>::first);
  ++(found != interfaces.end() ? *found : interfaces.emplace_back(seen.interface, 0)).second;
}

/// What the responder may make of this copy.
void note_arrival(const ObservedPacket& seen, Slot* slot, Flow& flow) {
  const std::uint16_t length = udp_length(seen.packet());
  const bool may_be_whole = !seen.trimmed || seen.trim_in_doubt;
  if (may_be_whole && (slot == nullptr || slot->arrived)) {
    flow.duplicate_bytes += length + wire::nominal_header_size;
  }
  if (slot == nullptr) {
    if (const Index index = flow.index_of(seen.bth().psn);
        flow.is_past_frontier(index) && index > flow.acknowledged) {
      flow.lose_count();
    }
    return;
  }
  if (may_be_whole) {
    flow.sizes_known = flow.sizes_known && (!slot->arrived || slot->udp_length == length);
    flow.arrivals += !slot->arrived && flow.is_past_frontier(slot->index) ? 1 : 0;
    if (!slot->arrived) {
      flow.arrived_bytes += length + wire::nominal_header_size;
      slot->arrived_at = seen.time;
      flow.last_arrival = slot->arrived_in = seen.origin.frame;
      slot->arrived_on = seen.interface;
      slot->arrived_resent = seen.bth().rtx;
    }
    slot->arrived = true;
    slot->udp_length = length;
  }
  slot->trimmed_udp_length = seen.trimmed ? length : slot->trimmed_udp_length;
  slot->shortened_length = seen.trimmed ? seen.shortened_length : slot->shortened_length;
  slot->maybe_trimmed = slot->maybe_trimmed || seen.trimmed || seen.trim_in_doubt;
  slot->asked_for_ack =
      slot->asked_for_ack || (seen.bth().a && (!flow.terms || slot->arrived_in == seen.origin.frame));
}

/// An ACK cannot come before its request, so either the responder is wrong or two clocks differ.
void note_lateness(const ObservedPacket& seen, Index index, Flow& flow) {
  auto& [older, newer] = flow.acknowledged_then;
  if (seen.time - newer.first > skew / 2) {
    older = std::exchange(newer, {seen.time, flow.acknowledged});
  }
  flow.late_originals += !seen.bth().rtx && index <= older.second ? 1U : 0U;
}

/// Whether a higher PSN, after a pause, is of a new connection. `ahead` is its distance from `top`.
bool breaks_off(const ObservedPacket& write, const Request& request, const Request& top, Index ahead,
                Duration idle, RuleResults& results) {
  using namespace std::chrono_literals;
  const std::int32_t messages = Msn(request.msn) - Msn(top.msn);
  const bool between_messages = ends_message(top.opcode) && starts_message(request.opcode);
  const bool within_message = !ends_message(top.opcode) && !starts_message(request.opcode);
  const bool goes_on = messages == 0
                           ? within_message && request.dmalen == top.dmalen && request.r_key == top.r_key
                           : messages == 1 && ahead == 1 && between_messages;
  // A capture that lacks frames may show any part of the new connection first.
  const bool may_be_any_part = !results.config().complete && idle > 1s;
  const bool breaks = !goes_on && (messages < 0 || may_be_any_part || (messages == 0 && request.msn <= 1) ||
                                   (ahead > 1 && messages > ahead));
  if (breaks && ahead == 1 && results.applies("msn", write)) {
    constexpr std::string_view reason =
        "After a pause, the next PSN does not follow on from the last. Either that is wrong, or the QP was "
        "connected anew";
    results.doubt("msn", reason);
    if (!between_messages && !within_message) {
      results.doubt("opcode-order", reason);
    }
  }
  return breaks;
}

/// Whether a PSN that is neither in the capture nor acknowledged fits the next request above it. It was then
/// delayed or lost, and is of the same connection.
bool fills_a_hole(Index index, const Request& request, const Flow& flow) {
  if (!flow.history.never_seen(index) || index <= flow.acknowledged || !flow.whole.spans(index)) {
    return false;
  }
  constexpr Index reach = 256;
  for (Index distance = 1; distance <= reach; ++distance) {
    if (const Slot* slot = flow.history.find(index + distance); slot != nullptr && slot->request) {
      const Request& above = *slot->request;
      const std::int32_t messages = Msn(above.msn) - Msn(request.msn);
      return messages == 0 ? request.dmalen == above.dmalen && request.r_key == above.r_key
                           : messages > 0 && messages <= distance;
    }
  }
  return false;
}

}  // namespace

bool starts_anew(const ObservedPacket& write, Flow& flow, RuleResults& results) {
  using namespace std::chrono_literals;
  if (flow.highest == no_index) {
    return false;
  }
  const Index index = flow.index_of(write.bth().psn);
  if (std::abs(index - flow.highest) > Index{History::most_slots}) {
    return true;
  }
  // To connect a QP takes time. Then the same PSNs may well be used again, and any of them may be seen first.
  const Duration idle = write.time - flow.last_write;
  flow.before_pause = idle >= 1ms ? flow.highest : flow.before_pause;
  if (index > flow.before_pause && idle < 1ms) {
    return false;
  }
  if (idle > 1s && !results.config().complete) {
    // A new connection may seem to follow on from the old, so what was learned of that no longer counts.
    flow.pmtu = 0;
    flow.last_first = flow.last_immediate = {};
  }
  const std::optional<Request> request = request_of(write);
  if (index > flow.before_pause) {
    const Slot* top = flow.history.find(flow.highest);
    if (!request || top == nullptr || !top->request) {
      return index > flow.highest + 1 && idle > 1s;
    }
    return breaks_off(write, *request, *top->request, index - flow.highest, idle, results);
  }
  const Slot* slot = flow.history.find(index);
  const bool comparable = request && slot != nullptr && slot->request;
  const bool same = comparable && first_difference(*slot->request, *request).empty();
  // A capture that lacks frames has holes everywhere.
  const bool fills = request && results.config().complete && fills_a_hole(index, *request, flow);
  if (write.bth().rtx) {
    return request && !fills && (slot == nullptr || (comparable && !same));
  }
  if (same && results.applies("rtx-set", write)) {
    results.doubt("rtx-set",
                  "After a pause, a request came again without rtx. Either it was resent so, or the QP was "
                  "connected anew");
  }
  // It may as well fill a hole, from a file whose clock is behind.
  flow.late_originals += flow.history.never_seen(index) && flow.whole.spans(index) ? 1U : 0U;
  // A new connection would have started its MSNs again.
  if (comparable && Msn(request->msn) - Msn(slot->request->msn) > 0 &&
      results.applies("same-request", write)) {
    results.doubt(
        "same-request",
        "After a pause, a PSN came again with a later message. Either two requests share it, or the QP was "
        "connected anew");
  }
  return !fills;
}

Slot* follow_write(const ObservedPacket& seen, Flow& flow, RuleResults& results, Budget& budget,
                   Counts& totals) {
  const Index index = flow.index_of(seen.bth().psn);
  if (index > flow.highest && flow.highest != no_index) {
    check_pause(seen, flow, results);
  }
  const Index needed_from =
      flow.acknowledged != no_index ? flow.acknowledged - kept_behind_cack : index - kept_without_replies;
  Slot* slot = flow.history.claim(
      index,
      flow.held.empty() ? needed_from
                        : std::min(needed_from, flow.held.front().highest - kept_without_replies),
      budget);
  const Copy copy = copy_of(seen);
  const std::optional<Request> request = request_of(seen);
  Copy* twin = slot != nullptr
                   ? find_twin(*slot, copy, request, flow.terms && !seen.sender_judged, results.config().skew)
                   : nullptr;

  Statistics& statistics = flow.statistics;
  const auto count = [&](std::uint64_t Counts::* member, std::uint64_t amount) {
    statistics.*member += amount;
    totals.*member += amount;
  };
  count(&Counts::trims, seen.trimmed && (twin == nullptr || slot->trimmed_udp_length == 0) ? 1 : 0);
  count(&Counts::ecn_marks, copy.marked && (twin == nullptr || !twin->marked) ? 1 : 0);
  statistics.has_stale_trims = statistics.has_stale_trims || seen.stale_length;
  statistics.note_time(seen.time);
  if (twin != nullptr) {
    count(&Counts::mirror_duplicates, 1);
    twin->marks_differ = twin->marks_differ || twin->marked != copy.marked;
    twin->marked = twin->marked || copy.marked;
    twin->may_be_marked = twin->may_be_marked || copy.may_be_marked;
  } else {
    count(&Counts::writes, 1);
    count(&Counts::retransmissions, copy.rtx ? 1 : 0);
    count_path(seen, copy, statistics, budget);
    if (!copy.rtx && flow.highest - index > statistics.reordering) {
      statistics.reordering = static_cast<std::int32_t>(flow.highest - index);
    }
  }
  if (!copy.rtx) {
    ++(twin == nullptr ? flow.originals : flow.repeated_originals);
  }
  if (request && flow.whole.insert(index)) {
    count(&Counts::payload_bytes, request->payload);
    note_lateness(seen, index, flow);
  }
  note_arrival(seen, slot, flow);
  flow.highest = std::max(flow.highest, index);
  flow.last_write = seen.time;
  if (slot == nullptr) {
    return nullptr;
  }

  if (twin == nullptr) {
    if (slot->count > 0) {
      check_repeat(seen, copy, request, *slot, flow, results);
    }
    slot->copies[std::min<std::size_t>(slot->count, 1)] = copy;
    if (slot->count > 0 && !copy.rtx && !slot->original) {
      std::swap(slot->copies[0], slot->copies[1]);
    }
    slot->count = std::min<std::uint8_t>(slot->count + 1, 3);
    slot->original = slot->original || !copy.rtx;
  }
  flow.last_path = copy.path;
  if (request && !slot->request) {
    slot->request = request;
    check_message(seen, *slot, flow, results);
  }
  return twin == nullptr ? slot : nullptr;
}

}  // namespace mrc::monitor
