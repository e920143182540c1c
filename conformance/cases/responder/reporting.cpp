// What a responder reports over many packets, and how soon (6.3, 7.4.6, 7.5.2, 7.5.4).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void every_reply(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(2);
  const FrameNumber first = bench.next_frame();
  peer.send_trimmed(message[0], bench.profile().codepoints.trimmed);
  peer.send_trimmed(message[1], bench.profile().codepoints.trimmed_lasthop);
  peer.send({with_rtx(message[0]), with_rtx(message[1]), peer.make_probe()});

  const auto expect = [&](std::string_view kind, const Peer::Match& match) {
    const bool sent = peer.await(match) != nullptr;
    bench.check("MRC-6.3-3", sent,
                {fmt::format("A {} for two trims, a write and a probe", kind), "at least one",
                 peer.heard_since(first), first});
  };
  expect("transport ACK", is_ack);
  expect("SACK", [](const Record& r) { return r.as<Sack>() != nullptr; });
  if (!bench.device().has(Capability::trim_nack)) {
    throw Stop(Verdict::not_applicable,
               "Without trim NACKs, nothing that a tester can send must bring a NACK");
  }
  expect("NACK", is_nack);
}

/// The most packets of this size in a row that get no SACK, when none asks for one.
std::int32_t longest_silence(Bench& bench, std::uint32_t pmtu, std::int32_t packets) {
  RequestorPeer peer(
      bench, {.pmtu = pmtu, .window_rank = 2, .room = static_cast<std::uint32_t>(packets + 1) * pmtu});
  const Message message = peer.packets(packets + 1);
  for (std::int32_t i = 0; i < packets; ++i) {
    const Packet& packet = message[static_cast<std::size_t>(i)];
    peer.send(packet);
    // So that no more than half a window is on its way.
    const auto is_placed = [&](const Packet& sent) { return peer.is_placed(sent); };
    const auto all_placed = [&] {
      return std::ranges::all_of(std::span(&packet + 1 - peer.range() / 2, &packet + 1), is_placed);
    };
    if ((i + 1) % (peer.range() / 2) == 0 && !bench.wait_until(all_placed)) {
      throw Stop::silence("Packets in order were not placed", "responder.write");
    }
  }
  peer.sack_for(message.packets.back());
  std::int32_t longest = 0;
  Psn previous = peer.psn(-1);
  for (const Record* reply : peer.heard()) {
    if (is_sack(*reply)) {
      longest = std::max(longest, reply->as<Sack>()->cack_psn - previous);
      previous = reply->as<Sack>()->cack_psn;
    }
  }
  return longest;
}

void sack_threshold(Bench& bench) {
  constexpr std::int32_t packets = 300;
  if (bench.profile().pmtu < 1024) {
    throw Stop(Verdict::not_applicable, "The case needs a pmtu of 1024 in the profile");
  }
  // The threshold is the vendor's, and packets of 1 KB show it.
  const std::int32_t large = longest_silence(bench, 1024, packets);
  // A device that only flushes when idle would show the pauses of the tester.
  if (large >= std::min(bench.device().mpr(2) * mpr_unit / 2, packets / 3)) {
    throw Stop(Verdict::inconclusive,
               fmt::format("{} packets of 1 KB brought no SACK, but the threshold may be higher", large - 1));
  }
  const std::int32_t small = longest_silence(bench, 256, packets);
  bench.check(
      "MRC-7.5.2-1", small <= 2 * large + 1,
      {"Packets of 256 bytes between two SACKs, each counting as 1 KB",
       fmt::format("about {}, as with packets of 1 KB", large), fmt::to_string(small), bench.latest()});
}

