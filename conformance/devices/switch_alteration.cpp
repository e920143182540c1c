#include "conformance/devices/switch_alteration.hpp"

#include "reference/wire/ip.hpp"

namespace mrc::devices {
namespace {

using namespace wire;

IpHeader outermost(const ParsedEnvelope& head) {
  return head.envelope.outer ? head.envelope.outer->ip : head.envelope.ip;
}

std::optional<Srh> srh_of(const ParsedEnvelope& head) {
  return head.envelope.outer ? head.envelope.outer->srh : std::nullopt;
}

template <class V4Field, class V6Field>
void store(Crossing& crossing, std::uint64_t value) {
  std::uint8_t* header = &crossing.frame.at(crossing.head().offsets.network);
  if (crossing.ip().src.is_v4()) {
    V4Field::store(header, value);
    ipv4::update_checksum(header);
  } else {
    V6Field::store(header, value);
  }
}

}  // namespace

IpHeader Crossing::ip() const {
  return outermost(head());
}

IpHeader Crossing::original_ip() const {
  return outermost(original_head());
}

std::optional<Srh> Crossing::srh() const {
  return srh_of(head());
}

std::optional<Srh> Crossing::original_srh() const {
  return srh_of(original_head());
}

bool Crossing::was_marked() const {
  return ip().ecn == Ecn::ce && !is_marked(original_head().envelope);
}

bool Crossing::was_trimmed() const {
  return frame.size() - head().offsets.bth < original.size() - original_head().offsets.bth;
}

bool Crossing::was_shifted() const {
  return head().envelope.outer && ip().dst != original_ip().dst;
}

bool Crossing::was_promoted() const {
  const std::optional<Srh> now = srh();
  const std::optional<Srh> before = original_srh();
  return now && before && now->segments_left < before->segments_left;
}

void Crossing::set_dscp(Dscp dscp) {
  store<ipv4::Codepoint, ipv6::Codepoint>(*this, raw(dscp));
}

void Crossing::set_ecn(Ecn ecn) {
  store<ipv4::Congestion, ipv6::Congestion>(*this, raw(ecn));
}

void Crossing::set_hop_limit(std::uint8_t limit) {
  store<ipv4::Ttl, ipv6::HopLimit>(*this, limit);
}

void Crossing::set_destination(const IpAddress& address) {
  std::ranges::copy(address.octets(), IpFrame::of(frame)->destination().begin());
  set_hop_limit(ip().ttl);  // For the checksum.
}

void Crossing::set_segments_left(std::uint8_t count) {
  wire::srh::SegmentsLeft::store(&frame.at(head().offsets.network + ipv6::size), count);
}

void Crossing::repair_udp_length() {
  wire::udp::Length::store(udp(), frame.size() - head().offsets.bth + udp_header_size);
}

void Crossing::set_end(std::size_t end) {
  store<ipv4::TotalLength, ipv6::PayloadLength>(
      *this, end - head().offsets.network - (ip().src.is_v4() ? 0 : ipv6::size));
}

void Crossing::cut(std::size_t size) {
  if (size < frame.size()) {
    frame.resize(size);
    set_end(size);
  }
}

void Crossing::pause_inputs() {
  Buffer pause{0x01, 0x80, 0xC2, 0, 0, 0x01, 0, 0, 0, 0, 0, 0, 0x88, 0x08, 0x01, 0x01, 0, 0x08};
  pause.resize(60);
  std::copy_n(original.begin(), 6, pause.begin() + 6);
  Octets<24, 25>::store(pause.data(), 0xFFFF);
  for (std::size_t input = 0; input < layout.inputs.size(); ++input) {
    more.emplace_back(static_cast<Plane>(input), pause);
  }
}

SwitchAlteration on_egress(CrossingCondition applies, CrossingHook change) {
  return {.egress = [applies = std::move(applies), change = std::move(change)](Crossing& c) {
    if (applies(c)) {
      change(c);
    }
  }};
}

SwitchAlteration on_trims(CrossingHook change) {
  return on_egress(&Crossing::was_trimmed, std::move(change));
}

SwitchAlteration unmarked(CrossingCondition applies) {
  return on_egress(std::move(applies), [](Crossing& c) {
    if (c.was_marked()) {
      c.set_ecn(c.original_ip().ecn);
    }
  });
}

SwitchAlteration treat_as(Dscp Codepoints::* role, Dscp Codepoints::* other) {
  const auto change = [role](Dscp Codepoints::* from, Dscp Codepoints::* to) {
    return [=](Crossing& c) {
      const Codepoints& points = c.profile.codepoints;
      if (c.original_ip().dscp == points.*role && c.ip().dscp == points.*from) {
        c.set_dscp(points.*to);
      }
    };
  };
  return {.ingress = change(role, other), .egress = change(other, role)};
}

}  // namespace mrc::devices
