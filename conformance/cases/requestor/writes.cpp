// The packets that a requestor makes of its requests (6.2.2, 7.4.4, 7.5.2, 9.3.1).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// The monitor compares each packet with what was posted.
void segmentation(Bench& bench) {
  for (std::uint32_t pmtu = 256; pmtu <= bench.profile().pmtu; pmtu *= 2) {
    ResponderPeer peer(bench, {.pmtu = pmtu});
    for (const std::uint32_t length :
         {0U, 1U, pmtu, pmtu + 2, pmtu == bench.profile().pmtu ? 70'003 : 3 * pmtu + 3}) {
      peer.post_write(length);
    }
    if (bench.device().max_wimm > 0) {
      peer.post_write_imm(2 * pmtu);
    }
    peer.await_packet(peer.psn(peer.packets_posted() - 1));
    peer.await_messages();
  }
  bench.credit({"MRC-6.2.2.2-1", "MRC-6.2.2.2-2", "MRC-6.2.2.2-3"});
}

/// The peer compares each second copy with the first, and checks its rtx bit.
void retransmitted_segments(Bench& bench) {
  ResponderPeer peer(bench);
  peer.answer(Answers::after_a_trim);
  // One at a time, for a retry counter that is the QP's.
  for (const bool immediate : {false, bench.device().max_wimm > 0}) {
    for (const std::uint32_t length : {700U, 5U}) {
      immediate ? peer.post_write_imm(length) : peer.post_write(length);
      peer.await_completions();
    }
  }
}

/// Enough for a counter of eight bits to wrap.
constexpr std::size_t rounds = 260;

void msn(Bench& bench) {
  ResponderPeer peer(bench);
  for (std::size_t i = 0; i < rounds; ++i) {
    const std::uint32_t length = i % 50 < 2 ? 700 : 8;
    i % 50 == 1 && bench.device().max_wimm > 0 ? peer.post_write_imm(length) : peer.post_write(length);
    if (i % 50 == 49) {
      peer.await_completions();
    }
  }
  const auto messages = peer.await_messages();

  // The specification gives no first value. The two in use are an open point; any other is let pass.
  const Record& opening = *messages[0][0];
  Msn expected = opening.as<Write>()->meth.msn;
  if (const std::uint32_t first = raw(expected); first <= 1) {
    bench.check_reading(
        "MRC-6.2.2.4-1", OpenPoint::first_msn,
        [&](Reading reading) { return (reading == Reading::msn_one) == (first == 1); },
        conclusive({"The first meth.msn", fmt::to_string(1 - first), fmt::to_string(first), opening.number}));
  }
  for (const Records& message : messages) {
    const Msn own = message[0]->as<Write>()->meth.msn;
    bench.check_equal("MRC-6.2.2.4-3", "meth.msn, which advances once a message", expected, own,
                      message[0]->number);
    for (const Record* packet : message) {
      bench.check_equal("MRC-6.2.2.4-1", "meth.msn, as in the message's first packet", own,
                        packet->as<Write>()->meth.msn, packet->number);
    }
    ++expected;
  }
}

void rqmsn(Bench& bench) {
  ResponderPeer peer(bench, {.immediates = 1});
  // Plain Writes come in between at first, and must not count.
  std::vector<std::uint64_t> with_immediate;
  for (std::size_t i = 0; i < rounds; ++i) {
    if (i < 3) {
      peer.post_write(8);
    }
    with_immediate.push_back(peer.post_write_imm(i % 50 == 1 ? 700 : 0).request.id);
    if ((i + 1) % peer.connection().max_wimm == 0) {
      peer.await_completions();
    }
  }
  const auto messages = peer.await_messages();

  Msn expected = messages[with_immediate[0]][0]->as<Write>()->meth.rqmsn;
  for (const std::uint64_t id : with_immediate) {
    for (const Record* packet : messages[id]) {
      bench.check_equal("MRC-6.2.2.4-2", "meth.rqmsn, which advances once a WriteIMM", expected,
                        packet->as<Write>()->meth.rqmsn, packet->number);
    }
    ++expected;
  }
}

void last_packet_ar(Bench& bench) {
  ResponderPeer peer(bench);

  // Each request is the only one, so its last packet is the last before the QP goes idle.
  for (const bool immediate : {false, bench.device().max_wimm > 0}) {
    for (const std::uint32_t length : {8U, 1000U, 0U}) {
      immediate ? peer.post_write_imm(length) : peer.post_write(length);
      const Record& last = *peer.await_messages().back().back();
      bench.check_equal("MRC-7.5.2-5", "bth.a (AR) of the last packet before going idle", true, last.bth().a,
                        last.number, last.bth().rtx ? Evidence::circumstantial : Evidence::conclusive);
      peer.await_completions();
    }
  }
}

void psn_range(Bench& bench) {
  ResponderPeer peer(bench);
  // The first packet never arrives, so cack_psn stays put while SACKs keep the congestion window open.
  peer.lose(peer.psn(0));
  peer.post_write(static_cast<std::uint32_t>(peer.range() + 40) * peer.connection().pmtu);

  const Psn edge = peer.psn(peer.range() - 1);
  peer.await_packet(peer.psn(0));
  peer.await_stop(edge);
  const Record& highest = *peer.originals().back();
  const std::int32_t excess = highest.bth().psn - edge;
  // A device may keep a margin. Further from the edge, something else has stopped it.
  if (constexpr std::int32_t margin = 8; excess < -margin) {
    peer.recover();
    peer.await_completions();
    throw Stop(
        Verdict::not_applicable,
        fmt::format("The device stops {} PSNs short of its smallest range of its own accord", -excess));
  }
  bench.check_reading(
      "MRC-7.4.4-11", OpenPoint::highest_psn,
      [&](Reading reading) { return excess <= (reading == Reading::one_more ? 1 : 0); },
      conclusive({fmt::format("Highest PSN sent with the first packet unacknowledged and a range of {}",
                              peer.range()),
                  peer.show(edge), peer.show(highest.bth().psn), highest.number}));
  if (excess == 0) {
    bench.observe(Reading::cack_plus_range);
  }

  // It was the range that held the rest back.
  peer.recover();
  peer.await_messages();
}

void spraying(Bench& bench) {
  ResponderPeer peer(bench, with_several_evs(bench));
  peer.post_write(256 * peer.connection().pmtu);
  const Records packets = peer.await_messages().front();

  // On a slow plane, a first transmission may come after its retransmission.
  bench.settle();
  std::set<Ev> entropies;
  for (const Record* write : peer.writes()) {
    entropies.insert(peer.path_of(*write));
  }
  if (entropies.size() == 1 && !bench.profile().sprays_by_default) {
    throw Stop(Verdict::inconclusive, std::string(one_ev_may_be_all));
  }
  bench.check("MRC-9.3.1-1", entropies.size() > 1,
              {fmt::format("Entropy values over the {} packets of a message", packets.size()),
               "more than one", "only " + peer.show(*entropies.begin()), packets.back()->number});
}

}  // namespace

