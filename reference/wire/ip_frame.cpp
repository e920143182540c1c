#include "reference/wire/ip_frame.hpp"

#include "reference/wire/ip.hpp"

namespace mrc::wire {
namespace {

bool starts_with_ip_header(Bytes bytes, bool v4) {
  if (bytes.size() < (v4 ? ipv4::size : ipv6::size) || IpVersion::load(bytes.data()) != (v4 ? 4U : 6U)) {
    return false;
  }
  const std::size_t v4_size = 4 * ipv4::HeaderWords::load(bytes.data());
  return !v4 || (v4_size >= ipv4::size && v4_size <= bytes.size());
}

/// The size of the SRH that `bytes` start with, or 0 if they hold no whole one.
std::size_t srh_size(Bytes bytes) {
  if (bytes.size() < Srh::fixed_size || srh::RoutingType::load(bytes.data()) != srh::routing_type) {
    return 0;
  }
  const std::size_t size = Srh::fixed_size + 8 * srh::ExtraWords::load(bytes.data());
  return size <= bytes.size() ? size : 0;
}

/// The EtherType is the last field before the IP header, with or without a tag.
using LastType = Octets<0, 1>;
constexpr std::size_t type_size = 2;

}  // namespace

std::optional<IpFrame> IpFrame::of(Buffer& frame) {
  if (frame.size() < ether::size + ipv4::size) {
    return std::nullopt;
  }
  const bool tagged = ether::Type::load(frame.data()) == ether::type_vlan;
  const std::size_t at = ether::size + (tagged ? ether::tag_size : 0);
  const std::uint64_t type = LastType::load(frame.data() + at - type_size);
  const bool v4 = type == ether::type_ipv4;
  if ((!v4 && type != ether::type_ipv6) || !starts_with_ip_header(Bytes(frame).subspan(at), v4)) {
    return std::nullopt;
  }
  return IpFrame(frame, at, v4);
}

template <class V4Field, class V6Field>
std::uint64_t IpFrame::load() const {
  return v4_ ? V4Field::load(header()) : V6Field::load(header());
}

template <class V4Field, class V6Field>
void IpFrame::store(std::uint64_t value) {
  if (v4_) {
    V4Field::store(header(), value);
    ipv4::update_checksum(header());
  } else {
    V6Field::store(header(), value);
  }
}

std::size_t IpFrame::header_size() const {
  return v4_ ? 4 * ipv4::HeaderWords::load(header()) : ipv6::size;
}

MutableBytes IpFrame::source() const {
  return {header() + (v4_ ? ipv4::src : ipv6::src), v4_ ? 4U : 16U};
}

MutableBytes IpFrame::destination() const {
  return {header() + (v4_ ? ipv4::dst : ipv6::dst), v4_ ? 4U : 16U};
}

Dscp IpFrame::dscp() const {
  return from_raw<Dscp>(load<ipv4::Codepoint, ipv6::Codepoint>());
}

Ecn IpFrame::ecn() const {
  return from_raw<Ecn>(load<ipv4::Congestion, ipv6::Congestion>());
}

std::uint8_t IpFrame::protocol() const {
  return static_cast<std::uint8_t>(load<ipv4::Protocol, ipv6::NextHeader>());
}

std::uint32_t IpFrame::ports() const {
  const bool whole_udp = protocol() == protocol::udp && payload().size() >= udp_header_size &&
                         (!v4_ || ipv4::Fragment::load(header()) == 0);
  return whole_udp ? static_cast<std::uint32_t>(Octets<0, 3>::load(payload().data())) : 0;
}

Entropy IpFrame::entropy() const {
  return {static_cast<std::uint16_t>(v4_ ? 0 : ipv6::FlowLabel::load(header())),
          static_cast<std::uint16_t>(ports() >> 16U)};
}

std::uint64_t IpFrame::flow_fields() const {
  return (v4_ ? 0 : ipv6::FlowLabel::load(header())) << 40U | std::uint64_t{protocol()} << 32U | ports();
}

void IpFrame::set_macs(MacAddress source, MacAddress destination) {
  std::copy(source.octets.begin(), source.octets.end(),
            std::copy(destination.octets.begin(), destination.octets.end(), frame_->begin()));
}

bool IpFrame::mark_congestion() {
  const bool capable = ecn() != Ecn::not_ect;
  if (capable) {
    store<ipv4::Congestion, ipv6::Congestion>(raw(Ecn::ce));
  }
  return capable;
}

bool IpFrame::spend_hop() {
  const std::uint64_t hops = load<ipv4::Ttl, ipv6::HopLimit>();
  if (hops > 1) {
    store<ipv4::Ttl, ipv6::HopLimit>(hops - 1);
  }
  return hops > 1;
}

void IpFrame::trim(std::size_t keep, Dscp mark, IpLength length) {
  // Ethernet padding or an FCS may follow the packet.
  const std::size_t end = at_ + load<ipv4::TotalLength, ipv6::PayloadLength>() + (v4_ ? 0 : ipv6::size);
  frame_->resize(std::clamp(std::min(keep, end), at_ + header_size(), frame_->size()));
  store<ipv4::Codepoint, ipv6::Codepoint>(raw(mark));
  if (length == IpLength::corrected) {
    store<ipv4::TotalLength, ipv6::PayloadLength>(payload().size() + (v4_ ? header_size() : 0));
  }
}

IpFrame::Promotion IpFrame::promote_segment() {
  if (v4_ || protocol() != protocol::routing) {
    return Promotion::none_left;
  }
  const std::size_t size = srh_size(payload());
  if (size == 0) {
    return Promotion::malformed;
  }
  std::uint8_t* routing = payload().data();
  const std::size_t left = srh::SegmentsLeft::load(routing);
  const std::size_t segments = srh::LastEntry::load(routing) + 1;
  if (left == 0) {
    return Promotion::none_left;
  }
  if (left > segments || Srh::fixed_size + segments * Srh::segment_size > size) {
    return Promotion::malformed;
  }
  srh::SegmentsLeft::store(routing, left - 1);
  std::copy_n(routing + Srh::fixed_size + (left - 1) * Srh::segment_size, Srh::segment_size,
              destination().begin());
  return Promotion::promoted;
}

bool IpFrame::decapsulate() {
  const std::size_t routing = protocol() == protocol::routing ? srh_size(payload()) : 0;
  const std::uint64_t next = routing != 0 ? srh::NextHeader::load(payload().data()) : protocol();
  const bool inner_v4 = next == protocol::ipv4;
  if (v4_ || (!inner_v4 && next != protocol::ipv6) ||
      !starts_with_ip_header(payload().subspan(routing), inner_v4)) {
    return false;
  }
  const auto first = frame_->begin() + static_cast<std::ptrdiff_t>(at_);
  frame_->erase(first, first + static_cast<std::ptrdiff_t>(ipv6::size + routing));
  LastType::store(header() - type_size, inner_v4 ? ether::type_ipv4 : ether::type_ipv6);
  v4_ = inner_v4;
  return true;
}

}  // namespace mrc::wire
