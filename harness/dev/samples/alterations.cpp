#include "harness/dev/samples/alterations.hpp"

#include "harness/io/capture/pcapng_writer.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::samples {
namespace {

using namespace std::chrono_literals;
using namespace wire;
using Frame = Capture::Frame;

template <auto Change>
void each(Capture& capture) {
  std::ranges::for_each(capture.frames, Change);
}

void sort_by_time(std::vector<Frame>& frames) {
  std::stable_sort(frames.begin(), frames.end(),
                   [](const Frame& a, const Frame& b) { return a.time < b.time; });
}

void insert(Frame& frame, std::size_t at, const Buffer& bytes) {
  frame.bytes.insert(frame.bytes.begin() + static_cast<std::ptrdiff_t>(at), bytes.begin(), bytes.end());
  for (std::size_t* offset :
       {&frame.at.network, &frame.at.ip, &frame.at.bth, &frame.at.end, &frame.at.outer_end}) {
    *offset += *offset >= at ? bytes.size() : 0;
  }
}

std::uint8_t* udp_of(Frame& frame) {
  return &frame.bytes[frame.at.bth - udp_header_size];
}

bool is_v4(const Frame& frame, std::size_t at) {
  return IpVersion::load(&frame.bytes[at]) == 4;
}

void end_ip_at(Frame& frame, std::size_t header, std::size_t end) {
  std::uint8_t* ip = &frame.bytes[header];
  if (is_v4(frame, header)) {
    ipv4::TotalLength::store(ip, end - header);
    ipv4::update_checksum(ip);
  } else {
    ipv6::PayloadLength::store(ip, end - header - ipv6::size);
  }
}

/// Another job with the same addresses and QPs. Its writes go elsewhere.
std::vector<Frame> another_job(const Capture& capture, Duration later) {
  std::vector<Frame> frames = capture.frames;
  for (Frame& frame : frames) {
    frame.time += later;
    const wire::Result<Parsed> parsed =
        parse(frame.bytes, {.trimmed = Dscp{63}, .trimmed_lasthop = Dscp{63}});
    if (parsed && parsed->packet.as<Write>() != nullptr && parsed->icrc() == IcrcStatus::valid) {
      Packet packet = parsed->packet;
      packet.as<Write>()->reth.va += 0x100000;
      frame.bytes = encode(packet);
    }
  }
  return frames;
}

void tag(Frame& frame, std::uint8_t vlan) {
  insert(frame, 12, {0x81, 0, 0, vlan});
}

void add_tenant(Capture& capture) {
  std::vector<Frame> others = another_job(capture, 300ns);
  for (Frame& frame : capture.frames) {
    tag(frame, 10);
  }
  for (Frame& frame : others) {
    tag(frame, 20);
    capture.frames.push_back(frame);
  }
  sort_by_time(capture.frames);
}

/// A DNS reply to a client whose port is MRC's, and another vendor's transport between two other hosts.
void add_strangers(Capture& capture) {
  const Buffer body(40, 0x81);
  Packet reply{parse_envelope(capture.frames.front().bytes)->envelope};
  reply.udp = {.sport = 53, .checksum = 0x1234};
  reply.bth.opcode = Opcode::write_only;
  reply.body = Opaque{body};
  Packet foreign = reply;
  foreign.udp = {.sport = 50'000, .dport = roce_udp_port};
  foreign.ip = {.src = *IpAddress::parse("198.51.100.1"), .dst = *IpAddress::parse("198.51.100.2")};
  Shots shots{{capture.frames.front().time, encode(reply)}, {capture.frames.front().time, encode(foreign)}};
  shots.front().frame.back() ^= 1U;
  const Capture strangers(shots);
  capture.frames.insert(capture.frames.begin() + 1, strangers.frames.begin(), strangers.frames.end());
}

void add_hop_by_hop(Frame& frame) {
  const std::size_t header = frame.at.network;
  if (!is_v4(frame, header)) {
    const auto next = static_cast<std::uint8_t>(ipv6::NextHeader::load(&frame.bytes[header]));
    ipv6::NextHeader::store(&frame.bytes[header], 0);
    insert(frame, header + ipv6::size, {next, 0, 1, 4, 0, 0, 0, 0});
    end_ip_at(frame, header, frame.at.outer_end);
  }
}

void rewrite_addresses(Frame& frame) {
  const bool v4 = is_v4(frame, frame.at.ip);
  for (const std::size_t address : {v4 ? ipv4::src : ipv6::src, v4 ? ipv4::dst : ipv6::dst}) {
    frame.bytes[frame.at.ip + address + 1] ^= 0x10U;
  }
}

template <std::size_t Size>
void cut(Frame& frame) {
  frame.bytes.resize(std::min(frame.bytes.size(), Size));
}

void cut_and_pad(Frame& frame) {
  const std::size_t size = frame.bytes.size();
  cut<150>(frame);
  frame.bytes.resize(size);
}

void correct_ip_lengths(Frame& frame) {
  frame.at.end = frame.at.outer_end = std::min(frame.at.outer_end, frame.bytes.size());
  end_ip_at(frame, frame.at.network, frame.at.end);
  end_ip_at(frame, frame.at.ip, frame.at.end);
}

void correct_all_lengths(Frame& frame) {
  correct_ip_lengths(frame);
  udp::Length::store(udp_of(frame), frame.at.end - frame.at.bth + udp_header_size);
}

void add_trailer(Frame& frame) {
  frame.bytes.insert(frame.bytes.end(), 20, 0xA5);
}

/// `header` is all between the outer UDP header and the frame.
void put_in_udp(Frame& frame, std::uint16_t port, const Buffer& header) {
  Buffer outer{2, 0,  0,  0, 0, 9,   2, 0,   0, 0,   0, 8,   8, 0,    0x45, 0, 0, 0, 0, 0, 0x40,
               0, 64, 17, 0, 0, 203, 0, 113, 8, 203, 0, 113, 9, 0xC0, 1,    0, 0, 0, 0, 0, 0};
  outer.insert(outer.end(), header.begin(), header.end());
  std::uint8_t* ip = &outer[ether::size];
  const std::size_t length = outer.size() - ether::size + frame.bytes.size();
  ipv4::TotalLength::store(ip, length);
  udp::DestinationPort::store(ip + ipv4::size, port);
  udp::Length::store(ip + ipv4::size, length - ipv4::size);
  insert(frame, 0, outer);
}

void put_in_erf(Capture& capture) {
  capture.link = capture::LinkType::erf;
  for (Frame& frame : capture.frames) {
    Buffer header(18);
    header[8] = 2;
    Octets<14, 15>::store(header.data(), frame.bytes.size());
    insert(frame, 0, header);
    frame.bytes.resize((frame.bytes.size() + 7) / 8 * 8);
    Octets<10, 11>::store(frame.bytes.data(), frame.bytes.size());
  }
}

void put_in_ppi(Capture& capture) {
  for (Frame& frame : capture.frames) {
    insert(frame, 0, {0, 0, 12, 0, static_cast<std::uint8_t>(capture.link), 0, 0, 0, 0xFF, 0xFF, 0, 0});
  }
  capture.link = capture::LinkType::ppi;
}

void see_twice(Capture& capture) {
  for (Frame frame : std::vector(capture.frames)) {
    frame.time += 1ns;
    capture.frames.push_back(std::move(frame));
  }
  sort_by_time(capture.frames);
}

/// Each 20 ms, one core writes its frames and then the other.
void write_by_core(Capture& capture) {
  const auto place = [](const Frame& frame) {
    return std::pair(frame.time.time_since_epoch() / 20ms, frame.time.time_since_epoch().count() / 7 % 2);
  };
  std::stable_sort(capture.frames.begin(), capture.frames.end(),
                   [&](const Frame& a, const Frame& b) { return place(a) < place(b); });
}

template <std::int64_t Microseconds>
void shift_replies(Frame& frame) {
  frame.time += 60s + (frame.is_request ? 0us : std::chrono::microseconds(Microseconds));
}

template <std::size_t Files>
void rotate_files(Capture& capture) {
  for (std::size_t i = 0; i < capture.frames.size(); ++i) {
    capture.frames[i].file += i * Files / capture.frames.size();
  }
}

/// Frames of one instant stay together, since nothing else would keep their order.
template <std::size_t Files>
void spread_files(Capture& capture) {
  std::size_t turn = 0;
  Instant last = Instant::min();
  for (Frame& frame : capture.frames) {
    turn += std::exchange(last, frame.time) != frame.time ? 1U : 0U;
    frame.file = frame.file * Files + turn % Files;
  }
}

template <std::int64_t Microseconds>
void skew_files(Capture& capture) {
  spread_files<2>(capture);
  for (Frame& frame : capture.frames) {
    frame.time += std::chrono::microseconds(frame.file % 2 == 0 ? 0 : Microseconds);
  }
}

void stagger_files(Capture& capture) {
  spread_files<2>(capture);
  const std::size_t count = capture.frames.size();
  std::size_t place = 0;
  std::erase_if(capture.frames, [&](const Frame& frame) {
    ++place;
    return frame.file % 2 == 0 ? place < count / 4 : place > count - count / 4;
  });
}

constexpr auto alterations = std::to_array<Alteration>({
    {"a second tenant", true, add_tenant},
    {"other traffic", true, add_strangers},
    {"a VLAN for each plane", true, each<[](Frame& f) {
       tag(f, static_cast<std::uint8_t>(1 + f.time.time_since_epoch().count() / 7 % 3));
     }>},
    {"a hop-by-hop header", true, each<add_hop_by_hop>},
    {"one source port", false, each<[](Frame& f) { udp::SourcePort::store(udp_of(f), roce_udp_port); }>},
    {"other source ports", false, each<[](Frame& f) { udp_of(f)[1] ^= 0x55U; }>},
    {"other addresses", false, each<rewrite_addresses>},
    {"a cut", false, each<cut<160>>},
    {"a cut and zeros", false, each<cut_and_pad>},
    {"a cut and IP lengths to fit", false, each<[](Frame& f) { cut<150>(f), correct_ip_lengths(f); }>},
    {"a cut and all lengths to fit", false, each<[](Frame& f) { cut<150>(f), correct_all_lengths(f); }>},
    {"all lengths to fit", false, each<correct_all_lengths>},
    {"UDP checksums", false, each<[](Frame& f) { udp::Checksum::store(udp_of(f), 1 + f.bytes.size()); }>},
    {"a trailer", true, each<add_trailer>},
    {"a cut and a trailer", false, each<[](Frame& f) { cut<160>(f), add_trailer(f); }>},
    {"a timestamp header", true,
     each<[](Frame& f) { insert(f, 12, {0xD2, 0x8B, 0, 1, 0, 0x10, 1, 2, 3, 4, 5, 6, 7, 8}); }>},
    {"VXLAN", true, each<[](Frame& f) { put_in_udp(f, 4789, {8, 0, 0, 0, 0, 0, 7, 0}); }>},
    {"Geneve", true, each<[](Frame& f) { put_in_udp(f, 6081, {1, 0, 0x65, 0x58, 0, 0, 7, 0, 1, 2, 3, 0}); }>},
    {"TZSP", true, each<[](Frame& f) { put_in_udp(f, 37008, {1, 0, 0, 1, 0, 10, 1, 9, 1}); }>},
    {"ERF", true, put_in_erf},
    {"PPI", true, put_in_ppi},
    {"a snap length", false, [](Capture& capture) { capture.snap_length = 200; }},
    {"a bond", false, see_twice},
    {"a dumper's cores", true, write_by_core},
    {"replies 37 s early", false, each<shift_replies<-37'000'000>>},
    {"replies 5 ms late", false, each<shift_replies<5000>>},
    {"rotated files", true, rotate_files<5>},
    {"files side by side", true, spread_files<3>},
    {"files 200 us apart", false, skew_files<200>},
    {"files 3 ms apart", false, skew_files<3000>},
    {"files 37 s apart", false, skew_files<37'000'000>},
    {"files that start and end apart", false, stagger_files},
});

}  // namespace

Capture::Capture(const Shots& shots) {
  for (const Shot& shot : shots) {
    const Offsets at = parse_envelope(shot.frame)->offsets;
    const Opcode opcode{shot.frame[at.bth]};
    frames.push_back({shot.time, shot.frame, at,
                      is_write(opcode) || opcode == Opcode::probe || opcode == Opcode::endpoint_request});
  }
}

std::vector<std::string> Capture::to_files() const {
  std::map<std::size_t, capture::PcapngWriter> writers;
  for (const Frame& frame : frames) {
    const auto [place, is_new] = writers.try_emplace(frame.file, "", snap_length);
    if (is_new) {
      place->second.add_interface("", link);
    }
    place->second.add(frame.time, {}, capture::PcapngWriter::Direction::inbound, frame.bytes);
  }
  std::vector<std::string> files;
  files.reserve(writers.size());
  for (auto& [number, writer] : writers) {
    files.push_back(writer.take_bytes());
  }
  return files;
}

std::span<const Alteration> all_alterations() {
  return alterations;
}

}  // namespace mrc::samples
