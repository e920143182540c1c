#include "conformance/tester/reception.hpp"

namespace mrc::tester {
namespace {

/// 7.5.5.8.
std::uint16_t echoed_timestamp(const Record& request, Instant now, bool reports_service_time) {
  const bool served = reports_service_time && !has_private_timestamp(request.packet());
  return static_cast<std::uint16_t>(request_timestamp(request.packet()).value_or(0) +
                                    (served ? (now - request.time) / wire::timestamp_unit : 0));
}

}  // namespace

bool Reception::take_in(const wire::Packet& write) {
  const std::int64_t position = position_of(write.bth.psn);
  if (has(position)) {
    return true;
  }
  beyond_[position] = {write.bth.a, ends_message(write.bth.opcode)};
  bytes_ += nominal_size(write);
  bool ack_due = false;
  for (; !beyond_.empty() && beyond_.begin()->first == in_order_; ++in_order_) {
    const Arrived next = beyond_.extract(beyond_.begin()).mapped();
    ack_due = ack_due || next.asks_for_ack || next.ends_message;
    messages_ += next.ends_message ? 1 : 0;
  }
  return ack_due;
}

wire::Packet Reception::make_reply(wire::Opcode opcode, Psn psn, Plane plane) const {
  wire::Packet reply = bench_.packet(opcode, bench_.profile().codepoints.control, device_qpn_, plane);
  reply.bth.psn = psn;
  return reply;
}

wire::Packet Reception::make_sack(const Record& request, Plane plane,
                                  std::optional<std::int64_t> base) const {
  const wire::Packet& cause = request.packet();
  const auto* probe = cause.as<wire::Peth>();
  const std::int64_t cack = in_order_ - 1;
  const std::int64_t highest = beyond_.empty() ? cack : beyond_.rbegin()->first;
  const std::int64_t start =
      std::max(cack, std::min(base.value_or(highest), highest - (wire::bitmap_bits - 1)));
  // A duplicate can be too old for 16 bits.
  const std::int32_t offset = std::max<std::int32_t>(cause.bth.psn - psn(cack), INT16_MIN);

  wire::Sack sack{.m = is_marked(cause) ? wire::PathMark::skip_once : wire::PathMark::none,
                  .pr = probe != nullptr,
                  .ack_psn_offset = static_cast<std::int16_t>(probe != nullptr ? probe->probe_id : offset),
                  .entropy = bench_.reflection(cause, connection_),
                  .cack_psn = psn(cack),
                  .mpr = connection_.dynamic_mpr ? connection_.mpr : std::uint8_t{0},
                  .sack_offset = static_cast<std::int16_t>(start - cack),
                  .tx_timestamp = echoed_timestamp(request, bench_.now(), connection_.peer_service_time),
                  .ooo_count = static_cast<std::uint16_t>(beyond_.size()),
                  .rcvd_bytes = wire::rcvd_bytes_field(bytes_)};
  const Reading order = bench_.reading_of(OpenPoint::bitmap_order);
  sack.sack_bitmap = start == cack && cack >= 0 ? wire::bitmap_bit(0, order) : 0;
  for (auto at = beyond_.lower_bound(start); at != beyond_.end() && at->first < start + wire::bitmap_bits;
       ++at) {
    sack.sack_bitmap |= wire::bitmap_bit(static_cast<std::int32_t>(at->first - start), order);
  }
  set_pdcids(sack, device_qpn_, connection_.peer_qpn, bench_.reading_of(OpenPoint::pdcid_order));

  wire::Packet reply = make_reply(wire::Opcode::sack, probe != nullptr ? Psn() : sack.cack_psn, plane);
  reply.bth.rtx = cause.bth.rtx;
  reply.body = sack;
  return reply;
}

wire::Packet Reception::make_nack(const Record& write, wire::NackReason reason, Plane plane) const {
  const wire::Packet& cause = write.packet();
  wire::Neth nack{.nack_reason = reason,
                  .entropy = bench_.reflection(cause, connection_),
                  .nack_psn = cause.bth.psn,
                  .tx_timestamp = echoed_timestamp(write, bench_.now(), connection_.peer_service_time)};
  set_pdcids(nack, device_qpn_, connection_.peer_qpn, bench_.reading_of(OpenPoint::pdcid_order));

  wire::Packet reply = make_reply(wire::Opcode::nack, cause.bth.psn, plane);
  reply.bth.rtx = cause.bth.rtx;
  reply.body = nack;
  if (is_trim(reason)) {
    reply.udp.stated_length = udp_length(cause);
  }
  return reply;
}

wire::Packet Reception::make_ack(Psn acknowledged, wire::Aeth aeth, Plane plane) const {
  wire::Packet reply = make_reply(wire::Opcode::ack, acknowledged, plane);
  reply.body = aeth;
  return reply;
}

wire::Packet make_response(Bench& bench, const Record& request, Plane plane, bool reports_service_time) {
  wire::Packet reply = bench.packet(wire::Opcode::endpoint_response, bench.profile().codepoints.control,
                                    wire::endpoint_qpn, plane);
  reply.bth.psn = Psn(raw(request.bth().psn) & 0xFFFFU);
  reply.body = wire::Eeth{.is_short = bench.reading_of(OpenPoint::eeth_size) == Reading::eeth_32,
                          .op = request.as<wire::Erth>()->op,
                          .tx_timestamp = echoed_timestamp(request, bench.now(), reports_service_time)};
  return reply;
}

}  // namespace mrc::tester
