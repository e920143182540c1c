#include "conformance/tester/switch_bench.hpp"

#include <fmt/format.h>

#include "reference/wire/encode.hpp"
#include "reference/wire/ip_frame.hpp"

namespace mrc::tester {
namespace {

using wire::Opcode;
using wire::Packet;
using wire::Usid;

using BthQpn = wire::Octets<5, 7>;
using BthPsn = wire::Octets<9, 11>;

std::size_t after_udp(const Record& record) {
  return record.bytes.size() - wire::parse_envelope(record.bytes)->offsets.bth;
}

std::optional<wire::UsidFormat> shifting_format(const SwitchClaims& claims) {
  const std::optional<wire::UsidFormat> with_un = claims.format_with(Srv6Feature::un);
  return with_un ? with_un : claims.format_with(Srv6Feature::ua);
}

wire::Body control_body(Opcode opcode, Random& random) {
  const auto any = static_cast<std::uint16_t>(random.next());
  switch (opcode) {
    case Opcode::ack:
      return wire::Aeth{.msn = any};
    case Opcode::sack:
      return wire::Sack{.entropy = any, .sack_bitmap = random.next()};
    case Opcode::nack:
      return wire::Neth{.nack_reason = wire::NackReason::no_resource, .entropy = any};
    case Opcode::probe:
      return wire::Peth{.probe_id = any};
    case Opcode::endpoint_request:
      return wire::Erth{};
    default:
      return wire::Eeth{};
  }
}

}  // namespace

wire::IpHeader ForwardedFrame::outermost() const {
  const wire::Envelope envelope = head().envelope;
  return envelope.outer ? envelope.outer->ip : envelope.ip;
}

Changes ForwardedFrame::changes(const std::function<void(Buffer&)>& edit) const {
  Buffer expected = sent->bytes;
  if (edit) {
    edit(expected);
  } else if (!head().envelope.outer) {
    wire::IpFrame::of(expected)->decapsulate();
  }
  return compare(expected, out().bytes);
}

bool ForwardedFrame::is_cut() const {
  return after_udp(out()) < after_udp(*sent);
}

SwitchBench::SwitchBench(const Fixture& fixture, const Profile& profile, Seed seed)
    : Recorder(fixture.planes, fixture.clock, profile, seed),
      fixture_(fixture),
      qpn_(Qpn{0x100 + random().below(0xFF0000)}),
      first_psn_(random().below(Psn::modulus)),
      payload_(profile.pmtu) {
  random().fill(payload_);
}

std::vector<Output> SwitchBench::outputs() const {
  std::vector<Output> all(layout().outputs.size());
  std::ranges::generate(all, [next = std::uint8_t{0}]() mutable { return Output{next++}; });
  return all;
}

void SwitchBench::need(bool claimed, std::string_view what) {
  if (!claimed) {
    throw Stop(Verdict::not_applicable, fmt::format("The profile claims no {}", what));
  }
}

const wire::UsidBlock& SwitchBench::block(wire::UsidFormat format) const {
  const auto found = layout().blocks.find(format);
  if (found == layout().blocks.end()) {
    throw Stop(Verdict::not_applicable, fmt::format("The rig has no srv6.{}", name(format)));
  }
  return found->second;
}

std::vector<Form> SwitchBench::forms() const {
  const std::optional<wire::UsidFormat> shifts = shifting_format(claims());
  std::vector<Form> all;
  for (const auto& [form, present] :
       {std::pair{Form::ipv6, true}, std::pair{Form::ipv4, layout().inputs.front().ipv4.has_value()},
        std::pair{Form::srv6, shifts.has_value()},
        std::pair{Form::srv6_srh, shifts && claims().has(*shifts, Srv6Feature::srh)},
        std::pair{Form::decapsulated, claims().format_with(Srv6Feature::decapsulation).has_value()}}) {
    if (present) {
      all.push_back(form);
    }
  }
  return all;
}

Packet SwitchBench::write(Dscp dscp, Form form, Output output) {
  Packet made = packet(Opcode::write_middle, form, output);
  made.ip.dscp = dscp;
  if (made.outer) {
    made.outer->ip.dscp = dscp;
  }
  return made;
}

Packet SwitchBench::packet(Opcode opcode, Form form, Output output) {
  const Host& from = layout().inputs.front();
  const OutputHost& to = layout().outputs.at(raw(output));
  const bool v4 = form == Form::ipv4;
  const bool data = is_write(opcode) || opcode == Opcode::probe;
  Packet made;
  made.ip = {.src = v4 ? from.ipv4.value() : from.ipv6,
             .dst = v4 ? to.ipv4.value() : to.ipv6,
             .dscp = data ? codepoints().trimmable : codepoints().control,
             .ecn = data ? wire::Ecn::ect0 : wire::Ecn::not_ect};
  made.udp.dport = profile().udp_port;
  set_entropy(made, {static_cast<std::uint16_t>(1 + random().below(0xFFFF)), random_source_port(random())});
  made.bth.opcode = opcode;
  if (is_write(opcode)) {
    const std::uint32_t packets = starts_message(opcode) && ends_message(opcode) ? 1 : 3;
    set_write(made, opcode,
              {.meth = {.msn = Msn(1)},
               .tseth = wire::Tseth{.tx_timestamp = static_cast<std::uint16_t>(random().next())},
               .reth = {.va = random().next() >> 16U, .dmalen = packets * profile().pmtu},
               .immdt = has_immediate(opcode) ? std::optional(wire::ImmDt{1}) : std::nullopt,
               .payload = payload_});
  } else {
    made.body = control_body(opcode, random());
  }

  if (form == Form::decapsulated) {
    const wire::UsidBlock& in = block(claims().format_with(Srv6Feature::decapsulation).value());
    encapsulate(made, in.container({given(layout().decap, "srv6.decap")}));
  } else if (form == Form::srv6 || form == Form::srv6_srh) {
    const wire::UsidBlock& in = block(shifting_format(claims()).value());
    const Usid own = claims().has(in.format, Srv6Feature::un) ? given(layout().node, "srv6.node")
                                                              : given(to.adjacency, "outputs.adjacency");
    const IpAddress container = in.container({own, given(to.usid, "outputs.usid")});
    encapsulate(made, container, form == Form::srv6 ? std::vector<IpAddress>() : std::vector{container});
  }
  return made;
}

void SwitchBench::set_payload_size(Packet& packet, std::size_t size) const {
  wire::Write body = *packet.as<wire::Write>();
  body.payload = Bytes(payload_).first(std::min(size, payload_.size()));
  Opcode opcode = packet.bth.opcode;
  if (!packet.udp.stated_length) {
    opcode = body.immdt ? Opcode::write_only_imm : Opcode::write_only;
    body.reth.dmalen = static_cast<std::uint32_t>(body.payload.size());
  }
  set_write(packet, opcode, body);
}

void SwitchBench::encapsulate(Packet& packet, const IpAddress& destination,
                              const std::vector<IpAddress>& segments, std::uint8_t segments_left) {
  packet.outer = {.ip = packet.ip};
  packet.outer->ip.src = layout().inputs.front().ipv6;
  packet.outer->ip.dst = destination;
  if (!segments.empty()) {
    Buffer& list = segment_lists_.emplace_back();
    for (const IpAddress& segment : segments) {
      list.insert(list.end(), segment.octets().begin(), segment.octets().end());
    }
    packet.outer->srh = {.segments_left = segments_left, .segments = list};
  }
}

const ForwardedFrame& SwitchBench::inject(Packet packet, Plane input, std::optional<Dscp> trim_mark) {
  const PlaneLink& link = fixture_.planes.at(raw(input));
  const Host& host = layout().inputs.at(raw(input));
  packet.ethernet = {.dst = link.next_hop_mac, .src = link.tester_mac, .vlan = host.vlan};
  // A switch may check that the source lies behind the port.
  IpAddress& source = packet.outer ? packet.outer->ip.src : packet.ip.src;
  source = source.is_v4() ? host.ipv4.value() : host.ipv6;
  packet.bth.dqp = qpn_;
  packet.bth.psn = first_psn_ + std::ssize(forwarded_frames_);
  Buffer frame = encode(packet);
  if (trim_mark) {
    wire::IpFrame::of(frame)->trim(claims().trimming.value().bytes, *trim_mark, wire::IpLength::corrected);
  }
  const FrameNumber number = send(std::move(frame), input);
  return forwarded_frames_.emplace_back(ForwardedFrame{&trace().at(raw(number) - 1)});
}

bool SwitchBench::await(std::span<const ForwardedFrame* const> forwarded_frames) {
  return wait_until([&] { return std::ranges::all_of(forwarded_frames, &ForwardedFrame::arrived); });
}

ForwardedFrames SwitchBench::pass(const std::vector<Packet>& packets) {
  constexpr std::size_t window_bytes = 2048;
  ForwardedFrames forwarded_frames;
  std::size_t first = 0;
  std::size_t in_flight = 0;
  bool losing = false;
  for (const Packet& packet : packets) {
    if (in_flight + encoded_size(packet) > window_bytes) {
      // Once frames are lost, a reply time for each window would take minutes.
      const auto window = std::span(forwarded_frames).subspan(first);
      const Duration patience = losing ? profile().timing.settle / 10 : profile().timing.reply;
      losing = !wait_until([&] { return std::ranges::all_of(window, &ForwardedFrame::arrived); },
                           now() + patience);
      first = forwarded_frames.size();
      in_flight = 0;
    }
    in_flight += encoded_size(packet);
    forwarded_frames.push_back(&inject(packet));
  }
  await(forwarded_frames);

  // Among hundreds of frames a cable may lose one in every run, which would look like a defect that recurs.
  const auto lost =
      static_cast<std::size_t>(std::ranges::count(forwarded_frames, false, &ForwardedFrame::arrived));
  for (std::size_t i = 0; lost <= 1 + packets.size() / 32 && i < packets.size(); ++i) {
    if (!forwarded_frames[i]->arrived()) {
      forwarded_frames[i] = &inject(packets[i]);
      await(std::span(forwarded_frames).subspan(i, 1));
    }
  }
  return forwarded_frames;
}

bool SwitchBench::is_from_tester(const Buffer& frame) const {
  Buffer copy = frame;
  const std::optional<wire::IpFrame> ip = wire::IpFrame::of(copy);
  return ip && std::ranges::any_of(layout().inputs, [source = IpAddress(ip->source())](const Host& host) {
           return source == host.ipv6 || source == host.ipv4;
         });
}

void SwitchBench::examine(Record& record) {
  const auto head = wire::parse_envelope(record.bytes);
  const bool has_bth = head && head->offsets.bth + wire::Bth::size <= record.bytes.size();
  const std::uint8_t* bth = has_bth ? &record.bytes[head->offsets.bth] : nullptr;
  const bool ours = has_bth && BthQpn::load(bth) == raw(qpn_);
  if (ours) {
    record.opcode = Opcode{*bth};
    record.parsed = wire::parse(record.bytes, codepoints());
  }
  if (record.direction == Direction::to_device) {
    return;
  }
  const std::int32_t index = ours ? Psn(static_cast<std::uint32_t>(BthPsn::load(bth))) - first_psn_ : -1;
  if (index >= 0 && index < std::ssize(forwarded_frames_)) {
    forwarded_frames_[static_cast<std::size_t>(index)].copies.push_back(&record);
  } else if (is_from_tester(record.bytes)) {
    strays_.push_back(&record);
  }
}

bool SwitchBench::check_exit(RequirementId requirement, const ForwardedFrame& forwarded, Output output,
                             std::string_view what) {
  const Plane wanted = layout().port_of(output);
  std::string observed;
  for (const Record* copy : forwarded.copies) {
    observed += (observed.empty() ? "" : " and ") + layout().label(copy->plane);
  }
  return check(requirement, forwarded.copies.size() == 1 && forwarded.out().plane == wanted,
               {fmt::format("The port by which {} leaves", what), layout().label(wanted),
                observed.empty() ? "none of the tester's" : observed, forwarded.frame()});
}

void SwitchBench::check_unchanged(RequirementId requirement, const Changes& changes,
                                  const ForwardedFrame& forwarded, std::string_view what) {
  if (changes.empty()) {
    check(requirement, true, {});
  }
  for (const auto& [field, change] : changes) {
    check(requirement, false,
          conclusive({fmt::format("{} of {}", name(field), what), change.expected, change.observed,
                      forwarded.frame()}));
  }
}

void SwitchBench::check_reading(RequirementId requirement, Reading reading, std::string what,
                                FrameNumber frame) {
  readings_seen_.insert(reading);
  const ReadingInfo& seen = info(reading);
  const auto other = std::ranges::find_if(
      claims().pins, [&](Reading pin) { return pin != reading && info(pin).point == seen.point; });
  const ReadingInfo& wanted = other == claims().pins.end() ? seen : info(*other);
  check(requirement, &wanted == &seen,
        {std::move(what),
         fmt::format(R"(that {} (the profile pins {} to "{}"))", wanted.meaning, to_string(wanted.point),
                     wanted.name),
         fmt::format("that {}", seen.meaning), frame});
}

}  // namespace mrc::tester
