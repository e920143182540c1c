#include "reference/wire/packet.hpp"

namespace mrc::wire {
namespace {

template <class Header>
std::size_t size_if(const std::optional<Header>& header) {
  return header ? Header::size : 0;
}

std::optional<std::uint16_t> carried(const auto& header) {
  return header.ftype == ftype_timestamp ? std::optional(header.tx_timestamp) : std::nullopt;
}

}  // namespace

std::size_t datagram_size(const Packet& packet) {
  const auto after_bth = Overloaded{
      [&](const Write& w) {
        return Meth::size + size_if(w.tseth) + Reth::size + size_if(w.immdt) + w.payload.size() +
               packet.bth.pad + icrc_size;
      },
      [](const Trimmed& t) { return size_if(t.meth) + size_if(t.tseth) + size_if(t.reth) + t.rest.size(); },
      [](const Opaque& opaque) { return opaque.bytes.size() + icrc_size; },
      [](const Eeth& eeth) { return (eeth.is_short ? Eeth::short_size : Eeth::size) + icrc_size; },
      []<class Header>(const Header& /*header*/) { return Header::size + icrc_size; },
  };
  return udp_header_size + Bth::size + std::visit(after_bth, packet.body);
}

std::uint16_t udp_length(const Packet& packet) {
  return packet.udp.stated_length.value_or(static_cast<std::uint16_t>(datagram_size(packet)));
}

std::optional<std::uint16_t> request_timestamp(const Packet& packet) {
  return std::visit(
      [](const auto& body) -> std::optional<std::uint16_t> {
        if constexpr (requires { body.tseth; }) {
          return body.tseth ? carried(*body.tseth) : std::nullopt;
        } else if constexpr (requires { body.ftype; }) {
          return carried(body);
        } else {
          return std::nullopt;
        }
      },
      packet.body);
}

}  // namespace mrc::wire
