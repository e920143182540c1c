#include "conformance/tester/encapsulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/wire/feedback.hpp"
#include "reference/wire/ip.hpp"
#include "reference/wire/usid.hpp"

#include "conformance/monitor/host/requestor_model.hpp"

namespace mrc::tester {
namespace {

constexpr std::size_t address_size = wire::Srh::segment_size;

void put(Ev& ev, std::size_t offset, Bytes bytes) {
  std::ranges::copy(bytes, MutableBytes(ev.value).subspan(offset).begin());
}

Ev plain_ev(EvFormat format, wire::Entropy entropy) {
  Ev ev;
  const std::uint32_t both = reflect(entropy, Reading::label_high);
  wire::Octets<0, 3>::store(ev.value.data(), format == EvFormat::structured ? both : both << 16U);
  return ev;
}

/// With an SRH the path is longer than one container, and its last hop is in the second.
Ev srv6_ev(EvFormat format, wire::Usid first_hop, wire::Usid last_hop) {
  using wire::Usid;
  const wire::UsidBlock block;
  Ev ev;
  if (format == EvFormat::srv6) {
    put(ev, 0, block.container({first_hop, last_hop}).octets());
  } else {
    put(ev, 0, block.container({first_hop, Usid{2}, Usid{3}, Usid{4}, Usid{5}, Usid{6}}).octets());
    put(ev, address_size, block.container({Usid{7}, last_hop}).octets());
  }
  return ev;
}

}  // namespace

void encapsulate(wire::Envelope& envelope, Encapsulation encapsulation, const IpAddress& sid,
                 const std::optional<IpAddress>& source) {
  envelope.outer.reset();
  if (encapsulation != Encapsulation::ip) {
    envelope.outer = {.ip = envelope.ip};
    envelope.outer->ip.src = source.value_or(wire::outer_source_of(envelope.ip.src));
    envelope.outer->ip.dst = sid;
  }
  if (encapsulation == Encapsulation::srv6_srh) {
    envelope.outer->srh = {.segments = sid.octets()};
  }
}

std::size_t longest_packet(std::uint32_t pmtu, const IpAddress& host, Encapsulation encapsulation) {
  return wire::write_datagram_size(pmtu, /*tseth=*/true) + wire::ImmDt::size +
         (host.is_v4() ? wire::ipv4::size : wire::ipv6::size) +
         (encapsulation != Encapsulation::ip ? wire::ipv6::size : 0) +
         (encapsulation == Encapsulation::srv6_srh ? wire::Srh::fixed_size + address_size : 0);
}

std::uint16_t random_source_port(Random& random) {
  return static_cast<std::uint16_t>(wire::first_dynamic_port +
                                    random.below(0x10000 - wire::first_dynamic_port));
}

EvProfile listed_evs(EvFormat format, std::size_t planes, Random& random) {
  const auto high = static_cast<std::uint16_t>(0x100 + random.below(0xB000));
  const std::uint32_t first_low = wire::first_dynamic_port + profile_size * random.below(0x3FF);
  EvProfile profile{.mode = EvMode::listed, .format = format, .count = profile_size};
  for (std::uint32_t i = 0; i < profile_size; ++i) {
    const auto low = static_cast<std::uint16_t>(first_low + i);
    Ev ev =
        is_srv6(format) ? srv6_ev(format, wire::Usid{high}, wire::Usid{low}) : plain_ev(format, {high, low});
    ev.plane = static_cast<Plane>(i % planes);
    profile.evs.push_back(ev);
  }
  return profile;
}

EvProfile generating(EvFormat format) {
  const auto fixed = static_cast<std::uint16_t>(width_in_bits(format) - 10);
  return {.mode = EvMode::generated,
          .format = format,
          .fields = {{.width = fixed, .initial = 0x39U << (fixed - 6U) | 1U},
                     {.width = 6, .mask = 0x3F, .min = 9, .max = 20},
                     {.width = 4, .mask = 0xF, .min = 2, .max = 9}}};
}

Ev ev_of(const Record& record, EvFormat format) {
  Ev ev = monitor::ev_of(record.packet(), format);
  ev.plane = record.plane;
  return ev;
}

std::string to_string(const Ev& ev, EvFormat format) {
  const Bytes value = ev.value;
  if (!is_srv6(format)) {
    return fmt::format("0x{:02x}", fmt::join(value.first(width_in_bits(format) / 8), ""));
  }
  const std::string address = to_string(IpAddress(value.first(address_size)));
  return format == EvFormat::srv6 ? address
                                  : address + " then " + to_string(IpAddress(value.last(address_size)));
}

}  // namespace mrc::tester