void bitmap_rotation(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(peer.range());
  // Behind a hole, and too far apart for one bitmap. None asks for a SACK.
  std::set<std::int32_t> unreported{100, 3, 70, 120, 30};
  for (const std::int32_t position : {100, 3, 70, 120, 30}) {
    peer.send(message[static_cast<std::size_t>(position)]);
  }
  // The pseudocode's bitmap ends just short of the highest PSN.
  peer.send(with_ar(message[121]));
  peer.probe_until("MRC-6.3.1-2", [](const Sack& sack) { return sack.ooo_count >= 6; });
  for (int i = 0; i < 4; ++i) {
    peer.probe("MRC-7.5.2.2-4");
  }

  for (const Record* reply : peer.heard()) {
    if (const Sack* sack = reply->as<Sack>()) {
      // The window starts one past cack_psn.
      const std::int32_t most = peer.range() - bitmap_bits + 1;
      bench.check(
          "MRC-7.5.2.2-4", sack->sack_offset >= 0 && sack->sack_offset <= most,
          conclusive({"seth.sack_offset, which keeps the bitmap within the window",
                      fmt::format("0 to {}", most), fmt::to_string(sack->sack_offset), reply->number}));
      std::erase_if(unreported, [&](std::int32_t position) {
        const std::int32_t bit = peer.psn(position) - (sack->cack_psn + sack->sack_offset);
        return (bit >= 0 && bit < bitmap_bits) ||
               (!sack->pr && sack->cack_psn + sack->ack_psn_offset == peer.psn(position));
      });
    }
  }
  if (!unreported.empty()) {
    bench.undecided(
        "MRC-7.5.2.2-4",
        fmt::format(
            "No bitmap covered first+{}, but the rotation is given only as pseudocode, which does not bind",
            *unreported.begin()));
  }
}

void probe_latency(Bench& bench) {
  RequestorPeer peer(bench);
  // The quickest of each, because the tester's jitter only adds.
  Duration data = Duration::max();
  Duration probe = Duration::max();
  for (int i = 0; i < 16; ++i) {
    const Packet write = peer.write(8)[0];
    const Instant sent = bench.now();
    data = std::min(data, peer.sack_for(write).time - sent);
    const Instant asked = bench.now();
    probe = std::min(probe, peer.probe("MRC-7.4.6-5").time - asked);
  }
  if (const Duration most = 2 * data + 50us; probe > most) {
    bench.check_interval("MRC-7.4.6-5",
                         "The quickest answer to 16 probes, beside twice that to 16 writes and 50 us", probe,
                         std::nullopt, most, bench.latest());
  } else {
    bench.check("MRC-7.4.6-5", true, {});
  }
}

void dynamic_mpr(Bench& bench) {
  bench.need(Capability::dynamic_mpr);
  RequestorPeer peer(bench, {.window_rank = 2, .dynamic_mpr = true});
  const Message message = peer.packets(3);
  // A probe before any packet; in order; beyond a hole; marked and into the hole; a duplicate.
  peer.probe("MRC-7.5.4-3");
  for (const Packet& packet : {message[0], message[2], with_ce(with_rtx(message[1])), with_rtx(message[0])}) {
    peer.send(with_ar(packet));
  }
  peer.expect_ack("MRC-6.3.1-2", message.last_psn());
  peer.probe("MRC-7.5.4-3");
  for (const Record* reply : peer.heard()) {
    if (const Sack* sack = reply->as<Sack>()) {
      bench.check("MRC-7.5.4-3", sack->mpr != 0,
                  conclusive({"seth.mpr with dynamic MPR on", "not 0", "0", reply->number}));
    }
  }
}

}  // namespace

std::vector<Case> responder_reporting() {
  return {
      {"responder.every-reply", "The device sends ACKs, SACKs and NACKs.", {"MRC-6.3-3"}, every_reply},
      {"responder.sack-threshold",
       "SACKs come unasked, and a small packet counts as 1 KB towards one.",
       {"MRC-7.5.2-1"},
       sack_threshold,
       "The threshold itself, which is the vendor's."},
      {"responder.bitmap-rotation",
       "Bitmaps stay within the window, and together cover every arrival.",
       {"MRC-7.5.2.2-4"},
       bitmap_rotation},
      {"responder.probe-latency",
       "A probe is answered about as quickly as a write.",
       {"MRC-7.4.6-5"},
       probe_latency,
       "A slow path that adds less than 50 us."},
      {"responder.dynamic-mpr", "With dynamic MPR on, every SACK has an mpr.", {"MRC-7.5.4-3"}, dynamic_mpr},
  };
}

}  // namespace mrc::cases
