// Where an EV goes in a packet, and which EVs appear (7.4.3, 9.1, 9.2, 9.3.5, 9.4).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// First transmissions and retransmissions.
const Records& exercise(ResponderPeer& peer) {
  peer.post_packets(4 * profile_size);
  peer.await_completions();
  peer.answer(Answers::after_a_trim);
  peer.post_packets(2 * profile_size);
  peer.await_completions();
  return peer.writes();
}

QpOptions listing(Bench& bench, EvFormat format) {
  QpOptions options = with_listed_evs(bench, format);
  // An EV of two parts differs in both, so that halves of different EVs do not pass for a whole.
  if (format == EvFormat::structured || format == EvFormat::srv6_srh) {
    std::uint8_t step = 0;
    for (Ev& ev : options.evs->evs) {
      ev.value.at(format == EvFormat::structured ? 1 : 15) ^= static_cast<std::uint8_t>(16 * step++);
    }
  }
  return options;
}

/// The EVs are in the right place if most first transmissions, and most retransmissions, have one of the
/// profile's.
void check_place(Bench& bench, RequirementId requirement, ResponderPeer& peer, std::string_view place) {
  const EvProfile& profile = *peer.connection().ev_profile;
  const Records& all = exercise(peer);
  for (const bool rtx : {false, true}) {
    const Records kind = all.where([&](const Record* write) { return write->bth().rtx == rtx; });
    const Records writes =
        kind.where([&](const Record* write) { return !lists(profile, peer.path_of(*write)); });
    const std::size_t known = kind.size() - writes.size();
    const Record& shown = writes.empty() ? *all.back() : *writes.front();
    const Claim claim{fmt::format("The EV of a {}, in {}", rtx ? "retransmission" : "write", place),
                      fmt::format("one of the profile's {}, such as {}", profile.evs.size(),
                                  peer.show(profile.evs.front())),
                      peer.show(peer.path_of(shown)), shown.number, Evidence::conclusive};
    bench.require(requirement, writes.size() <= known, claim);
    bench.check("MRC-9.3.1-6", writes.empty(), claim);
    bench.check("MRC-9.4.2-1", writes.empty(), claim);
  }
}

void explicit_evs(Bench& bench) {
  ResponderPeer peer(bench, listing(bench, EvFormat::udp_port));
  check_place(bench, "MRC-7.4.3-1", peer, "the UDP source port");
}

/// The monitor judges each field.
void generate(Bench& bench, RequirementId requirement, EvFormat format) {
  ResponderPeer peer(
      bench, {.retry = bench.retry_for_signals(), .evs = generating(format), .nscc = steady_nscc(bench)});
  std::set<decltype(Ev::value)> values;
  for (const Record* write : exercise(peer)) {
    values.insert(peer.path_of(*write).value);
  }
  bench.credit({requirement});
  if (values.size() < 8) {
    bench.undecided(requirement, fmt::format("Only {} generated EVs were used", values.size()));
  }
}

void generated_evs(Bench& bench) {
  bench.need(Capability::generated_ev);
  generate(bench, "MRC-9.4.3-1", EvFormat::udp_port);
}

void structured_evs(Bench& bench) {
  bench.need(Capability::structured_ev);
  if (bench.addressing().tester.is_v4()) {
    throw Stop(Verdict::not_applicable, "The case needs IPv6, and the rig has IPv4");
  }
  if (bench.device().has(Capability::generated_ev)) {
    generate(bench, "MRC-9.1-1", EvFormat::structured);
  }
  if (bench.device().has(Capability::explicit_ev)) {
    ResponderPeer peer(bench, listing(bench, EvFormat::structured));
    check_place(bench, "MRC-9.1-1", peer, "flow label bits 15:0 and the UDP source port");
  }
}

void not_in_step(Bench& bench) {
  constexpr int qps = 6;
  constexpr std::int32_t packets = 21;
  const bool plain = bench.encapsulation() == Encapsulation::ip;
  if (plain) {
    bench.need(Capability::structured_ev);
  }
  const QpOptions options = listing(bench, plain ? EvFormat::structured : format_of(bench.encapsulation()));
  std::deque<ResponderPeer> peers;
  std::set<std::vector<Ev>> walks;
  std::set<Ev> used;
  for (int i = 0; i < qps; ++i) {
    ResponderPeer& peer = peers.emplace_back(bench, options);
    peer.post_packets(packets);
    peer.await_completions();
    std::vector<Ev> walk;
    for (const Record* write : peer.originals()) {
      used.insert(walk.emplace_back(peer.path_of(*write)));
    }
    walks.insert(walk);
  }
  if (used.size() < 4) {
    throw Stop(Verdict::inconclusive, "The QPs hardly rotate", "requestor.spraying");
  }
  bench.check("MRC-9.3.1-2", walks.size() > 1,
              {fmt::format("The first {} EVs of {} QPs with the same profile", packets, qps),
               "not in one order", "the same for all", latest_write(bench)});
}

/// Goes on over `form`, whether or not preflight got a write through.
void enter_srv6(Bench& bench, Encapsulation form) {
  bench.need(form == Encapsulation::srv6 ? Capability::srv6 : Capability::srv6_srh);
  if (std::ranges::count(bench.encapsulations(), form) == 0) {
    throw Stop(Verdict::not_applicable,
               fmt::format("The run is not over {}. That needs it among the profile's encapsulations, "
                           "explicit EVs, and a rig with a device_sid",
                           name(form)));
  }
  if (!bench.facts().bare_cable && !bench.facts().blocked.empty()) {
    bench.doubt_failures(
        "Not even a small write works over SRv6, and the path may drop it; network.bare_cable = true would "
        "rule that out");
  }
  bench.restart(form);
}

