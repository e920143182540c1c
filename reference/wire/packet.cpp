#include "reference/wire/packet.hpp"

namespace mrc::wire {
namespace {

template <class Header>
std::size_t size_if(const std::optional<Header>& header) {
  return header ? Header::size : 0;
}

struct Stamp {
  std::uint16_t value;
  bool tsr;
};

std::optional<Stamp> carried(const auto& header) {
  return header.ftype == ftype_timestamp ? std::optional(Stamp{header.tx_timestamp, header.tsr})
                                         : std::nullopt;
}

std::optional<Stamp> stamp_of(const Packet& packet) {
  return std::visit(
      [](const auto& body) -> std::optional<Stamp> {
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
  const std::optional<Stamp> stamp = stamp_of(packet);
  return stamp ? std::optional(stamp->value) : std::nullopt;
}

bool has_private_timestamp(const Packet& packet) {
  const std::optional<Stamp> stamp = stamp_of(packet);
  return stamp && stamp->tsr;
}

}  // namespace mrc::wire
