// The packets that a requestor makes of its requests (6.2.2, 7.4.4, 7.5.2, 9.3.1).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void check_segments(Bench& bench, const Work& work, const std::vector<const Record*>& packets,
                    std::uint32_t pmtu) {
  Buffer joined;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const Write& write = *packets[i]->as<Write>();
    const FrameNumber frame = packets[i]->number;
    const Opcode opcode = write_opcode(i, packets.size(), work.request.immediate.has_value());
    bench.check("MRC-6.2.2-1", packets[i]->opcode == opcode,
                {"Opcode of a write packet", to_string(opcode), to_string(packets[i]->opcode), frame});
    if (i + 1 < packets.size() || write.payload.size() > pmtu) {
      bench.check_equal("MRC-6.2.2.2-1", "Payload bytes of a packet that should fill the PMTU", pmtu,
                        write.payload.size(), frame);
    }
    const std::uint64_t va = work.request.remote_address + i * pmtu;
    bench.check("MRC-6.2.2.2-2", write.reth.va == va,
                {"reth.va", fmt::format("{:#x}", va), fmt::format("{:#x}", write.reth.va), frame});
    bench.check_equal("MRC-6.2.2.2-3", "reth.r_key", work.request.r_key, write.reth.r_key, frame);
    bench.check_equal("MRC-6.2.2.2-3", "reth.dmalen, which is the whole message's length",
                      work.request.length, write.reth.dmalen, frame);
    if (write.immdt && work.request.immediate) {
      bench.check_equal("MRC-6.2.2-1", "immdt.value", *work.request.immediate, write.immdt->value, frame);
    }
    joined.insert(joined.end(), write.payload.begin(), write.payload.end());
  }
  bench.check(
      "MRC-6.2.2.2-1", std::equal(joined.begin(), joined.end(), work.data.begin(), work.data.end()),
      {"The payloads of a message, joined", fmt::format("the {} bytes that were posted", work.data.size()),
       fmt::format("{} bytes that differ", joined.size()), packets.back()->number});
}

void segmentation(Bench& bench) {
  for (std::uint32_t pmtu = 256; pmtu <= bench.profile().pmtu; pmtu *= 2) {
    ResponderPeer peer(bench, {.pmtu = pmtu});
    std::vector<Work> works;
    for (const std::uint32_t length : {0U, 1U, pmtu, pmtu + 2, 3 * pmtu + 3}) {
      works.push_back(peer.post_write(length));
    }
    if (bench.device().max_wimm > 0) {
      works.push_back(peer.post_write_imm(2 * pmtu));
    }

    const auto messages = peer.await_messages();
    for (std::size_t i = 0; i < works.size(); ++i) {
      check_segments(bench, works[i], messages[i], pmtu);
    }
  }
}

void sequence_numbers(Bench& bench) {
  ResponderPeer peer(bench, {.immediates = 3});
  const std::array works{peer.post_write(700), peer.post_write_imm(300), peer.post_write(8),
                         peer.post_write_imm(8), peer.post_write_imm(700)};
  const auto messages = peer.await_messages();

  // The specification gives no starting values. The two in use are an open point; any other is let pass.
  const Record& opening = *messages[0][0];
  Msn msn = opening.as<Write>()->meth.msn;
  Msn rqmsn = messages[1][0]->as<Write>()->meth.rqmsn;
  if (raw(msn) <= 1) {
    bench.check_reading(
        "MRC-6.2.2.4-1", OpenPoint::first_msn,
        [&](Reading reading) { return (reading == Reading::msn_one) == (raw(msn) == 1); },
        {"The first meth.msn", fmt::to_string(1 - raw(msn)), fmt::to_string(raw(msn)), opening.number});
  }
  for (std::size_t i = 0; i < works.size(); ++i, ++msn) {
    const bool immediate = works.at(i).request.immediate.has_value();
    for (const Record* packet : messages[i]) {
      const Meth& meth = packet->as<Write>()->meth;
      bench.check_equal("MRC-6.2.2.4-1", "meth.msn, which advances once a message", msn, meth.msn,
                        packet->number);
      if (immediate) {
        bench.check_equal("MRC-6.2.2.4-2", "meth.rqmsn, which advances once a WriteIMM", rqmsn, meth.rqmsn,
                          packet->number);
      }
    }
    rqmsn = rqmsn + (immediate ? 1 : 0);
  }
}

void last_packet_ar(Bench& bench) {
  ResponderPeer peer(bench);

  // Each request is the only one, so its last packet is the last before the QP goes idle.
  for (const std::uint32_t length : {8U, 1000U, 0U}) {
    peer.post_write(length);
    const Record& last = *peer.await_messages().back().back();
    bench.check_equal("MRC-7.5.2-5", "bth.a (AR) of the last packet before going idle", true, last.bth().a,
                      last.number);
    bench.settle();
  }
}

void psn_range(Bench& bench) {
  ResponderPeer peer(bench);
  // The first packet never arrives, so cack_psn stays put while SACKs keep the congestion window open.
  peer.lose(peer.psn(0));
  peer.post_write(static_cast<std::uint32_t>(peer.range() + 40) * peer.connection().pmtu);

  const Psn edge = peer.psn(peer.range() - 1);
  peer.await_packet(edge);
  for (std::size_t seen = 0; seen < peer.originals().size(); bench.settle()) {
    seen = peer.originals().size();
  }
  const Record& highest = *peer.originals().back();
  const std::int32_t excess = highest.bth().psn - edge;
  bench.check_reading(
      "MRC-7.4.4-11", OpenPoint::highest_psn,
      [&](Reading reading) { return excess <= (reading == Reading::one_more ? 1 : 0); },
      {fmt::format("Highest PSN sent with the first packet unacknowledged and a range of {}", peer.range()),
       peer.show(edge), peer.show(highest.bth().psn), highest.number});
  if (excess == 0) {
    bench.observe(Reading::cack_plus_range);
  }

  // It was the range that held the rest back.
  peer.recover();
  peer.await_messages();
}

void spraying(Bench& bench) {
  ResponderPeer peer(bench);
  peer.post_write(256 * peer.connection().pmtu);
  const std::vector<const Record*> packets = peer.await_messages().front();

  std::set<std::uint32_t> entropies;
  for (const Record* packet : packets) {
    entropies.insert(reflect(entropy_of(packet->packet()), Reading::label_high));
  }
  bench.check("MRC-9.3.1-1", entropies.size() > 1,
              {fmt::format("Entropy values over the {} packets of a message", packets.size()),
               "more than one", fmt::format("only {:#010x}", *entropies.begin()), packets.back()->number});
}

}  // namespace

std::vector<Case> requestor_writes() {
  return {
      {"requestor.segmentation",
       "Messages are cut at the PMTU, and each packet has its own RETH.",
       {"MRC-6.2.2.2-1", "MRC-6.2.2.2-2", "MRC-6.2.2.2-3"},
       segmentation,
       "PMTUs above the profile's."},
      {"requestor.sequence-numbers",
       "MSN counts messages and RQMSN counts WriteIMMs, in every packet.",
       {"MRC-6.2.2.4-1", "MRC-6.2.2.4-2"},
       sequence_numbers},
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
