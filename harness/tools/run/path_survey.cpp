#include "harness/tools/run/path_survey.hpp"

#include <fmt/format.h>

#include "conformance/tester/requestor_peer.hpp"
#include "conformance/tester/responder_peer.hpp"
#include "harness/tools/run/dscp_checks.hpp"
#include "harness/tools/run/icmp_quote.hpp"
#include "harness/tools/run/path_load.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::runner {

using namespace tester;

namespace {

using wire::Opcode;
using wire::Packet;

Explains sent(std::function<bool(const Packet&)> is_like, Evidence strongest = Evidence::circumstantial) {
  return cases_with(Direction::to_device, std::move(is_like), strongest);
}

Explains sent(Opcode opcode) {
  return sent([opcode](const Packet& p) { return p.bth.opcode == opcode; });
}

Explains device_writes() {
  return cases_with(Direction::from_device, [](const Packet& p) { return is_write(p.bth.opcode); });
}

/// Sends up to three times, until `is_done`.
bool insist(Bench& bench, const std::function<void()>& send, const std::function<bool()>& is_done) {
  const Duration reply = bench.profile().timing.reply;
  return std::ranges::any_of(std::array{reply / 4, reply / 4, reply}, [&](Duration wait) {
    send();
    return bench.wait_until(is_done, bench.now() + wait);
  });
}

/// The tester as a requestor on one plane.
struct Sender {
  Sender(Bench& on, Plane where, std::uint32_t pmtu = 256)
      : bench(on), plane(where), peer(on, {.pmtu = pmtu}) {}

  /// The first packet from the device that `answers`, or null.
  const Record* ask(Packet packet, const Peer::Match& answers) {
    packet.ethernet = bench.envelope(packet.ip.dscp, plane).ethernet;
    return peer.ask(packet, answers, plane);
  }
  /// Whether the write gets any answer, or reaches memory.
  bool arrives(const Packet& write) {
    return ask(write, [](const Record& /*any*/) { return true; }) != nullptr || peer.is_placed(write);
  }

  Bench& bench;
  Plane plane;
  RequestorPeer peer;
};

bool is_any_sack(const Record& record) {
  return record.as<wire::Sack>() != nullptr;
}

/// Whether a write gets a SACK that `holds`, or no SACK at all, which is another doubt.
bool is_reflected(Sender& sender, const Packet& write, const std::function<bool(const wire::Sack&)>& holds) {
  const Record* sack = sender.ask(write, is_any_sack);
  return sack == nullptr || holds(*sack->as<wire::Sack>());
}

/// Whether the device's host has shown that `write` arrives as `is_intact` wants it.
bool is_quoted_intact(Sender& sender, const Packet& write,
                      const std::function<bool(const wire::IpHeader&)>& is_intact) {
  if (write.outer || sender.plane != Plane{}) {
    return false;
  }
  const std::vector<wire::IpHeader> quotes = quotes_of(sender.bench, write);
  return !quotes.empty() && std::ranges::all_of(quotes, is_intact);
}

/// The NACK for a trimmed write, or null.
const Record* trim_nack(Sender& sender, Dscp mark, Packet& write) {
  write = sender.peer.packets(1)[0];
  write.ethernet = sender.bench.envelope(mark, sender.plane).ethernet;
  Buffer frame = encode(write);
  wire::trim(frame, /*keep=*/206, mark);
  insist(
      sender.bench, [&] { sender.peer.send(write, frame, sender.plane); },
      [&] { return sender.peer.find(is_nack) != nullptr; });
  return sender.peer.find(is_nack);
}

/// Whether a NACK on `plane`, for one of these reasons, brings a retransmission. It must do so twice, since a
/// device may send one of its own accord.
bool brings_resend(Bench& bench, Plane plane, std::initializer_list<wire::NackReason> reasons) {
  return std::ranges::any_of(reasons, [&](wire::NackReason reason) {
    ResponderPeer peer(bench);
    peer.answer(ResponderPeer::Answers::nothing);
    const Records& copies = peer.copies(peer.await_packet(peer.post_write(8).first_psn).bth().psn);
    const auto is_resent = [&] {
      const Record* latest = copies.back();
      Packet nack = peer.make_nack(*latest, reason);
      nack.ethernet = bench.envelope(nack.ip.dscp, plane).ethernet;
      return insist(bench, [&] { bench.send(nack, plane); }, [&] { return copies.back() != latest; });
    };
    bench.settle();
    const bool once = is_resent();
    return once && is_resent();
  });
}

class PathSurvey {
 public:
  PathSurvey(Bench& bench, RigChecks& checks, Doubts& doubts)
      : bench_(bench), checks_(checks), doubts_(doubts) {}

