#include "reference/wire/text.hpp"

#include <fmt/format.h>

namespace mrc::wire {
namespace {

std::string details(const Write& write) {
  return fmt::format(
      "msn={} va={:#x} len={} dmalen={}{}", raw(write.meth.msn), write.reth.va, write.payload.size(),
      write.reth.dmalen,
      write.immdt ? fmt::format(" imm={:#x} rqmsn={}", write.immdt->value, raw(write.meth.rqmsn)) : "");
}

std::string details(const Trimmed& /*trimmed*/) {
  return "TRIMMED";
}

std::string details(const Opaque& opaque) {
  return fmt::format("body={} bytes", opaque.bytes.size());
}

std::string details(const Aeth& aeth) {
  return fmt::format("{} msn={}", to_string(aeth.syndrome), aeth.msn);
}

std::string details(const Sack& sack) {
  return fmt::format("cack_psn={} {} bitmap={:#x} at {:+} ooo={}{}", raw(sack.cack_psn),
                     sack.pr ? fmt::format("probe_id={}", sack.probe_id())
                             : fmt::format("ack_psn_offset={:+}", sack.ack_psn_offset),
                     sack.sack_bitmap, sack.sack_offset, sack.ooo_count,
                     sack.m == PathMark::none ? "" : fmt::format(" m={}", raw(sack.m)));
}

std::string details(const Neth& neth) {
  return fmt::format("{} nack_psn={}", to_string(neth.nack_reason), raw(neth.nack_psn));
}

std::string details(const Peth& peth) {
  return fmt::format("probe_id={}", peth.probe_id);
}

std::string details(const Erth& request) {
  return fmt::format(
      "op={}{}", raw(request.op),
      request.op == EndpointOp::port_status ? fmt::format(" mask={:#x}", request.port_status_mask) : "");
}

std::string details(const Eeth& response) {
  return fmt::format("op={}", raw(response.op));
}

}  // namespace

std::string to_string(Opcode opcode) {
  switch (opcode) {
    case Opcode::write_first:
      return "Write First";
    case Opcode::write_middle:
      return "Write Middle";
    case Opcode::write_last:
      return "Write Last";
    case Opcode::write_last_imm:
      return "Write Last with Immediate";
    case Opcode::write_only:
      return "Write Only";
    case Opcode::write_only_imm:
      return "Write Only with Immediate";
    case Opcode::ack:
      return "Acknowledge";
    case Opcode::endpoint_request:
      return "Endpoint Request";
    case Opcode::endpoint_response:
      return "Endpoint Response";
    case Opcode::sack:
      return "SACK";
    case Opcode::nack:
      return "NACK";
    case Opcode::probe:
      return "Probe";
  }
  return fmt::format("opcode {:#04x}", raw(opcode));
}

std::string to_string(Syndrome syndrome) {
  switch (syndrome) {
    case Syndrome::ack:
      return "ACK";
    case Syndrome::sequence_error:
      return "NAK PSN sequence error";
    case Syndrome::invalid_request:
      return "NAK invalid request";
    case Syndrome::remote_access:
      return "NAK remote access error";
    case Syndrome::remote_operational:
      return "NAK remote operational error";
  }
  const std::string_view negative = is_rnr_nak(syndrome) ? "RNR NAK" : "NAK";
  return fmt::format("{} with syndrome {:#04x}", is_positive(syndrome) ? "ACK" : negative, raw(syndrome));
}

std::string to_string(NackReason reason) {
  switch (reason) {
    case NackReason::trimmed:
      return "TRIMMED";
    case NackReason::trimmed_lasthop:
      return "TRIMMED_LASTHOP";
    case NackReason::no_bitmap:
      return "NO_BITMAP";
    case NackReason::no_packet_buffer:
      return "NO_PKT_BUFFER";
    case NackReason::no_resource:
      return "NO_RESOURCE";
    case NackReason::psn_out_of_window:
      return "PSN_OOR_WINDOW";
    case NackReason::unexpected_event:
      return "UNEXP_EVENT";
  }
  return fmt::format("reason {:#04x}", raw(reason));
}

std::string to_string(Qpn qpn) {
  return fmt::format("{:#08x}", raw(qpn));
}

std::string summarise(const Packet& packet) {
  const Bth& bth = packet.bth;
  return fmt::format("{} qp={} psn={} {}{}{}{}", to_string(bth.opcode), to_string(bth.dqp), raw(bth.psn),
                     std::visit([](const auto& body) { return details(body); }, packet.body),
                     bth.a ? " AR" : "", bth.rtx ? " RTX" : "", packet.ip.ecn == Ecn::ce ? " CE" : "");
}

std::string summarise(const Parsed& parsed) {
  return summarise(parsed.packet) + (parsed.icrc() == IcrcStatus::invalid ? " BAD-ICRC" : "");
}

}  // namespace mrc::wire
