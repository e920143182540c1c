#include "harness/report/anonymise/anonymise_frames.hpp"

#include <zlib.h>

#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::site {
namespace {

using namespace wire;

/// 1 for the first value, 2 for the next, and so on. A table that is full starts again.
std::uint32_t number_for(std::map<std::uint64_t, std::uint32_t>& table, std::uint64_t value) {
  constexpr std::size_t most = 1 << 20;
  if (table.size() == most && !table.contains(value)) {
    table.clear();
  }
  return table.emplace(value, table.size() + 1).first->second;
}

void copy_part(Bytes from, MutableBytes to, std::size_t at, std::size_t size) {
  if (at < from.size()) {
    std::ranges::copy(from.subspan(at, std::min(size, from.size() - at)), &to[at]);
  }
}

std::size_t control_size(Opcode opcode) {
  switch (opcode) {
    case Opcode::ack:
      return Aeth::size;
    case Opcode::sack:
      return Sack::size;
    case Opcode::nack:
      return Neth::size;
    case Opcode::probe:
      return Peth::size;
    case Opcode::endpoint_request:
      return Erth::size;
    case Opcode::endpoint_response:
      return Eeth::size;
    default:
      return 0;
  }
}

bool has_room_for_icrc(Bytes packet, const Offsets& at) {
  return at.end <= std::min(packet.size(), at.outer_end) && at.end >= at.bth + Bth::size + icrc_size;
}

std::uint32_t icrc_of(Bytes packet, const Offsets& at) {
  return compute_icrc(packet.subspan(at.ip, at.end - at.ip - icrc_size));
}

std::uint32_t fcs_of(Bytes frame) {
  return static_cast<std::uint32_t>(crc32_z(0, frame.data(), frame.size() - icrc_size));
}

}  // namespace

Buffer FrameAnonymiser::ethernet_header(const capture::Unwrapped& link, std::uint16_t type) {
  const Ethernet ethernet = link.ethernet.value_or(Ethernet{});
  Buffer header(ether::size + (link.segment != 0 || ethernet.vlan ? ether::tag_size : 0));
  std::ranges::copy(stand_ins_(ethernet.dst).octets, header.begin());
  std::ranges::copy(stand_ins_(ethernet.src).octets, header.begin() + 6);
  if (header.size() > ether::size) {
    ether::Type::store(header.data(), ether::type_vlan);
    ether::Priority::store(header.data(), ethernet.vlan.value_or(VlanTag{}).priority);
    ether::VlanId::store(header.data(), number_for(segments_, link.segment));
  }
  Octets<0, 1>::store(&header[header.size() - 2], type);
  return header;
}

void FrameAnonymiser::copy_network(Bytes from, MutableBytes to, const Envelope& envelope, const Offsets& at) {
  const auto replace = [&](std::size_t offset, std::size_t size) {
    const IpAddress address = stand_ins_(IpAddress(from.subspan(offset, size)));
    std::ranges::copy(address.octets(), &to[offset]);
  };
  if (envelope.outer) {
    copy_part(from, to, 0, ipv6::src);
    replace(ipv6::src, Srh::segment_size);
    replace(ipv6::dst, Srh::segment_size);
    for (std::size_t header = ipv6::size; header < at.ip;
         header += Srh::fixed_size + 8 * srh::ExtraWords::load(&from[header])) {
      copy_part(from, to, header, Srh::fixed_size);
      for (std::size_t segment = 0; segment <= srh::LastEntry::load(&from[header]); ++segment) {
        replace(header + Srh::fixed_size + segment * Srh::segment_size, Srh::segment_size);
      }
    }
  }
  const bool v4 = envelope.ip.src.is_v4();
  copy_part(from, to, at.ip, v4 ? ipv4::src : ipv6::src);
  replace(at.ip + (v4 ? ipv4::src : ipv6::src), v4 ? 4 : 16);
  replace(at.ip + (v4 ? ipv4::dst : ipv6::dst), v4 ? 4 : 16);
  if (v4) {
    ipv4::update_checksum(&to[at.ip]);
    ipv4::Checksum::store(&to[at.ip],
                          ipv4::Checksum::load(&to[at.ip]) ^ (ipv4::sum(&from[at.ip]) == 0 ? 0U : 1U));
  }
  // A checksum would say something of the old addresses and payload.
  copy_part(from, to, at.bth - udp_header_size, udp_header_size);
  udp::Checksum::store(&to[at.bth - udp_header_size], envelope.udp.checksum == 0 ? 0 : 0xFFFF);
}

std::uint64_t FrameAnonymiser::moved(std::uint64_t va, Qpn qpn) {
  constexpr std::uint64_t reach = std::uint64_t{1} << 32U;
  constexpr std::uint64_t page = 4096;
  constexpr std::size_t most_regions = 4096;
  std::vector<Region>& regions = regions_[qpn];
  auto found =
      std::ranges::find_if(regions, [&](const Region& each) { return va - each.latest + reach < 2 * reach; });
  if (found == regions.end()) {
    regions.resize(regions.size() % most_regions);
    found = regions.insert(regions.end(), {va, ((regions.size() + 1) << 40U) - va / page * page});
  }
  found->latest = va;
  return va + found->shift;
}