  void run() {
    for (const Encapsulation form : bench_.encapsulations()) {
      if (bench_.facts().blocked.contains(form)) {
        continue;
      }
      bench_.restart(form);
      for (std::size_t index = 0; index < bench_.planes(); ++index) {
        plane_ = static_cast<Plane>(index);
        try_requests();
        try_marks();
        try_trims();
        try_nacks();
      }
      try_feedback();
      try_longest_packets();
    }
    try_srv6();
  }

 private:
  /// Unless `crosses`, adds a doubt. `seen` and `act` make a sentence: "SEEN, as when the path ACT". One that
  /// a legal device may cause is `quiet`: it gives no warning.
  void test(const std::string& seen, std::string_view act, Explains explains,
            const std::function<bool()>& crosses, std::vector<RequirementId> unexercised = {},
            bool quiet = false) {
    try {
      if (shown_.contains(seen) || crosses()) {
        return;
      }
    } catch (const Stop&) {
      // The device is too broken for it.
    }
    shown_.insert(seen);
    const Doubt& doubt = doubts_.emplace_back(
        Doubt{fmt::format("{}: either the path {}, or the device is at fault", seen, act), cable_directly,
              std::move(explains), std::move(unexercised)});
    if (!quiet) {
      checks_.add({.check = "path",
                   .health = Health::warning,
                   .message = doubt.reason + ". " + doubt.advice,
                   .costs_verdicts = true});
    }
  }

  void try_requests() {
    const wire::Codepoints& points = bench_.profile().codepoints;
    const Explains any_write = sent([](const Packet& p) { return is_write(p.bth.opcode); });
    test("A write gets no ACK", "drops ACKs", any_write, [&] {
      Sender sender(bench_, plane_);
      return sender.ask(sender.peer.write(8)[0], is_ack) != nullptr;
    });
    test("Neither a write nor a probe gets a SACK", "drops SACKs", any_write, [&] {
      Sender sender(bench_, plane_);
      return sender.ask(sender.peer.make_probe(), is_any_sack) != nullptr ||
             sender.ask(sender.peer.write(8)[0], is_any_sack) != nullptr;
    });
    test("A reliability probe gets no answer", "drops probes", sent(Opcode::probe), [&] {
      Sender sender(bench_, plane_);
      return sender.ask(sender.peer.make_probe(), is_any_sack) != nullptr;
    });
    test("A port status update gets no answer", "drops endpoint operations", sent(Opcode::endpoint_request),
         [&] {
           Sender sender(bench_, plane_);
           const wire::Erth update{.op = wire::EndpointOp::port_status,
                                   .port_status_mask = bench_.all_planes_mask()};
           return sender.ask(sender.peer.make_endpoint_request(update, 1),
                             [](const Record& r) { return r.as<wire::Eeth>() != nullptr; }) != nullptr;
         });
    test("A write with dscp.trimmable_retx has no effect", "drops that DSCP",
         sent([points](const Packet& p) { return p.ip.dscp == points.trimmable_retx; }), [&] {
           Sender sender(bench_, plane_);
           return sender.arrives(sender.peer.resent(sender.peer.write(8)[0]));
         });
  }

  void try_marks() {
    test("A write that is marked CE has no effect", "drops marked packets",
         sent([](const Packet& p) { return is_marked(p); }), [&] {
           Sender sender(bench_, plane_);
           return sender.arrives(with_ce(sender.peer.write(8)[0]));
         });
    // The cases send their requests on the first plane. Once the host has cleared the path, the device is at
    // fault.
    if (plane_ != Plane{}) {
      return;
    }
    test("A CE mark is not reflected", "clears ECN", violations_of({"MRC-7.5.2.3-3", "MRC-7.5.2-3"}), [&] {
      Sender sender(bench_, plane_);
      const Packet write = with_ce(sender.peer.write(8)[0]);
      return keeps_ecn_ ||
             is_reflected(sender, write,
                          [](const wire::Sack& sack) { return sack.m != wire::PathMark::none; }) ||
             (keeps_ecn_ = is_quoted_intact(
                  sender, write, [](const wire::IpHeader& ip) { return ip.ecn == wire::Ecn::ce; }));
    });
    std::vector<RequirementId> by_label{"MRC-7.5.2.1-1", "MRC-7.5.2.2-2", "MRC-7.5.2.3-1"};
    by_label.insert(by_label.end(), by_ev_.begin(), by_ev_.end());
    test("The flow label is not reflected", "changes the flow label", violations_of(by_label), [&] {
      Sender sender(bench_, plane_);
      const Packet write = sender.peer.write(8)[0];
      const wire::Entropy entropy = entropy_of(write);
      return keeps_label_ || write.ip.src.is_v4() ||
             is_reflected(sender, write,
                          [&](const wire::Sack& sack) {
                            return reflects(sack.entropy, entropy) || !reflects_port(sack.entropy, entropy);
                          }) ||
             (keeps_label_ = is_quoted_intact(sender, write, [&](const wire::IpHeader& ip) {
                return ip.flow_label == write.ip.flow_label;
              }));
    });
  }

