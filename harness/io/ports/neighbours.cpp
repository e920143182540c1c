#include "harness/io/ports/neighbours.hpp"

#include <tins/arp.h>
#include <tins/dot1q.h>
#include <tins/ethernetII.h>
#include <tins/exceptions.h>
#include <tins/icmpv6.h>
#include <tins/ipv6.h>

#include "reference/wire/parse.hpp"

namespace mrc::ports {
namespace {

using TinsMac = Tins::HWAddress<6>;

/// RFC 4861: a neighbour message with any other hop limit has crossed a router.
constexpr std::uint8_t link_local_hop_limit = 255;

TinsMac to_tins(const MacAddress& mac) {
  return {mac.octets.data()};
}

MacAddress from_tins(const TinsMac& mac) {
  MacAddress converted;
  mac.copy(converted.octets.begin());
  return converted;
}

IpAddress from_tins_ip(const auto& address) {
  return IpAddress::parse(address.to_string()).value();
}

Buffer framed(const TinsMac& dst, const MacAddress& src, const std::optional<wire::VlanTag>& vlan,
              const Tins::PDU& payload) {
  Tins::EthernetII frame(dst, to_tins(src));
  if (vlan) {
    Tins::Dot1Q tag(vlan->id);
    tag.priority(vlan->priority);
    frame /= tag;
  }
  return (frame / payload).serialize();
}

Tins::IPv6 over_ipv6(const IpAddress& src, const Tins::IPv6Address& dst, const Tins::ICMPv6& message) {
  Tins::IPv6 packet(dst, to_string(src));
  packet.hop_limit(link_local_hop_limit);
  return packet / message;
}

Tins::ARP make_arp(Tins::ARP::Flags opcode, const IpAddress& src, const MacAddress& src_mac,
                   const Tins::IPv4Address& dst, const TinsMac& dst_mac) {
  Tins::ARP arp(dst, to_string(src), dst_mac, to_tins(src_mac));
  arp.opcode(opcode);
  return arp;
}

}  // namespace

Neighbours::Outcome Neighbours::handle_frame(Bytes frame) try {
  if (wire::parse_envelope(frame)) {
    return {};
  }
  const Tins::EthernetII ethernet(frame.data(), static_cast<std::uint32_t>(frame.size()));
  const auto* tag = ethernet.find_pdu<Tins::Dot1Q>();
  if ((tag != nullptr ? std::uint16_t{tag->id()} : 0) != (vlan_ ? vlan_->id : 0)) {
    return {};
  }

  if (const auto* arp = ethernet.find_pdu<Tins::ARP>()) {
    if (from_tins_ip(arp->target_ip_addr()) != address_) {
      return {.consumed = true};
    }
    known_[from_tins_ip(arp->sender_ip_addr())] = from_tins(arp->sender_hw_addr());
    if (arp->opcode() != Tins::ARP::REQUEST) {
      return {.consumed = true};
    }
    return {true,
            framed(arp->sender_hw_addr(), mac_, vlan_,
                   make_arp(Tins::ARP::REPLY, address_, mac_, arp->sender_ip_addr(), arp->sender_hw_addr()))};
  }

  const auto* icmp = ethernet.find_pdu<Tins::ICMPv6>();
  const auto* ip = ethernet.find_pdu<Tins::IPv6>();
  if (icmp == nullptr || ip == nullptr || ip->hop_limit() != link_local_hop_limit) {
    return {};
  }
  if (icmp->type() == Tins::ICMPv6::NEIGHBOUR_ADVERT && from_tins_ip(ip->dst_addr()) == address_) {
    const bool stated = icmp->search_option(Tins::ICMPv6::TARGET_ADDRESS) != nullptr;
    known_[from_tins_ip(icmp->target_addr())] =
        from_tins(stated ? icmp->target_link_layer_addr() : ethernet.src_addr());
    return {.consumed = true};
  }
  // A solicitation from "::" is duplicate address detection, and has no sender to answer.
  if (icmp->type() != Tins::ICMPv6::NEIGHBOUR_SOLICIT || from_tins_ip(icmp->target_addr()) != address_ ||
      ip->src_addr() == Tins::IPv6Address()) {
    return {.consumed = icmp->type() == Tins::ICMPv6::NEIGHBOUR_SOLICIT};
  }
  Tins::ICMPv6 advert(Tins::ICMPv6::NEIGHBOUR_ADVERT);
  advert.target_addr(icmp->target_addr());
  advert.solicited(1);
  advert.override(1);
  advert.target_link_layer_addr(to_tins(mac_));
  return {true, framed(ethernet.src_addr(), mac_, vlan_, over_ipv6(address_, ip->src_addr(), advert))};
} catch (const Tins::exception_base&) {
  return {};  // Malformed, and so not ours to answer.
}

Buffer Neighbours::solicit(const IpAddress& target) const {
  if (target.is_v4()) {
    return framed(TinsMac::broadcast, mac_, vlan_,
                  make_arp(Tins::ARP::REQUEST, address_, mac_, to_string(target), {}));
  }
  // The solicited-node group and its MAC address end in the target's last three bytes.
  std::array<std::uint8_t, 16> group{0xFF, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xFF};
  MacAddress group_mac{{0x33, 0x33, 0xFF}};
  std::copy_n(target.octets().last(3).begin(), 3, group.end() - 3);
  std::copy_n(target.octets().last(3).begin(), 3, group_mac.octets.end() - 3);

  Tins::ICMPv6 question(Tins::ICMPv6::NEIGHBOUR_SOLICIT);
  question.target_addr(to_string(target));
  question.source_link_layer_addr(to_tins(mac_));
  return framed(to_tins(group_mac), mac_, vlan_, over_ipv6(address_, group.data(), question));
}

std::optional<MacAddress> Neighbours::find(const IpAddress& address) const {
  const auto found = known_.find(address);
  return found == known_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace mrc::ports
