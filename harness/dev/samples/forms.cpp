// The story as labs capture it.
#include <zlib.h>

#include "harness/dev/samples/sample.hpp"
#include "harness/io/capture/pcapng_writer.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::samples {
namespace {

using namespace std::chrono_literals;
using capture::LinkType;
using monitor::Vantage;
using Change = std::function<void(Buffer&)>;

constexpr std::ptrdiff_t macs_size = 12;

void add_fcs(Buffer& frame) {
  const auto fcs = static_cast<std::uint32_t>(crc32(0, frame.data(), static_cast<uInt>(frame.size())));
  frame.resize(frame.size() + 4);
  wire::store_icrc(MutableBytes(frame).last(4), fcs);
}

Change tags(const Buffer& bytes) {
  return [bytes](Buffer& frame) { frame.insert(frame.begin() + macs_size, bytes.begin(), bytes.end()); };
}

/// `gre` is all between the outer IPv4 header and the frame.
Change mirror(const Buffer& gre) {
  return [gre](Buffer& frame) {
    Buffer outer{2, 0, 0, 0,    0, 9,  2,  0, 0, 0,   0,  8,   8, 0,   0x45, 0,   0,
                 0, 0, 0, 0x40, 0, 64, 47, 0, 0, 198, 51, 100, 8, 198, 51,   100, 9};
    wire::ipv4::TotalLength::store(&outer[wire::ether::size], wire::ipv4::size + gre.size() + frame.size());
    wire::ipv4::update_checksum(&outer[wire::ether::size]);
    frame.insert(frame.begin(), gre.begin(), gre.end());
    frame.insert(frame.begin(), outer.begin(), outer.end());
  };
}

Buffer padded(Buffer bytes, std::size_t size) {
  bytes.resize(size);
  return bytes;
}

Change cut_to(std::size_t size) {
  return [size](Buffer& frame) { frame.resize(std::min(frame.size(), size)); };
}

Buffer in_link(Bytes frame, LinkType link) {
  Buffer head;
  if (link == LinkType::cooked) {
    head = padded({0, 0, 0, 1, 0, 6}, 14);
    head.insert(head.end(), {frame[12], frame[13]});
  } else if (link == LinkType::cooked2) {
    head = padded({frame[12], frame[13], 0, 0, 0, 0, 0, 2, 0, 1, 0, 6}, 20);
  }
  head.insert(head.end(), frame.begin() + (link == LinkType::ethernet ? 0 : macs_size + 2), frame.end());
  return head;
}

void leave_length_stale(Story& story) {
  const std::uint16_t length = udp_length(story.write(7).packet);
  story.write(7).rewrite = [length](Buffer& frame) {
    wire::ipv6::PayloadLength::store(&frame[wire::ether::size], length);
  };
}

void source_route(Story& story) {
  static const IpAddress segment = *IpAddress::parse("fcbb:bbbb:1001:2003:1002:d001::");
  for (Story::Line& line : story.lines) {
    wire::IpHeader outer = line.packet.ip;
    outer.dst = segment;
    line.packet.outer = {outer, wire::Srh{.segments = segment.octets()}};
  }
}

/// Like a receive offload, which keeps the first datagram's headers.
void join_two(Story& story) {
  const Shots shots = story.shots();
  const auto second = std::ranges::find(shots, story.write(12).time, &Shot::time);
  story.write(11).rewrite = [tail = second->frame](Buffer& frame) {
    constexpr std::size_t udp = wire::ether::size + wire::ipv6::size;
    frame.insert(frame.end(), tail.begin() + udp + wire::udp_header_size, tail.end());
    wire::ipv6::PayloadLength::store(&frame[wire::ether::size], frame.size() - udp);
    wire::udp::Length::store(&frame[udp], frame.size() - udp);
  };
  story.remove(story.write(12));
}

/// Like a mirror of a switch's input and of its output.
void mirror_twice(Story& story) {
  for (const Story::Line& line : std::list(story.lines)) {
    story.lines.push_back({line.time + 2us, line.packet});
    --story.lines.back().packet.ip.ttl;
  }
}

/// Like a test that is run twice with the same QPNs and first PSN, but other buffers.
void connect_again(Story& story) {
  for (const Story::Line& line : std::list(story.lines)) {
    story.lines.push_back({line.time + 10s, line.packet});
    if (auto* write = story.lines.back().packet.as<wire::Write>()) {
      write->reth.va += 0x100000;
    }
  }
}

struct Form {
  std::string name;
  std::string summary;
  Change change = {};
  void (*edit)(Story&) = nullptr;
  std::string warning = {};
  Story::Setup setup = {};
  std::vector<LinkType> links = {LinkType::ethernet};
  std::uint32_t snap_length = 0;
};

Sample make(const Form& form) {
  Story story(form.setup);
  if (form.edit != nullptr) {
    form.edit(story);
  }
  Shots shots = story.shots();
  for (Shot& shot : shots) {
    if (form.change) {
      form.change(shot.frame);
    }
  }
  const auto trimmed = std::ranges::count_if(
      story.lines, [](const Story::Line& line) { return line.packet.as<wire::Trimmed>() != nullptr; });
  return {"forms/" + form.name + ".pcapng",
          form.summary,
          to_pcapng(shots, form.links, form.snap_length),
          all_options(form.setup.vantage),
          shots.size(),
          static_cast<std::size_t>(trimmed),
          nullptr,
          form.warning};
}

}  // namespace

