#include <fmt/format.h>

#include <map>

#include "reference/uet/packet.hpp"

namespace mrc::uet {
namespace {

template <class Code>
std::string called(Code code, const std::map<Code, std::string>& names) {
  return names.contains(code) ? names.at(code) : fmt::format("{:#04x}", raw(code));
}

std::string body_of(const Packet& packet, std::uint32_t psn) {
  const Pds& pds = packet.pds;
  switch (pds.type) {
    case Type::rud_request: {
      const std::optional<Request>& ses = packet.request;
      return fmt::format("{} psn={} clear={:+}{}", ses && ses->opcode == Request::write ? "Write" : "Request",
                         psn, pds.offset,
                         ses && !packet.is_cut ? fmt::format(" msg={} offset={} len={}", ses->message,
                                                             ses->message_offset, packet.payload.size())
                                               : "");
    }
    case Type::nack:
      return fmt::format("NACK {} psn={}",
                         called(pds.code, {{NackCode::trimmed, "TRIMMED"},
                                           {NackCode::trimmed_last_hop, "TRIMMED_LASTHOP"},
                                           {NackCode::beyond_window, "PSN_OOR_WINDOW"},
                                           {NackCode::unknown_pdc, "UNKNOWN_DPDCID"}}),
                         psn);
    case Type::control:
      return fmt::format(
          "Control {} psn={}",
          called(Control{pds.next},
                 {{Control::clear, "clear"}, {Control::close, "close"}, {Control::probe, "probe"}}),
          psn);
    default:
      return fmt::format(
          "{} cack_psn={} {}{}{}", pds.type == Type::ack ? "ACK" : "ACK_CC", psn,
          pds.is_probe ? fmt::format("probe={}", pds.offset) : fmt::format("ack_psn_offset={:+}", pds.offset),
          packet.state ? fmt::format(" bitmap={:#x} at {:+} ooo={}", packet.state->bitmap,
                                     packet.state->sack_offset, packet.state->ooo_count)
                       : "",
          packet.response && packet.response->return_code != Response::ok
              ? fmt::format(" return_code={}", packet.response->return_code)
              : "");
  }
}

}  // namespace

std::string summarise(const Packet& packet) {
  const Pds& pds = packet.pds;
  std::string text = body_of(packet, raw(pds.psn));
  for (const auto& [set, flag] : {std::pair{pds.syn, " SYN"},
                                  {pds.ar, " AR"},
                                  {pds.retx, " RETX"},
                                  {pds.marked, " M"},
                                  {is_marked(packet), " CE"},
                                  {packet.is_cut, " (cut)"},
                                  {!packet.is_cut && !packet.crc_valid, " BAD-CRC"}}) {
    text += set ? flag : "";
  }
  return text;
}

}  // namespace mrc::uet