  void try_trims() {
    const wire::Codepoints& points = bench_.profile().codepoints;
    for (const Dscp mark : std::set{points.trimmed, points.trimmed_lasthop}) {
      const auto has_mark = [points, mark](const Packet& p) { return points.trim_mark(p) == mark; };
      test(fmt::format("A write with the trim mark {} is placed", raw(mark)), "remarks that DSCP",
           sent(has_mark, Evidence::conclusive),
           [&] { return plane_ != Plane{} || !try_dscps(bench_, {mark}).at(mark).is_placed; });
      if (!bench_.device().has(Capability::trim_nack)) {
        continue;
      }
      Packet write;
      const Record* nack = nullptr;
      const std::vector<RequirementId> by_silence{"MRC-7.5-3", "MRC-7.5.3-1"};
      test(
          fmt::format("A packet trimmed with DSCP {} gets no NACK", raw(mark)),
          "drops that DSCP or a false UDP length, as a firewall that tracks connections does", sent(has_mark),
          [&] {
            Sender sender(bench_, plane_);
            return (nack = trim_nack(sender, mark, write)) != nullptr;
          },
          mark == points.trimmed ? by_silence : std::vector<RequirementId>());
      test("A trim NACK has the UDP length of what was left", "repairs UDP lengths",
           violations_of({"MRC-7.5.5.6-1"}), [&] {
             const std::size_t cut = encoded_size(write) - 206;
             return nack == nullptr || udp_length(nack->packet()) + cut != udp_length(write);
           });
    }
  }

  void try_nacks() {
    using enum wire::NackReason;
    test("A NACK brings no retransmission", "drops NACKs or dscp.trimmable_retx", device_writes(),
         [&] { return brings_resend(bench_, plane_, {no_resource, no_packet_buffer}); });
    test("A trim NACK brings no retransmission",
         "drops a false UDP length, as a firewall that tracks connections does",
         sent([](const Packet& p) { return p.bth.opcode == Opcode::nack && p.udp.stated_length; }),
         [&] { return brings_resend(bench_, plane_, {sparing_nack, trimmed}); });
  }

  /// Only a SACK can move the PSN range while no ACK comes.
  void try_feedback() {
    bool has_labels = bench_.addressing().tester.is_v4();
    test(
        "SACKs do not move the device's window", "drops SACKs", device_writes(),
        [&] {
          ResponderPeer peer(bench_);
          peer.answer(ResponderPeer::Answers::sacks_only);
          const bool has_moved = peer.await_stop(peer.post_zeros(peer.range() + 8).last_psn());
          has_labels = has_labels || std::ranges::any_of(peer.writes(), [](const Record* r) {
                         return r->packet().ip.flow_label != 0;
                       });
          return has_moved;
        },
        {}, /*quiet=*/true);
    test(
        "The device's flow labels are all 0", "clears them", violations_of(by_ev_),
        [&] { return has_labels; }, {}, /*quiet=*/true);
    test("A write with dscp.no_trim does not arrive", "drops that DSCP",
         violations_of({"MRC-6.2.3-2", "MRC-7.4.5-2"}), [&] {
           ResponderPeer peer(bench_, {.trim_nack = bench_.api_lacks(capability_flags)});
           return peer.await_stop(peer.post_write(8).first_psn);
         });
  }

  /// Preflight has tried the PMTU without the optional headers.
  void try_longest_packets() {
    const std::uint32_t pmtu = bench_.profile().pmtu;
    const auto is_full = [pmtu](const Packet& p) {
      return p.as<wire::Write>() != nullptr && p.as<wire::Write>()->payload.size() == pmtu;
    };
    test("A full WriteIMM has no effect", "has too small an MTU", sent(is_full), [&] {
      Sender sender(bench_, Plane{}, pmtu);
      sender.peer.post_receives(1);
      return sender.arrives(with_timestamp(sender.peer.write_imm_if_offered(pmtu)[0], {1}));
    });
    test("A full WriteIMM from the device does not arrive", "has too small an MTU",
         cases_with(Direction::from_device, is_full), [&] {
           ResponderPeer peer(bench_, {.pmtu = pmtu});
           return peer.await_stop(
               (bench_.device().max_wimm > 0 ? peer.post_write_imm(pmtu) : peer.post_write(pmtu)).first_psn);
         });
  }

