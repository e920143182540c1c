#include "harness/io/frames/layout.hpp"

#include "reference/wire/ip.hpp"

namespace mrc::frames {

std::size_t Layout::udp_length() const {
  return wire::udp::Length::load(&link.frame[at.bth - wire::udp_header_size]);
}

std::optional<capture::Kind> find_layers(const capture::Record& record, Layout& layout,
                                         wire::Envelope& envelope, Buffer& room) {
  capture::Unwrapped& link = layout.link;
  unwrap(record, link);
  layout.stripped = {};
  layout.interface = record.interface;
  if (link.other) {
    return link.other;
  }
  std::optional<wire::ParseError> failure = parse_network(link.frame, link.network, envelope, layout.at);
  if (const auto stripped = failure ? strip_extensions(link, room) : std::nullopt) {
    layout.stripped = *stripped;
    failure = parse_network(link.frame, link.network, envelope, layout.at);
  }
  if (!failure) {
    return std::nullopt;
  }
  return failure->problem == wire::Problem::short_frame
             ? capture::cut_in_headers
             : capture::kind_of_ip(link.frame.subspan(link.network));
}

std::size_t write_headers_size(const wire::Bth& bth) {
  return wire::write_datagram_size(0, bth.ts) - wire::udp_header_size - wire::icrc_size +
         (has_immediate(bth.opcode) ? wire::ImmDt::size : 0);
}

bool lengths_fit(const wire::Packet& packet) {
  const auto* write = packet.as<wire::Write>();
  return write == nullptr || lengths_fit(packet.bth.opcode, write->payload.size(), write->reth.dmalen);
}

}  // namespace mrc::frames