std::vector<Case> requestor_writes() {
  return {
      {"requestor.segmentation",
       "Messages are cut at the PMTU, and each packet has its own RETH.",
       {"MRC-6.2.2.2-1", "MRC-6.2.2.2-2", "MRC-6.2.2.2-3"},
       segmentation,
       "PMTUs above the profile's."},
      {"requestor.retransmitted-segments",
       "A retransmission of each opcode has rtx set and repeats its request.",
       {"MRC-7.4.4-1", "MRC-7.4.4-12", "MRC-6.2.2.1-2"},
       retransmitted_segments},
      {"requestor.msn",
       "MSN counts messages, and is in each of their packets.",
       {"MRC-6.2.2.4-1", "MRC-6.2.2.4-3"},
       msn,
       "The wrap, after 65,536 messages, which needs --deep."},
      {"requestor.rqmsn",
       "RQMSN counts WriteIMMs, and is in each of their packets.",
       {"MRC-6.2.2.4-2"},
       rqmsn,
       "The wrap, after 65,536 messages, which needs --deep."},
      {"requestor.last-packet-ar",
       "The last packet before going idle has AR set.",
       {"MRC-7.5.2-5"},
       last_packet_ar},
      {"requestor.psn-range",
       "No PSN is sent beyond the responder's range.",
       {"MRC-7.4.4-11"},
       psn_range,
       "Ranges other than the device's smallest."},
      {"requestor.spraying",
       "The packets of one message use more than one entropy value.",
       {"MRC-9.3.1-1"},
       spraying,
       "Whether every EV of the set is used: the default set is the vendor's, and unknown."},
  };
}

}  // namespace mrc::cases
