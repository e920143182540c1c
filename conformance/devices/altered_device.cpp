#include "conformance/devices/altered_device.hpp"

#include <cstring>

#include "reference/wire/encode.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::devices {
namespace {

bool passes_header_checks(const wire::Parsed& parsed, std::uint16_t p_key) {
  const wire::Bth& bth = parsed.packet.bth;
  return parsed.icrc() != wire::IcrcStatus::invalid && bth.tver == 0 &&
         (!is_write(bth.opcode) || ((bth.p_key ^ p_key) & 0x7FFF) == 0);
}

Alteration with_own_state(const Alteration& pristine, tester::TimeScale scale) {
  Alteration own = pristine;
  for (const auto& make : pristine.makers) {
    own = own + make(scale);
  }
  return own;
}

/// 0 if the call names no QP.
Qpn qpn_of(const tester::Call& call) {
  return std::visit(
      [](const auto& request) {
        if constexpr (requires { request.qpn; }) {
          return request.qpn;
        } else {
          return Qpn{};
        }
      },
      call);
}

void note_incoming(QpFacts& qp, const wire::Packet& packet) {
  const std::int32_t position = packet.bth.psn - qp.connection.rq_psn;
  if (const auto* write = packet.as<wire::Write>();
      write != nullptr && position >= 0 && position < qp.expected + qp.range()) {
    qp.arrived.try_emplace(
        position, QpFacts::Arrived{write->payload.size(),
                                   write->immdt ? std::optional(write->immdt->value) : std::nullopt});
    while (qp.arrived.contains(qp.expected)) {
      ++qp.expected;
    }
  } else if (packet.as<wire::Trimmed>() != nullptr) {
    qp.trimmed.insert(position);
  } else if (packet.as<wire::Neth>() != nullptr) {
    ++qp.nacks_received;
    qp.nacked.insert(packet.bth.psn - qp.connection.sq_psn);
  }
}

void note_outgoing(QpFacts& qp, const wire::Packet& packet, Plane plane, Bytes frame) {
  if (packet.as<wire::Write>() != nullptr) {
    const std::int32_t position = packet.bth.psn - qp.connection.sq_psn;
    qp.sent.try_emplace(qp.sent.end(), position, QpFacts::Sent{plane, {frame.begin(), frame.end()}});
    const std::int32_t oldest = position - 4096 - qp.connection.mpr * wire::mpr_unit;
    while (qp.sent.begin()->first < oldest) {
      qp.sent.erase(qp.sent.begin());
    }
    qp.nacked.erase(position);
  }
}

/// Whether the hooks have plainly left the frame alone, which saves encoding it. A difference in padding only
/// costs that time.
bool is_untouched(const Transit& transit, const wire::Packet& before) {
  static_assert(std::is_trivially_copyable_v<wire::Packet>);
  const auto bytes_of = [](const wire::Packet& packet) { return std::as_bytes(std::span(&packet, 1)); };
  return !transit.repair_icrc && !transit.rewrite &&
         std::memcmp(bytes_of(transit.packet).data(), bytes_of(before).data(), sizeof before) == 0;
}

/// The original bytes, unless a hook changed the packet.
Buffer frame_after(const Transit& transit, const wire::Parsed& before, Bytes original) {
  Buffer frame = encode(transit.packet);
  if (!transit.repair_icrc && frame == encode(before.packet)) {
    frame.assign(original.begin(), original.end());
  } else if (!transit.repair_icrc && before.icrc() == wire::IcrcStatus::invalid) {
    frame.back() ^= 1U;
  }
  if (transit.rewrite) {
    transit.rewrite(frame);
  }
  return frame;
}

}  // namespace

AlteredDevice::AlteredDevice(std::unique_ptr<Device> inner, Alteration alteration,
                             const tester::Profile& profile, Readdress readdress)
    : inner_(std::move(inner)),
      pristine_(std::move(alteration)),
      alteration_(with_own_state(pristine_, profile.timing.scale)),
      readdress_(std::move(readdress)),
      codepoints_(profile.codepoints),
      p_key_(profile.p_key),
      scale_(profile.timing.scale),
      planes_(inner_->call(tester::QueryDevice{}).controller.value().ports) {}

tester::Reply AlteredDevice::execute(const tester::Call& call) {
  if (std::holds_alternative<tester::Reset>(call)) {
    alteration_ = with_own_state(pristine_, scale_);
    qps_.clear();
    by_peer_qpn_.clear();
    incoming_.clear();
    outgoing_.clear();
    ports_up_ = all_planes;
  } else if (const auto* port = std::get_if<tester::SetPort>(&call);
             port != nullptr && raw(port->plane) < max_planes) {
    ports_up_[raw(port->plane)] = port->enabled;
  } else if (const auto* set = std::get_if<tester::SetEv>(&call); set != nullptr && set->denied) {
    qps_[set->qpn].denied.push_back(set->ev);
  } else if (const auto* connect = std::get_if<tester::ConnectQp>(&call)) {
    qps_[connect->qpn] = {connect->qpn, connect->connection};
    by_peer_qpn_[connect->connection.peer_qpn] = connect->qpn;
  }

  tester::Call changed = call;
  for (const auto& hook : alteration_.before_call) {
    hook(changed);
  }
  tester::Reply reply = inner_->execute(changed);

  const auto facts = qps_.find(qpn_of(call));
  for (const auto& hook : alteration_.after_call) {
    hook(facts != qps_.end() ? facts->second : blank_, reply);
  }
  const auto* poll = std::get_if<tester::Poll>(&call);
  if (auto* polled = std::get_if<tester::Polled>(&reply);
      polled != nullptr && poll->watch && !polled->completions.empty()) {
    polled->snapshot = inner_->call(tester::ReadMemory{*poll->watch}).data;
  }
  return reply;
}