std::string to_pcapng(const Shots& shots, const std::vector<LinkType>& links, std::uint32_t snap_length) {
  capture::PcapngWriter writer("Made by the reference of the MRC conformance suite", snap_length);
  std::vector<capture::PcapngWriter::Interface> interfaces;
  interfaces.reserve(links.size());
  for (const LinkType link : links) {
    interfaces.push_back(writer.add_interface("plane" + std::to_string(interfaces.size()), link));
  }
  for (std::size_t i = 0; i < shots.size(); ++i) {
    writer.add(shots[i].time, interfaces[i % links.size()], capture::PcapngWriter::Direction::inbound,
               in_link(shots[i].frame, links[i % links.size()]));
  }
  return writer.take_bytes();
}

std::vector<std::string> all_options(Vantage vantage) {
  return {"--dut", "reference", "--vantage", std::string(name(vantage)), "--complete"};
}

std::vector<Sample> form_samples() {
  const Buffer erspan2 = padded({0x10, 0, 0x88, 0xBE, 0, 0, 0, 1, 0x10}, 16);
  Buffer erspan3 = padded({0x10, 0, 0x22, 0xEB, 0, 0, 0, 1, 0x20}, 28);
  erspan3[19] = 1;  // A subheader follows.
  const std::vector<Form> forms{
      {"responder",
       "Writes, WriteIMMs, disorder, a trim, a mark, probes and port status, taken at the responder"},
      {.name = "requestor", .summary = "The same at the requestor", .setup = {Vantage::requestor}},
      {.name = "path", .summary = "The same between them", .setup = {Vantage::path}},
      {.name = "ipv4", .summary = "Over IPv4", .setup = {.ipv4 = true}},
      {"srv6", "Under SRv6 with an SRH", {}, source_route},
      {"vlan", "In a VLAN", tags({0x81, 0, 0x60, 100})},
      {"qinq", "With two tags", tags({0x88, 0xA8, 0, 7, 0x81, 0, 0x60, 100})},
      {"fcs", "With the Ethernet FCS", add_fcs},
      {.name = "link-types",
       .summary = "On four interfaces: Ethernet, Linux cooked v1 and v2, and raw IP",
       .links = {LinkType::ethernet, LinkType::cooked, LinkType::cooked2, LinkType::raw}},
      {"erspan1", "Mirrored in ERSPAN I", mirror({0, 0, 0x88, 0xBE})},
      {"erspan2", "Mirrored in ERSPAN II", mirror(erspan2)},
      {"erspan3", "Mirrored in ERSPAN III, with its subheader", mirror(erspan3)},
      {"gre-8949", "Mirrored in GRE 0x8949", mirror(padded({0, 0, 0x89, 0x49}, 26))},
      {"stale-trim", "The trimmed packet keeps its IP length", {}, leave_length_stale},
      {.name = "snap-length",
       .summary = "With a snap length of 120",
       .warning = "snap length",
       .snap_length = 120},
      {"mirror-cut", "A mirror cuts frames to 160 bytes", cut_to(160), nullptr, "cut by a mirror"},
      {"mirror-cut-stale-trim", "A mirror cuts frames to the trim size, and the trim is stale", cut_to(128),
       leave_length_stale, "cut by a mirror"},
      {"mirror-duplicates", "Each frame is mirrored twice", {}, mirror_twice},
      {"joined", "A receive offload joins two datagrams", {}, join_two, "joined"},
      {"mid-connection",
       "It starts in the middle of a message",
       {},
       [](Story& story) {
         story.lines.remove_if(
             [start = story.write(5).time](const Story::Line& line) { return line.time < start; });
       }},
      {"reconnected", "The same QPs are connected again, with the same first PSN", {}, connect_again},
  };
  std::vector<Sample> samples(forms.size());
  std::ranges::transform(forms, samples.begin(), make);

  Sample cut = samples.front();
  cut.file = "forms/ends-early.pcapng";
  cut.summary = "The file stops inside its last frame";
  cut.bytes.resize(cut.bytes.size() - 40);
  --cut.mrc_frames;
  cut.warning = "ends early";
  samples.push_back(cut);

  Story roce({});
  roce.lines.remove_if([](const Story::Line& line) { return line.packet.as<wire::Write>() == nullptr; });
  roce.for_each<wire::Write>(
      [](wire::Packet& packet, wire::Write& /*write*/) { packet.bth.opcode = wire::Opcode{0x0A}; });
  samples.push_back({"forms/plain-roce.pcapng", "Opcodes of plain RoCEv2, which are counted and not judged",
                     to_pcapng(roce.shots())});
  return samples;
}

}  // namespace mrc::samples
