// The story with one thing wrong, for each rule.
#include "harness/dev/samples/sample.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::samples {
namespace {

using namespace std::chrono_literals;
using namespace wire;
using Line = Story::Line;
using S = Story;

struct Violation {
  monitor::RuleId rule;
  std::string_view summary;
  void (*edit)(Story&);
  std::vector<int> trimmed = {7};
};

Write& write(S& s, int number, bool again = false) {
  return *s.write(number, again).packet.as<Write>();
}
Sack& sack(S& s, int number, bool again = false) {
  return *s.sack(number, again).packet.as<Sack>();
}
Neth& nack(S& s) {
  return *s.nack(7).packet.as<Neth>();
}
Aeth& aeth(S& s, int number) {
  return *s.ack(number).packet.as<Aeth>();
}
template <class Body>
Body& first(S& s, Opcode opcode) {
  return *s.first(opcode).packet.as<Body>();
}

/// Sends the packet without its TSETH, but with BTH.ts.
void drop_tseth(S& s) {
  write(s, 9).tseth.reset();
}

void cut_cc_state(S& s) {
  static std::array<std::uint8_t, Sack::size> header;
  write_header(header.data(), sack(s, 1));
  s.sack(1).packet.body = Opaque{Bytes(header).first(28)};
}

void add_second_srh(S& s) {
  static const IpAddress segment = *IpAddress::parse("fcbb:bbbb:1::");
  Line& line = s.write(14);
  line.packet.outer = {line.packet.ip, Srh{.segments = segment.octets()}};
  line.rewrite = [](Buffer& frame) {
    constexpr std::ptrdiff_t at = ether::size + ipv6::size;
    constexpr std::ptrdiff_t size = Srh::fixed_size + Srh::segment_size;
    Buffer copy(frame.begin() + at, frame.begin() + at + size);
    srh::NextHeader::store(copy.data(), protocol::routing);
    frame.insert(frame.begin() + at, copy.begin(), copy.end());
    ipv6::PayloadLength::store(&frame[ether::size], frame.size() - at);
  };
}

void send_beyond_window(S& s) {
  s.for_each<Sack>([](Packet& /*packet*/, Sack& each) { each.mpr = 1; });
  s.silence(Opcode::sack, 3s, 5s);
  s.silence(Opcode::ack, 3s, 5s);
  Line beyond = s.write(15);
  beyond.time += 1us;
  beyond.packet.bth.psn = Story::first_psn + 200;
  s.lines.push_back(beyond);
}

/// Nothing follows the SACK of this packet.
void end_at(S& s, int number) {
  s.lines.remove_if([end = s.sack(number).time](const Line& line) { return line.time > end; });
}

/// The SACK of packet 8 says that all before it has arrived.
void pass_over_7(S& s) {
  end_at(s, 8);
  Line& line = s.sack(8);
  Sack& each = *line.packet.as<Sack>();
  each.cack_psn = line.packet.bth.psn = Story::first_psn + 8;
  each.ack_psn_offset = 0;
  each.sack_bitmap = 1;
  each.ooo_count = 0;
}

void never_resend(S& s) {
  const Instant from = s.write(7, true).time;
  s.remove(s.write(7, true));
  s.lines.remove_if([&](const Line& line) { return line.time > from && !is_write(line.packet.bth.opcode); });
}

/// `edit(Packet&)` says whether the packet is such an answer. Those come again, long after any request.
void stray_answers(S& s, bool (*edit)(Packet&)) {
  for (Line line : std::list(s.lines)) {
    if (edit(line.packet)) {
      line.time += 3s;
      s.lines.push_back(line);
    }
  }
}

template <EndpointOp Op>
bool change_id(Packet& packet) {
  packet.bth.psn = packet.bth.psn + 50;
  return packet.as<Eeth>() != nullptr && packet.as<Eeth>()->op == Op;
}

void share_probe_id(S& s) {
  for (const Line& line : std::list(s.lines)) {
    const auto* probe = line.packet.as<Peth>();
    const auto* answer = line.packet.as<Sack>();
    if ((probe != nullptr && probe->probe_id == 101) ||
        (answer != nullptr && answer->pr && answer->probe_id() == 101)) {
      s.lines.push_back({line.time + 100ns, line.packet});
      ++s.lines.back().packet.udp.sport;
    }
  }
}

std::vector<Violation> packet_violations() {
  return {
      {"header-stack", "An opcode that Table 6-2 does not have",
       [](S& s) { s.write(15).packet.bth.opcode = Opcode{0xC4}; }},
      {"icrc", "A wrong iCRC", [](S& s) { s.write(14).rewrite = [](Buffer& frame) { frame.back() ^= 1U; }; }},
      {"tseth-flag", "BTH.ts without a TSETH", drop_tseth},
      {"transport-bth", "An ACK with tver 7", [](S& s) { s.ack(2).packet.bth.tver = 7; }},
      {"timestamp-type", "A TSETH with ftype 0", [](S& s) { write(s, 9).tseth->ftype = 0; }},
      {"rnr-nak", "An RNR NAK", [](S& s) { aeth(s, 15).syndrome = Syndrome{0x21}; }},
      {"sequence-nak", "A PSN sequence NAK", [](S& s) { aeth(s, 15).syndrome = Syndrome::sequence_error; }},
      {"ack-credit", "An ACK with credit 0", [](S& s) { aeth(s, 2).syndrome = Syndrome{0}; }},
      {"endpoint-qpn", "An endpoint response to QPN 1",
       [](S& s) { s.first(Opcode::endpoint_response).packet.bth.dqp = Qpn{1}; }},
      {"port-status-class", "Port status is answered in the data class",
       [](S& s) {
         s.for_each<Eeth>([](Packet& packet, Eeth& /*eeth*/) { packet.ip.dscp = Codepoints{}.no_trim; });
       }},
      {"path-mark", "seth.m is 3", [](S& s) { sack(s, 10).m = PathMark::reserved; }},
      {"trim-keeps-headers", "A trim cuts the TSETH off",
       [](S& s) { s.write(7).packet.body = Trimmed{.meth = Meth{}}; }},
      {"control-psn", "A SACK's BTH.psn is not cack_psn", [](S& s) { s.sack(1).packet.bth.psn = Psn(); }},
      {"control-class", "A SACK in the data class",
       [](S& s) { s.sack(1).packet.ip.dscp = Codepoints{}.no_trim; }},
      {"data-class", "A write with DSCP 0", [](S& s) { s.write(1).packet.ip.dscp = Dscp{0}; }},
      {"udp-checksum", "A UDP checksum", [](S& s) { s.write(1).packet.udp.checksum = 0x1234; }},
      {"trim-keeps-length",
       "A switch corrects the UDP length of a trimmed packet",
       [](S& s) {
         s.write(9).packet.udp.stated_length.reset();
         s.nack(9).packet.udp.stated_length = udp_length(s.write(9).packet);
       },
       {9}},
      {"control-bth", "A SACK with BTH.se", [](S& s) { s.sack(1).packet.bth.se = true; }},
      {"sack-format", "A SACK without its CC_STATE", cut_cc_state},
      {"cc-type", "A SACK with cc_type 1", [](S& s) { sack(s, 1).cc_type = 1; }},
      {"nack-format", "A NACK with cc_type 0", [](S& s) { nack(s).cc_type = 0; }},
      {"probe-format", "A probe without the responder's QPN",
       [](S& s) { first<Peth>(s, Opcode::probe).dpdcid = 0; }},
      {"erth-format", "An endpoint request with op 2",
       [](S& s) {
         first<Erth>(s, Opcode::endpoint_request).op = EndpointOp{2};
         s.remove(s.first(Opcode::endpoint_response));
       }},
      {"eeth-format", "An endpoint response with op 3",
       [](S& s) { first<Eeth>(s, Opcode::endpoint_response).op = EndpointOp{3}; }},
      {"ecn-capable", "A write that is Not-ECT", [](S& s) { s.write(1).packet.ip.ecn = Ecn::not_ect; }},
      {"one-srh", "Two SRHs", add_second_srh},
  };
}

std::vector<Violation> request_violations() {
  return {
      {"opcode-order", "A First in the middle of a message",
       [](S& s) { s.write(11).packet.bth.opcode = Opcode::write_first; }},
      {"segment-size", "A First of half a PMTU",
       [](S& s) { write(s, 0).payload = write(s, 0).payload.first(128); }},
      {"address-step", "RETH.va does not grow", [](S& s) { write(s, 2).reth.va = write(s, 0).reth.va; }},
      {"message-fields", "Another r_key within a message",
       [](S& s) { write(s, 2).reth.r_key = MemoryKey{1}; }},
      {"shared-msn", "Another MSN within a message", [](S& s) { ++write(s, 1).meth.msn; }},
      {"msn", "An MSN is left out", [](S& s) { ++write(s, 15).meth.msn; }},
      {"rqmsn", "RQMSN counts a plain Write too", [](S& s) { ++write(s, 8).meth.rqmsn; }, {9}},
      {"rtx-clear", "A first transmission with rtx",
       [](S& s) { s.sack(14).packet.bth.rtx = s.write(14).packet.bth.rtx = true; }},
      {"rtx-set", "A retransmission without rtx",
       [](S& s) {
         s.write(7, true).packet.ip.dscp = Codepoints{}.trimmable;
         s.sack(7, true).packet.bth.rtx = s.write(7, true).packet.bth.rtx = false;
       }},
      {"other-entropy",
       "Trimmed packets go down the same path again",
       [](S& s) {
         for (const int number : {7, 9, 11, 12}) {
           set_entropy(s.write(number, true).packet, entropy_of(s.write(number).packet));
           sack(s, number, true).entropy = s.nack(number).packet.as<Neth>()->entropy;
         }
       },
       {7, 9, 11, 12}},
      {"window", "A PSN beyond the window", send_beyond_window},
      {"same-request", "A retransmission with another address",
       [](S& s) {
         s.lines.push_back({s.write(14).time + 1us, s.write(14).packet});
         s.lines.back().packet.bth.rtx = true;
         ++s.lines.back().packet.as<Write>()->reth.va;
       }},
      {"ar-before-idle", "No AR before a pause", [](S& s) { s.write(14).packet.bth.a = false; }},
  };
}

std::vector<Violation> reply_violations() {
  return {
      {"pdcids", "A SACK without the requestor's QPN", [](S& s) { sack(s, 1).spdcid = 0; }},
      {"bitmap-agrees", "The bitmap has the PSN after cack_psn",
       [](S& s) { sack(s, 0).sack_bitmap = ~std::uint64_t{0}; }},
      {"ooo-agrees", "ooo_count falls by more than cack_psn rises", [](S& s) { sack(s, 0).ooo_count = 9; }},
      {"mpr-present", "seth.mpr comes and goes", [](S& s) { sack(s, 1).mpr = 8; }},
      {"mpr-zero", "seth.mpr changes, on a device without dynamic MPR",
       [](S& s) {
         s.for_each<Sack>([](Packet& /*packet*/, Sack& each) { each.mpr = 8; });
         sack(s, 1).mpr = 4;
       }},
      {"bytes-rise", "rcvd_bytes falls", [](S& s) { sack(s, 1).rcvd_bytes = 0; }},
      {"sack-timestamp", "A SACK with another timestamp", [](S& s) { sack(s, 9).tx_timestamp -= 9; }},
      {"port-reflected", "seth.entropy is 0", [](S& s) { sack(s, 9).entropy = 0; }},
      {"entropy-reflected", "seth.entropy lacks the flow label", [](S& s) { sack(s, 9).entropy &= 0xFFFFU; }},
      {"entropy-of-trigger", "seth.entropy is that of an earlier packet",
       [](S& s) { sack(s, 9).entropy = sack(s, 2).entropy; }},
      {"trigger-named", "ack_psn_offset names an earlier packet",
       [](S& s) { sack(s, 9).ack_psn_offset -= 7; }},
      {"sack-rtx", "The SACK of a retransmission lacks rtx",
       [](S& s) { s.sack(7, true).packet.bth.rtx = false; }},
      {"mark-reflected", "A CE mark is not reported", [](S& s) { sack(s, 10).m = PathMark::none; }},
      {"mark-founded", "seth.m is 1 for a packet that is Not-ECT",
       [](S& s) {
         s.write(1).packet.ip.ecn = Ecn::not_ect;
         sack(s, 1).m = PathMark::skip_once;
       }},
      {"nack-rtx", "The NACK of a first transmission has rtx", [](S& s) { s.nack(7).packet.bth.rtx = true; }},
      {"nack-length", "A trim NACK has its own UDP length",
       [](S& s) { s.nack(7).packet.udp.stated_length.reset(); }},
      {"nack-timestamp", "A NACK with another timestamp", [](S& s) { nack(s).tx_timestamp -= 9; }},
      {"ack-msn", "The AETH's MSN counts messages that never came", [](S& s) { aeth(s, 15).msn += 5; }},
      {"cack", "cack_psn passes a packet that never arrived",
       [](S& s) {
         s.remove(s.write(7));
         s.remove(s.nack(7));
         pass_over_7(s);
       }},
      {"trim-not-received", "cack_psn passes a trimmed packet", pass_over_7},
      {"bitmap", "The bitmap lacks the packet that triggered it",
       [](S& s) {
         sack(s, 9).sack_bitmap &= 7U;
         end_at(s, 9);
       }},
      {"ooo-count", "ooo_count is too high",
       [](S& s) {
         sack(s, 9).ooo_count += 5;
         end_at(s, 9);
       }},
      {"ack-psn", "An ACK names the next PSN", [](S& s) { ++s.ack(15).packet.bth.psn; }},
      {"rcvd-bytes", "rcvd_bytes jumps", [](S& s) { sack(s, 15).rcvd_bytes += 9; }},
  };
}

std::vector<Violation> silence_violations() {
  return {
      {"stops-after-nak", "A new PSN long after a NAK",
       [](S& s) { aeth(s, 14).syndrome = Syndrome::remote_access; }},
      {"request-acked", "A request is never acknowledged", [](S& s) { s.remove(s.ack(14)); }},
      {"nack-resent", "A packet is not sent again after NO_PKT_BUFFER",
       [](S& s) {
         nack(s).nack_reason = NackReason::no_packet_buffer;
         never_resend(s);
       }},
      {"stops-after-nack", "A new PSN long after UNEXP_EVENT",
       [](S& s) { nack(s).nack_reason = NackReason::unexpected_event; }},
      {"probe-answered", "Probes are not answered", [](S& s) { s.silence(Opcode::sack, 1ms, 1s); }},
      {"ar-sacked", "A packet with AR gets no SACK", [](S& s) { s.remove(s.sack(14)); }},
      {"ce-sacked", "A marked packet gets no SACK",
       [](S& s) {
         s.write(14).packet.bth.a = false;
         s.write(14).packet.ip.ecn = Ecn::ce;
         s.remove(s.sack(14));
       }},
      {"rtx-sacked", "A retransmission gets no SACK",
       [](S& s) {
         s.write(14).packet.bth.a = false;
         s.remove(s.sack(14));
         s.write(14).packet.bth.rtx = true;
       }},
      {"trim-nacked", "The second trimmed packet gets no NACK", [](S& s) { s.remove(s.nack(11)); }, {7, 11}},
      {"trim-resent", "A trimmed packet is not sent again", never_resend},
      {"probe-id-echoed", "Answers to probes that were never sent",
       [](S& s) {
         stray_answers(s, [](Packet& packet) {
           Sack* each = packet.as<Sack>();
           if (each != nullptr) {
             each->ack_psn_offset += 50;
           }
           return each != nullptr && each->pr;
         });
       }},
      {"probe-ids-distinct", "Two probes share an id", share_probe_id},
      {"ev-probe-echoed", "Answers to EV probes that were never sent",
       [](S& s) { stray_answers(s, change_id<EndpointOp::ev_probe>); }},
      {"port-status-echoed", "Answers to port status updates that were never sent",
       [](S& s) { stray_answers(s, change_id<EndpointOp::port_status>); }},
      {"operation-echoed", "An EV probe is answered as a port status update",
       [](S& s) { first<Eeth>(s, Opcode::endpoint_response).op = EndpointOp::port_status; }},
  };
}

Sample violation_sample(const Violation& violation) {
  const monitor::Rule& rule = monitor::all_rules[violation.rule.index()];
  const monitor::Vantage vantage =
      rule.needs.vantage == monitor::Vantage::requestor ? rule.needs.vantage : monitor::Vantage::responder;
  Story story({.vantage = vantage, .trimmed = violation.trimmed});
  violation.edit(story);
  const auto trimmed = std::ranges::count_if(
      story.lines, [](const Line& line) { return line.packet.as<Trimmed>() != nullptr; });
  Sample sample{"violations/" + std::string(rule.name) + ".pcapng",
                std::string(violation.summary),
                to_pcapng(story.shots()),
                all_options(vantage),
                story.lines.size(),
                static_cast<std::size_t>(trimmed),
                &rule};
  if (rule.name == "mpr-zero") {
    sample.options[1] = "static-mpr.toml";
  }
  return sample;
}

}  // namespace

std::vector<Sample> violation_samples() {
  std::vector<Sample> samples;
  for (const auto group : {packet_violations, request_violations, reply_violations, silence_violations}) {
    std::ranges::transform(group(), std::back_inserter(samples), violation_sample);
  }
  return samples;
}

}  // namespace mrc::samples