QpFacts& AlteredDevice::facts_for(Way way, const wire::Packet& packet) {
  const auto own = by_peer_qpn_.find(packet.bth.dqp);
  const auto found = way == Way::in ? qps_.find(packet.bth.dqp)
                                    : (own != by_peer_qpn_.end() ? qps_.find(own->second) : qps_.end());
  return found != qps_.end() ? found->second : blank_ = {};
}

void AlteredDevice::pass(Way way, Instant now, Plane plane, Bytes frame, const wire::Packet* cause) {
  std::multimap<Instant, Held>& queue = way == Way::in ? incoming_ : outgoing_;
  const auto parsed = wire::parse(frame, codepoints_);
  if (!parsed) {
    return;
  }
  QpFacts& qp = facts_for(way, parsed->packet);
  const auto& hooks = way == Way::in ? alteration_.ingress : alteration_.egress;
  if (hooks.empty()) {
    if (way == Way::out) {
      note_outgoing(qp, parsed->packet, plane, frame);
    }
    queue.emplace_hint(queue.end(), now, Held{plane, {frame.begin(), frame.end()}});
    return;
  }
  const bool is_sound = &qp != &blank_ && passes_header_checks(*parsed, p_key_);
  Transit transit{parsed->packet,
                  qp,
                  cause,
                  *inner_,
                  codepoints_,
                  is_sound,
                  now,
                  scale_,
                  plane,
                  planes_,
                  ports_up_,
                  parsed->is_trimmed() && wire::parse_envelope(frame)->offsets.outer_end > frame.size()};
  for (const auto& hook : hooks) {
    hook(transit);
  }

  if (way == Way::out && transit.plane != plane && readdress_) {
    readdress_(transit.packet, transit.plane);
  }
  if (way == Way::out) {
    note_outgoing(qp, parsed->packet, plane, frame);
  }
  if (!transit.drop) {
    Held held = is_untouched(transit, parsed->packet)
                    ? Held{transit.plane, {frame.begin(), frame.end()}, is_sound}
                    : Held{transit.plane, frame_after(transit, *parsed, frame)};
    if (transit.supersede) {
      held.replaceable = {transit.packet.bth.opcode, transit.packet.bth.dqp};
      std::erase_if(queue, [&](const auto& entry) { return entry.second.replaceable == held.replaceable; });
    }
    queue.emplace_hint(queue.end(), now + transit.delay, std::move(held));
  }
  for (const auto& [packet, delay] : transit.extra) {
    queue.emplace(now + delay, Held{plane, encode(packet)});
  }
  for (const wire::Packet& packet : transit.replies) {
    outgoing_.emplace(now, Held{plane, encode(packet)});
  }
}

void AlteredDevice::handle_frame(Instant now, Plane plane, Bytes frame) {
  collect(now, nullptr);
  pass(Way::in, now, plane, frame, nullptr);
  deliver_due(now);
}

void AlteredDevice::deliver_due(Instant now) {
  while (!incoming_.empty() && incoming_.begin()->first <= now) {
    const Held held = std::move(incoming_.extract(incoming_.begin()).mapped());
    const auto parsed = wire::parse(held.frame, codepoints_);
    if (parsed && (held.is_checked || passes_header_checks(*parsed, p_key_))) {
      note_incoming(facts_for(Way::in, parsed->packet), parsed->packet);
    }
    inner_->handle_frame(now, held.plane, held.frame);
    collect(now, parsed ? &parsed->packet : nullptr);
  }
}

void AlteredDevice::collect(Instant now, const wire::Packet* cause) {
  Buffer frame;
  while (const std::optional<Plane> plane = inner_->poll_transmit(now, frame, all_planes)) {
    pass(Way::out, now, *plane, frame, cause);
  }
}

void AlteredDevice::handle_timeout(Instant now) {
  deliver_due(now);
  if (const std::optional<Instant> deadline = inner_timeout(); deadline && *deadline <= now) {
    inner_->handle_timeout(now);
  }
}

std::optional<Plane> AlteredDevice::poll_transmit(Instant now, Buffer& frame, PlaneSet free) {
  collect(now, nullptr);
  const auto due = outgoing_.upper_bound(now);
  const auto next =
      std::find_if(outgoing_.begin(), due, [&](const auto& each) { return free[raw(each.second.plane)]; });
  refused_at_ = free == all_planes ? Instant::min() : now;
  if (next == due) {
    return std::nullopt;
  }
  Held held = std::move(outgoing_.extract(next).mapped());
  frame = std::move(held.frame);
  return held.plane;
}

std::optional<Instant> AlteredDevice::inner_timeout() const {
  const std::optional<Instant> deadline = inner_->poll_timeout();
  const Duration tick = scale_.of(alteration_.timer_tick);
  if (!deadline || tick == Duration::zero()) {
    return deadline;
  }
  return Instant((deadline->time_since_epoch() + tick - Duration(1)) / tick * tick);
}

std::optional<Instant> AlteredDevice::poll_timeout() const {
  const auto next_out = outgoing_.upper_bound(refused_at_);
  return earliest(
      earliest(inner_timeout(), incoming_.empty() ? std::nullopt : std::optional(incoming_.begin()->first)),
      next_out == outgoing_.end() ? std::nullopt : std::optional(next_out->first));
}

}  // namespace mrc::devices
