#include "reference/endpoint/requestor.hpp"

#include <utility>

#include "reference/endpoint/retry.hpp"

namespace mrc::endpoint {
namespace {

using wire::Packet;

std::uint16_t timestamp(Instant now) {
  return static_cast<std::uint16_t>(now.time_since_epoch() / wire::timestamp_unit);
}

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

Requestor::Requestor(Context& context, const Connection& connection, MacAddress next_hop, Seed seed)
    : context_(context),
      connection_(connection),
      next_hop_(next_hop),
      queue_(context, connection),
      evs_(context.settings.ev_count, seed) {}

void Requestor::handle_response(Instant now, const Packet& response) {
  const std::optional<Index> oldest_before = queue_.oldest_end();
  if (const auto* aeth = response.as<wire::Aeth>()) {
    handle_ack(response.bth.psn, *aeth);
  } else if (const auto* sack = response.as<wire::Sack>()) {
    handle_sack(*sack);
  } else if (const auto* nack = response.as<wire::Neth>()) {
    handle_nack(response.bth, *nack);
  }

  const std::optional<Index> oldest = queue_.oldest_end();
  if (oldest != oldest_before) {
    ack_alarm_ = {};
    ack_retries_ = 0;
  }
  if (oldest && *oldest < board_.first_hole() && !ack_alarm_.deadline && !ack_alarm_.due) {
    ack_alarm_.deadline = now + retry_wait(connection_.retry, 0);
  }
  restart_probe_timer(now);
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

void Requestor::handle_sack(const wire::Sack& sack) {
  const Index cack = index_of(sack.cack_psn);
  if (cack >= board_.next()) {
    return;
  }
  board_.handle_received_before(cack + 1);
  if (!sack.pr) {
    board_.handle_received(cack + sack.ack_psn_offset);
  }
  const Reading order = context_.settings.readings[OpenPoint::bitmap_order];
  for (std::int32_t i = 0; i < wire::bitmap_bits; ++i) {
    if ((sack.sack_bitmap & wire::bitmap_bit(i, order)) != 0) {
      board_.handle_received(cack + sack.sack_offset + i);
    }
  }
}

void Requestor::handle_nack(const wire::Bth& bth, const wire::Neth& nack) {
  const Index index = index_of(nack.nack_psn);
  if (nack.nack_reason == wire::NackReason::unexpected_event && is_open(index)) {
    fail(Status::remote_operation_error);
    return;
  }
  const Scoreboard::Entry* entry = board_.find(index);
  // A NACK without rtx for a packet that was sent again is about the first copy: old news.
  if (is_retriable(nack.nack_reason) && entry != nullptr && entry->fate == Scoreboard::Fate::in_flight &&
      (bth.rtx || entry->retries == 0)) {
    declare_lost(index, /*nacked=*/true);
  }
}

void Requestor::handle_timeout(Instant now) {
  for (auto timer = board_.next_timer(); timer && timer->deadline <= now && !context_.failed;
       timer = board_.next_timer()) {
    declare_lost(timer->index, /*nacked=*/false);
  }
  for (Alarm* alarm : {&ack_alarm_, &probe_alarm_}) {
    if (alarm->deadline && *alarm->deadline <= now) {
      *alarm = {.due = true};
    }
  }
  if (ack_alarm_.due && !may_retry(connection_.retry, ack_retries_)) {
    fail(Status::retry_exceeded);
  }
}

void Requestor::declare_lost(Index index, bool nacked) {
  if (may_retry(connection_.retry, board_.find(index)->retries)) {
    board_.handle_lost(index, nacked);
  } else {
    fail(Status::retry_exceeded);
  }
}

void Requestor::fail(Status status) {
  queue_.fail(status);
  context_.failed = true;
}

std::optional<Instant> Requestor::poll_timeout() const {
  const auto timer = board_.next_timer();
  return earliest(timer ? std::optional(timer->deadline) : std::nullopt,
                  earliest(ack_alarm_.deadline, probe_alarm_.deadline));
}

std::optional<Outgoing> Requestor::poll_transmit(Instant now) {
  constexpr Plane plane{0};
  if (std::exchange(probe_alarm_.due, false)) {
    return Outgoing{plane, make_probe(now)};
  }
  if (ack_alarm_.due) {
    ack_alarm_ = {.deadline = now + retry_wait(connection_.retry, ++ack_retries_)};
    return Outgoing{plane, make_write(now, *queue_.oldest_end(), /*again=*/true, evs_.next())};
  }
  const std::optional<Index> lost = board_.oldest_lost();
  if (!window_open() || (!lost && !(in_psn_range(board_.next()) && queue_.can_send(board_.next())))) {
    return std::nullopt;
  }
  return Outgoing{plane, send_data(now, lost.value_or(board_.next()))};
}

Packet Requestor::send_data(Instant now, Index index) {
  const Scoreboard::Entry* earlier = board_.find(index);
  const bool again = earlier != nullptr;
  // A retransmission takes another path, and after a NACK its timer is not doubled (7.4.4).
  const wire::Entropy entropy = evs_.next(again ? std::optional(earlier->entropy) : std::nullopt);
  const Duration wait = retry_wait(connection_.retry, again && !earlier->nacked ? earlier->retries + 1 : 0);

  Packet packet = make_write(now, index, again, entropy);
  board_.handle_sent(index, nominal_size(packet), entropy, now + wait);
  // The last packet before any pause asks for an acknowledgement (7.5.2).
  packet.bth.a = packet.bth.a || !window_open() || !in_psn_range(index + 1);
  restart_probe_timer(now);
  return packet;
}

Index Requestor::index_of(Psn psn) const {
  return board_.next() + (psn - (connection_.sq_psn + board_.next()));
}

bool Requestor::is_open(Index index) const {
  return index >= queue_.oldest_start().value_or(board_.next()) && index < board_.next();
}

/// 7.4.4, and open point A17.
bool Requestor::in_psn_range(Index index) const {
  const Index extra = context_.settings.readings.has(Reading::one_more) ? 1 : 0;
  return index < board_.first_hole() + Index{connection_.mpr} * wire::mpr_unit + extra;
}

void Requestor::restart_probe_timer(Instant now) {
  probe_alarm_ = {};
  if (context_.settings.probes && board_.bytes_in_flight() > 0) {
    probe_alarm_.deadline = now + retry_wait(connection_.retry, 0) / 2;
  }
}

Packet Requestor::make_packet(wire::Entropy entropy) const {
  const Settings& settings = context_.settings;
  Packet packet;
  packet.ethernet = {.dst = next_hop_, .src = settings.macs.front(), .vlan = settings.vlan};
  // Without trim NACKs a trim would only be a silent loss (7.5.3).
  packet.ip = {
      .src = settings.address,
      .dst = connection_.peer_address,
      .dscp = connection_.peer_trim_nack ? settings.codepoints.trimmable : settings.codepoints.no_trim,
      .ecn = wire::Ecn::ect0};
  packet.udp.dport = settings.udp_port;
  set_entropy(packet, entropy);
  packet.bth.dqp = connection_.peer_qpn;
  return packet;
}

Packet Requestor::make_write(Instant now, Index index, bool again, wire::Entropy entropy) const {
  const Settings& settings = context_.settings;
  Packet packet = make_packet(entropy);
  queue_.fill(packet, index, settings.timestamps ? std::optional(wire::Tseth{timestamp(now)}) : std::nullopt);
  packet.bth.p_key = settings.p_key;
  packet.bth.psn = connection_.sq_psn + index;
  packet.bth.rtx = again;
  packet.bth.a = again || ends_message(packet.bth.opcode);
  if (again && connection_.peer_trim_nack) {
    packet.ip.dscp = settings.codepoints.trimmable_retx;
  }
  return packet;
}

Packet Requestor::make_probe(Instant now) {
  const Settings& settings = context_.settings;
  Packet packet = make_packet(evs_.next());
  packet.bth.opcode = wire::Opcode::probe;
  packet.bth.p_key = settings.control_p_key;
  packet.body = wire::Peth{.probe_id = next_probe_id_++,
                           .spdcid = wire::pdcid(context_.qpn),
                           .dpdcid = wire::pdcid(connection_.peer_qpn),
                           .tx_timestamp = settings.timestamps ? timestamp(now) : std::uint16_t{0},
                           .ftype = settings.timestamps ? wire::ftype_timestamp : std::uint8_t{0}};
  return packet;
}

}  // namespace mrc::endpoint