std::size_t FrameAnonymiser::copy_write(Bytes from, MutableBytes to, const Offsets& at, const Bth& bth) {
  const std::size_t meth = at.bth + Bth::size;
  const std::size_t immediate_size = has_immediate(bth.opcode) ? ImmDt::size : 0;
  const std::size_t udp_end = at.bth - udp_header_size + udp::Length::load(&from[at.bth - udp_header_size]);
  const auto reth_at = [&](bool tseth) { return meth + Meth::size + (tseth ? Tseth::size : 0); };
  const auto fits = [&](bool tseth) {
    const std::size_t overhead = reth_at(tseth) + Reth::size + immediate_size + bth.pad + icrc_size;
    return reth_at(tseth) + Reth::size <= from.size() && udp_end >= overhead &&
           lengths_fit(bth.opcode, udp_end - overhead, read_header<Reth>(&from[reth_at(tseth)]).dmalen);
  };
  // If BTH.ts is wrong, a key or an address lies where a field that is kept is expected.
  const std::size_t reth = reth_at(!fits(bth.ts) && fits(!bth.ts) ? !bth.ts : bth.ts);
  copy_part(from, to, meth, reth - meth);
  if (reth + Reth::size > from.size()) {
    return from.size();
  }
  const auto old = read_header<Reth>(&from[reth]);
  Octets<0, 7>::store(&to[reth], old.dmalen == 0 ? 0 : moved(old.va, bth.dqp));
  Octets<8, 11>::store(&to[reth], number_for(keys_, raw(old.r_key)));
  Octets<12, 15>::store(&to[reth], old.dmalen);
  const std::size_t end = reth + Reth::size + immediate_size;
  if (immediate_size > 0 && end <= from.size()) {
    Octets<16, 19>::store(&to[reth], number_for(immediates_, Octets<16, 19>::load(&from[reth])));
  }
  return end;
}

std::size_t FrameAnonymiser::copy_transport(Bytes from, MutableBytes to, const Offsets& at) {
  const auto bth = read_header<Bth>(&from[at.bth]);
  copy_part(from, to, at.bth, Bth::size);
  // The top bit says whether it is a full member, and the default partition is no secret.
  using Partition = Bits<2, 6, 15>;
  if (const std::uint64_t partition = Partition::load(&from[at.bth]); partition != 0x7FFF && partition != 0) {
    Partition::store(&to[at.bth], number_for(partitions_, partition));
  }
  if (is_write(bth.opcode)) {
    return copy_write(from, to, at, bth);
  }
  const std::size_t body = at.bth + Bth::size;
  const std::size_t size =
      std::min(control_size(bth.opcode), std::max(at.end, body + icrc_size) - body - icrc_size);
  copy_part(from, to, body, size);
  return body + size;
}

FrameAnonymiser::Frame FrameAnonymiser::apply(const capture::Record& record) {
  capture::Unwrapped link;
  Buffer stripped;
  unwrap(record, link);
  if (link.other) {
    // IEEE 802's EtherType for experiments.
    return {ethernet_header(link, 0x88B5),
            std::max<std::uint32_t>(record.length, ether::size + ether::tag_size)};
  }
  strip_extensions(link, stripped);
  const Bytes packet = link.frame.subspan(link.network);
  const bool v4 = !packet.empty() && IpVersion::load(packet.data()) == 4;
  Frame out{ethernet_header(link, v4 ? ether::type_ipv4 : ether::type_ipv6)};
  const std::size_t network = out.bytes.size();
  out.length = static_cast<std::uint32_t>(network + link.length - link.network);

  Envelope envelope;
  Offsets at;
  if (parse_network(packet, 0, envelope, at) ||
      at.bth + Bth::size > std::min({packet.size(), at.end, at.outer_end}) ||
      !is_mrc(Opcode{packet[at.bth]})) {
    return out;
  }
  const bool has_icrc = has_room_for_icrc(packet, at);
  const std::uint32_t carried = has_icrc ? load_icrc(packet.subspan(at.end - icrc_size)) : 0;
  const bool is_right = has_icrc && carried == icrc_of(packet, at);
  if (is_right) {
    ports_.insert(envelope.udp.dport);
  } else if (!ports_.contains(envelope.udp.dport) ||
             (envelope.udp.checksum != 0 && envelope.udp.sport < 1024)) {
    // Other UDP traffic may happen to start like MRC.
    return out;
  }

  out.bytes.resize(network + packet.size());
  const MutableBytes to = MutableBytes(out.bytes).subspan(network);
  const Bytes from = packet.first(std::min({packet.size(), at.end, at.outer_end}));
  copy_network(from, to, envelope, at);
  const std::size_t headers_end = copy_transport(from, to, at);
  const bool is_trim = is_write(Opcode{packet[at.bth]}) && envelope.udp.stated_length;
  if (is_right || (carried != 0 && !is_trim && headers_end + icrc_size <= at.end)) {
    store_icrc(to.subspan(at.end - icrc_size), icrc_of(to, at) ^ (is_right ? 0U : 1U));
  }
  if (link.ethernet && packet.size() == at.outer_end + icrc_size) {
    const bool was_right = fcs_of(link.frame) == load_icrc(link.frame.last(icrc_size));
    store_icrc(to.last(icrc_size), fcs_of(out.bytes) ^ (was_right ? 0U : 1U));
  }
  return out;
}

}  // namespace mrc::site
