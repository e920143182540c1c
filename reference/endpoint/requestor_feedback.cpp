// What the requestor makes of ACKs, NAKs, SACKs and NACKs (7.4.4, 8.4, 8.5, 9.3.1).
#include "reference/endpoint/requestor.hpp"
#include "reference/endpoint/retry.hpp"

namespace mrc::endpoint {
namespace {

using Cause = Scoreboard::Cause;

/// Table 6-12, and RC. The other NAKs do not apply to MRC (Table 6-11) and are ignored.
std::optional<Status> status_of(wire::Syndrome syndrome) {
  switch (syndrome) {
    case wire::Syndrome::invalid_request:
      return Status::remote_invalid_request;
    case wire::Syndrome::remote_access:
      return Status::remote_access_error;
    case wire::Syndrome::remote_operational:
      return Status::remote_operation_error;
    default:
      return std::nullopt;
  }
}

}  // namespace

void Requestor::handle_response(Instant now, const wire::Packet& response) {
  const std::optional<Index> oldest_before = queue_.oldest_end();
  const Index received_before = board_.received_count();
  const Index hole_before = board_.first_hole();
  if (const auto* aeth = response.as<wire::Aeth>()) {
    handle_ack(response.bth.psn, *aeth);
  } else if (const auto* sack = response.as<wire::Sack>()) {
    handle_sack(now, response.bth.rtx, *sack);
  } else if (const auto* nack = response.as<wire::Neth>()) {
    handle_nack(now, response.bth.rtx, *nack);
  }
  detector_.forget_settled(board_);
  qp_retries_ = board_.first_hole() == hole_before ? qp_retries_ : 0;

  const std::optional<Index> oldest = queue_.oldest_end();
  if (oldest != oldest_before) {
    ack_deadline_.reset();
    ack_overdue_ = false;
    ack_retries_ = 0;
  }
  if (oldest && *oldest < board_.first_hole() && !ack_deadline_ && !ack_overdue_) {
    ack_deadline_ = now + retry_wait(connection_.retry, 0);
  }
  if (board_.received_count() != received_before) {
    prober_.handle_progress(now, board_.first_hole() < board_.next(), rtt_.patience());
  }
}

void Requestor::handle_ack(Psn psn, const wire::Aeth& aeth) {
  const Index index = index_of(psn);
  // A NAK may name cack_psn (Table 7-6), which is one before the request that it ends.
  if (!is_open(index) && (is_positive(aeth.syndrome) || !is_open(index + 1))) {
    return;  // A ghost (Table 6-11).
  }
  if (is_positive(aeth.syndrome)) {
    board_.handle_received_before(index + 1);
    queue_.complete_before(index + 1);
  } else if (const std::optional<Status> status = status_of(aeth.syndrome)) {
    // Some responders NAK a packet that overtook others, so the PSN alone does not vouch for those.
    queue_.complete_before(index, aeth.msn);
    fail(*status);
  }
}

void Requestor::handle_sack(Instant now, bool rtx, const wire::Sack& sack) {
  const Index cack = index_of(sack.cack_psn);
  if (cack >= board_.next()) {
    return;
  }
  const Trigger trigger =
      sack.pr ? identify_probe(sack) : identify(cack + sack.ack_psn_offset, rtx, sack.entropy);
  note_arrivals(cack, sack);
  follow_mpr(cack, sack.mpr);
  prober_.handle_feedback();

  const bool marked = sack.m == wire::PathMark::skip_once;
  context_.counters.marked_sacks += marked ? 1U : 0U;
  if (trigger.ev && marked) {
    skip(now, *trigger.ev);
  } else if (trigger.ev && sack.m == wire::PathMark::always_skip) {
    prober_.handle_loss(now, *trigger.ev, now, rtt_.patience());
  }

  const std::optional<Duration> rtt = rtt_.sample(now, sack.tx_timestamp, trigger.sent);
  const std::uint64_t newly_received = flight_.handle_report(sack.rcvd_bytes, board_.totals());
  congestion_->handle_ack({now, newly_received, in_flight(), rtt, marked, sack.rcv_cwnd_pen, sack.r_c});

  if (trigger.sent) {
    const LossDetector::Evidence evidence{*trigger.sent, cack + 1 + sack.ooo_count, rtt_.patience()};
    while (const std::optional<Index> lost = detector_.poll_lost(board_, evidence)) {
      // An inference can be wrong, so it never ends the QP.
      if (may_retry(connection_.retry, board_.find(*lost)->retries)) {
        ++context_.counters.inferred_losses;
        declare_lost(now, *lost, Cause::inference);
      }
    }
    rtt_.add(now - *trigger.sent);
  }
}

void Requestor::skip(Instant now, EvId ev) {
  if (context_.settings().strict_evs) {
    context_.evs->skip_until(ev, now + ack_timeout(connection_.retry.timeout) / 8);
  } else {
    context_.evs->handle_congestion(ev);
  }
}

void Requestor::note_arrivals(Index cack, const wire::Sack& sack) {
  board_.handle_received_before(cack + 1);
  if (!sack.pr) {
    board_.handle_received(cack + sack.ack_psn_offset);
  }
  const Reading order = context_.settings().readings[OpenPoint::bitmap_order];
  std::uint64_t rest = sack.sack_bitmap;
  for (std::int32_t i = 0; rest != 0; ++i) {
    if (const std::uint64_t bit = wire::bitmap_bit(i, order); (rest & bit) != 0) {
      board_.handle_received(cack + sack.sack_offset + i);
      rest ^= bit;
    }
  }
}

/// 7.5.4.
void Requestor::follow_mpr(Index cack, std::uint8_t mpr) {
  if (connection_.dynamic_mpr && mpr == 0) {
    ++context_.counters.zero_mprs;
  } else if (connection_.dynamic_mpr && cack > sacked_cack_) {
    mpr_ = mpr;
  }
  sacked_cack_ = std::max(sacked_cack_, cack);
}

void Requestor::handle_nack(Instant now, bool rtx, const wire::Neth& nack) {
  const Index index = index_of(nack.nack_psn);
  if (nack.nack_reason == wire::NackReason::unexpected_event && is_open(index)) {
    fail(Status::remote_operation_error);
    return;
  }
  context_.counters.trim_nacks += is_trim(nack.nack_reason) ? 1U : 0U;
  const Scoreboard::Entry* entry = board_.find(index);
  // A NACK without rtx for a packet that was sent again is about the first copy: old news.
  if (!is_retriable(nack.nack_reason) || entry == nullptr || entry->fate != Scoreboard::Fate::in_flight ||
      (!rtx && entry->retries > 0)) {
    return;
  }
  const std::uint32_t size = entry->size;
  const Trigger trigger = identify(index, rtx, nack.entropy);
  declare_lost(now, index, Cause::nack);
  prober_.handle_feedback();
  // Every path has the same last hop, so a trim there says nothing about this one.
  if (trigger.ev && nack.nack_reason == wire::NackReason::trimmed) {
    skip(now, *trigger.ev);
  }
  congestion_->handle_nack(
      {now, size, in_flight(), rtt_.sample(now, nack.tx_timestamp, trigger.sent), is_trim(nack.nack_reason)});
}

/// The path comes from the scoreboard where it can, because that also knows the plane (9.3.2).
Requestor::Trigger Requestor::identify(Index index, bool rtx, std::uint32_t entropy) const {
  const Settings& settings = context_.settings();
  const auto reflected = [&](wire::Entropy sent) {
    sent.flow_label = settings.address.is_v4() ? 0 : sent.flow_label;
    return reflect(sent, context_.entropy_halves()) == entropy;
  };
  const Scoreboard::Entry* entry = board_.find(index);
  if (entry != nullptr && entry->retries == (rtx ? 1 : 0)) {
    return {entry->ev, entry->sent};
  }
  if (entry != nullptr && reflected(context_.evs->path(entry->ev).entropy)) {
    return {entry->ev};
  }
  return {context_.evs->find(reflected)};
}

Requestor::Trigger Requestor::identify_probe(const wire::Sack& sack) {
  const std::optional<Prober::Sent> probe = prober_.handle_answer(sack);
  return probe ? Trigger{probe->ev, probe->time} : Trigger{};
}

Index Requestor::index_of(Psn psn) const {
  return board_.next() + (psn - (connection_.sq_psn + board_.next()));
}

bool Requestor::is_open(Index index) const {
  return index >= queue_.oldest_start().value_or(board_.next()) && index < board_.next();
}

}  // namespace mrc::endpoint