  void try_srv6() {
    const std::vector<RequirementId> outer{"MRC-7.4.3-2", "MRC-9.2-1",     "MRC-9.3.1-6",
                                           "MRC-9.3.5-1", "MRC-9.3.5.1-1", "MRC-9.4.2-1"};
    for (const Encapsulation form : std::span(bench_.encapsulations()).subspan(1)) {
      test("SRv6 packets do not cross as they were sent", "drops or routes them", violations_of(outer), [&] {
        if (bench_.facts().blocked.contains(form)) {
          return false;
        }
        bench_.restart(form);
        ResponderPeer peer(bench_);
        const Record& write = peer.await_packet(peer.post_write(8).first_psn);
        return lists(*peer.connection().ev_profile, peer.path_of(write));
      });
    }
  }

  Bench& bench_;
  RigChecks& checks_;
  Doubts& doubts_;
  Plane plane_{};
  std::set<std::string> shown_;
  bool keeps_ecn_ = false;
  bool keeps_label_ = false;
  /// A requestor may know its EVs by their flow labels.
  std::vector<RequirementId> by_ev_{"MRC-7.4.4-9", "MRC-9.3.1-1", "MRC-9.3.1-4", "MRC-9.3.1-5",
                                    "MRC-9.3.1-7", "MRC-9.3.1-8", "MRC-9.3.2-2"};
};

const Record* frame_of(const Finding& finding, const Trace& trace) {
  const std::size_t number = raw(finding.claim.frame.value_or(FrameNumber{}));
  return number >= 1 && number <= trace.size() ? &trace[number - 1] : nullptr;
}

/// A path damages frames at random. A device gets every packet of one kind wrong.
bool may_be_damaged_by_path(const Finding& finding, const Trace& trace) {
  const Record* named = frame_of(finding, trace);
  if (named == nullptr || named->direction != Direction::from_device || !is_damaged(*named)) {
    return false;
  }
  int damaged = 0;
  for (const Record& record : trace) {
    if (record.direction == Direction::from_device && record.parsed && record.opcode == named->opcode) {
      if (!is_damaged(record)) {
        return true;
      }
      ++damaged;
    }
  }
  return damaged < 4;
}

/// A path that fills in a UDP checksum fills in the right one (RFC 768).
bool has_true_udp_checksum(const Finding& finding, const Trace& trace) {
  const Record* named = frame_of(finding, trace);
  if (finding.requirement != RequirementId("MRC-7.5.5.2-2") || named == nullptr || !named->parsed ||
      !*named->parsed) {
    return false;
  }
  const Packet& packet = named->packet();
  const Bytes datagram = (*named->parsed)->inner.last(datagram_size(packet));
  return packet.udp.checksum == wire::udp_checksum(packet.ip.src, packet.ip.dst, datagram);
}

/// No exchange can clear the path of these: only the case itself sends such frames, or only the device knows
/// what it sent.
void add_standing_doubts(Doubts& doubts) {
  const auto add = [&](std::string_view act, Explains explains) {
    doubts.push_back({fmt::format("Either the path {}, or the device is at fault", act), cable_directly,
                      std::move(explains)});
  };
  add("remarks the DSCP", violations_of({"MRC-7.4.8-1", "MRC-7.5.5.1-1", "MRC-7.5.5.1-2"}));

  add("changes the flow label", violations_of({"MRC-9.1-1"}));
  add("clears ECN", violations_of({"MRC-8.2-5"}));
  add("drops such packets",
      violations_of({"MRC-6.3.5-1", "MRC-7.5.5.2-1", "MRC-7.5.5.3-2"}, Evidence::circumstantial));
  add("has damaged the frame", may_be_damaged_by_path);
  add("fills in the UDP checksum", has_true_udp_checksum);
}

}  // namespace

void survey_path(Bench& bench, RigChecks& checks, Doubts& doubts) {
  const std::size_t known = checks.all().size();
  if (const std::optional<std::string> fault =
          find_fault_under(bench, {.pmtu = bench.profile().pmtu, .uses_several_planes = true})) {
    checks.add({.check = "path",
                .health = Health::warning,
                .message = *fault + ". A failure that this could explain will be INCONCLUSIVE",
                .costs_verdicts = true});
  }
  PathSurvey(bench, checks, doubts).run();
  add_standing_doubts(doubts);
  if (checks.all().size() == known) {
    checks.add({"path", "", Health::ok, "each kind of frame crosses, and bursts arrive whole and in order"});
  }
}

}  // namespace mrc::runner