void srv6_entropy(Bench& bench) {
  enter_srv6(bench, Encapsulation::srv6);
  {
    ResponderPeer peer(bench, listing(bench, EvFormat::srv6));
    check_place(bench, "MRC-7.4.3-2", peer, "the outer destination address");
  }
  if (std::ranges::count(bench.encapsulations(), Encapsulation::srv6_srh) != 0) {
    ResponderPeer peer(bench, listing(bench, EvFormat::srv6_srh));
    check_place(bench, "MRC-7.4.3-2", peer, "the outer destination address and the SRH");
  }
}

void srh(Bench& bench) {
  enter_srv6(bench, Encapsulation::srv6_srh);
  ResponderPeer peer(bench, listing(bench, EvFormat::srv6_srh));
  for (const Record* write : exercise(peer)) {
    const std::optional<Srv6>& outer = write->packet().outer;
    if (!outer || !outer->srh || !lists(*peer.connection().ev_profile, peer.path_of(*write))) {
      throw Stop(Verdict::inconclusive, "A write lacks the SRH of its EV", "requestor.srv6-entropy");
    }
    bench.check_equal("MRC-9.2-1", "Segment routing headers", 1, 1 + outer->further_srhs, write->number);
    // The list is in reverse, and may leave out the first container, which the address holds
    // (RFC 8754, 4.1.1).
    const Bytes rest = outer->srh->segments.subspan(Srh::segment_size);
    bench.check_equal("MRC-9.3.5-1", "Segments Left, with one container still to come", 1,
                      outer->srh->segments_left, write->number);
    bench.check(
        "MRC-9.3.5-1", rest.empty() || std::ranges::equal(rest, outer->ip.dst.octets()),
        conclusive({"The segment list of a path of two containers", "the second, and perhaps the first",
                    fmt::format("{} more entries", rest.size() / Srh::segment_size), write->number}));
  }
}

/// A message and a probe in each of `forms`, to a QP that sends SRv6 itself.
void expect_accepted(Bench& bench, RequirementId requirement, std::initializer_list<Encapsulation> forms) {
  enter_srv6(bench, Encapsulation::srv6);
  RequestorPeer peer(bench);
  for (const Encapsulation form : forms) {
    Message message = peer.write(600);
    message.packets.push_back(peer.make_probe());
    for (Packet& packet : message.packets) {
      bench.wrap(packet, form);
    }
    const FrameNumber sent = peer.send(message);
    const std::string_view how =
        std::array{"no outer header", "an outer header", "an outer header and an SRH"}.at(raw(form));
    const bool placed =
        bench.wait_until([&] { return peer.is_placed(message[0]) && peer.is_placed(message[2]); });
    bench.require(requirement, placed,
                  {fmt::format("A write with {} (the rig's device_sid is {})", how,
                               to_string(*bench.addressing().device_sid)),
                   "placed", "not placed", sent});
    const bool answered = peer.await(is_probe_answer, sent) != nullptr;
    bench.require(answered || peer.try_probe(peer.make_probe()) != nullptr ? requirement : "MRC-7.4.6-1",
                  answered,
                  {fmt::format("Answer to a probe with {}", how), "a SACK", peer.heard_since(sent), sent});
  }
}

void encapsulated(Bench& bench) {
  expect_accepted(bench, "MRC-9.3.5.1-1", {Encapsulation::srv6, Encapsulation::srv6_srh});
}

void decapsulated(Bench& bench) {
  expect_accepted(bench, "MRC-9.3.5.1-2", {Encapsulation::ip});
}

}  // namespace

std::vector<Case> endpoint_encodings() {
  return {
      {"requestor.explicit-evs",
       "Only the programmed EVs appear, in the UDP source port.",
       {"MRC-7.4.3-1", "MRC-9.4.2-1"},
       explicit_evs,
       "The flow label under ECMP, whose EVs have 16 bits. requestor.structured-evs tests it.",
       Runs::once},
      {"requestor.generated-evs",
       "Each field of a generated EV stays within its bounds.",
       {"MRC-9.4.3-1"},
       generated_evs,
       "Generated SRv6 EVs.",
       Runs::once},
      {"requestor.structured-evs",
       "A structured EV is the flow label and then the port, with each hop in its range.",
       {"MRC-9.1-1"},
       structured_evs,
       "IPv4.",
       Runs::once},
      {"requestor.not-in-step",
       "QPs with the same source routes do not walk them in step.",
       {"MRC-9.3.1-2"},
       not_in_step},
      {"requestor.srv6-entropy",
       "An SRv6 EV is the outer destination address and the SRH's segment.",
       {"MRC-7.4.3-2"},
       srv6_entropy,
       {},
       Runs::once},
      {"requestor.srh",
       "There is one SRH, and it holds the next container.",
       {"MRC-9.2-1", "MRC-9.3.5-1"},
       srh,
       {},
       Runs::once},
      {"responder.encapsulated",
       "Packets are accepted with the outer header, with and without an SRH.",
       {"MRC-9.3.5.1-1"},
       encapsulated,
       "SRHs with TLVs or several segments.",
       Runs::once},
      {"responder.decapsulated",
       "An SRv6 QP accepts packets whose outer header is gone.",
       {"MRC-9.3.5.1-2"},
       decapsulated,
       {},
       Runs::once},
  };
}

}  // namespace mrc::cases
