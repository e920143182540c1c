#include "harness/tools/run/icmp_quote.hpp"

#include "reference/wire/encode.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::runner {
namespace {

/// The packet inside an ICMP "port unreachable" from `host`.
std::optional<wire::Envelope> quoted_packet(Bytes frame, const IpAddress& host) {
  using namespace wire;
  constexpr std::size_t icmp_header_size = 8;
  const bool is_tagged = frame.size() > ether::size && ether::Type::load(frame.data()) == ether::type_vlan;
  const std::size_t ip = ether::size + (is_tagged ? ether::tag_size : 0);
  const std::size_t icmp = ip + (host.is_v4() ? ipv4::size : ipv6::size);
  if (frame.size() < icmp + icmp_header_size) {
    return std::nullopt;
  }
  // The protocol, and ICMP's type and code.
  const std::array<std::uint64_t, 3> found{
      host.is_v4() ? ipv4::Protocol::load(&frame[ip]) : ipv6::NextHeader::load(&frame[ip]), frame[icmp],
      frame[icmp + 1]};
  const auto wanted =
      host.is_v4() ? std::array<std::uint64_t, 3>{1, 3, 3} : std::array<std::uint64_t, 3>{58, 1, 4};
  const Bytes source = frame.subspan(ip + (host.is_v4() ? ipv4::src : ipv6::src), host.octets().size());
  Envelope quoted;
  Offsets offsets;
  if (found != wanted || !std::ranges::equal(source, host.octets()) ||
      parse_network(frame, icmp + icmp_header_size, quoted, offsets)) {
    return std::nullopt;
  }
  return quoted;
}

}  // namespace

std::vector<wire::IpHeader> quotes_of(tester::Bench& bench, wire::Packet packet) {
  // It is traceroute's, on which nothing listens.
  constexpr std::uint16_t closed_port = 33434;
  packet.udp.dport = closed_port;
  // Over IPv6 a host drops a datagram without a checksum, and says nothing.
  packet.udp.checksum =
      wire::udp_checksum(packet.ip.src, packet.ip.dst, Bytes(encode(packet)).last(datagram_size(packet)));
  std::vector<wire::IpHeader> quotes;
  std::size_t looked_at = 0;
  bool is_answered = false;
  const auto collect = [&] {
    for (; looked_at < bench.trace().size(); ++looked_at) {
      const auto quoted = quoted_packet(bench.trace()[looked_at].bytes, bench.addressing().device);
      if (quoted && quoted->udp.sport == packet.udp.sport) {
        quotes.push_back(quoted->ip);
        is_answered = is_answered || quoted->udp.dport == closed_port;
      }
    }
    return is_answered;
  };
  // A host limits the rate of its errors.
  for (int attempt = 0; attempt < 2 && !is_answered; ++attempt) {
    bench.send(packet);
    bench.wait_until(collect);
  }
  return quotes;
}

}  // namespace mrc::runner
