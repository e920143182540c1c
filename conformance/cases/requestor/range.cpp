// The PSN range as SACKs change it, and as each QP has it (7.5.4, 10.1.2.2).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// In units of 128 packets.
std::uint8_t smallest_mpr(const Bench& bench) {
  const DeviceInfo& device = bench.device();
  if (device.mprs().size() < 2) {
    throw Stop(Verdict::not_applicable, "The device has only one size of window");
  }
  return device.mpr(1);
}

void advertise(ResponderPeer& peer, std::uint8_t mpr) {
  peer.edit_sacks([mpr](const Record& /*trigger*/, Sack& sack) { sack.mpr = mpr; });
}

/// A packet gets through, so that a SACK advances cack_psn.
void advance(ResponderPeer& peer) {
  peer.post_write(8);
  peer.await_completions();
}

/// The same, but that SACK answers a probe. False if the device sends none.
bool advance_by_probe(ResponderPeer& peer) {
  peer.answer(Answers::nothing);
  const Record& write = peer.await_packet(peer.post_write(8).first_psn);
  const Record* probe = peer.await([](const Record& r) { return r.as<Peth>() != nullptr; }, write.number);
  peer.accept_all(probe != nullptr ? *probe : write);
  peer.resume();
  peer.await_completions();
  return probe != nullptr;
}

/// How far past cack_psn the device goes while the next packet stays lost.
std::int32_t measure_reach(Bench& bench, ResponderPeer& peer, std::uint8_t expected) {
  const Psn cack = peer.first_missing() - 1;
  peer.lose(cack + 1);
  peer.post_packets(bench.device().mpr(2) * mpr_unit + 8);
  peer.await_packet(cack + 1);
  peer.await_stop(cack + std::int64_t{expected} * mpr_unit);
  const std::int32_t reach = peer.highest_seen() - cack;
  peer.recover();
  peer.await_completions();
  return reach;
}

/// Whether a reach belongs to `mpr`, which is the smallest window or the next. A device need not fill
/// either. One PSN more is open point A17, which requestor.psn-range judges.
bool fits(const Bench& bench, std::int32_t reach, std::uint8_t mpr) {
  const std::uint8_t smallest = bench.device().mpr(1);
  return reach <= mpr * mpr_unit + 1 && (mpr == smallest || reach > smallest * mpr_unit + 1);
}

Claim reach_claim(const Bench& bench, std::string_view when, std::uint8_t mpr, std::int32_t reach) {
  return {fmt::format("How far past cack_psn the device sends, {}", when),
          fmt::format("{}at most {} PSNs",
                      mpr > bench.device().mpr(1) ? "beyond the smaller range, and " : "", mpr * mpr_unit),
          fmt::to_string(reach), bench.latest()};
}

/// Ends the case unless a plain QP keeps to each of the two ranges, and goes further with the larger.
void confirm_static_ranges(Bench& bench) {
  for (const std::uint8_t rank : std::array<std::uint8_t, 2>{1, 2}) {
    ResponderPeer peer(bench, {.window_rank = rank, .nscc = steady_nscc(bench)});
    advance(peer);
    const std::int32_t reach = measure_reach(bench, peer, peer.connection().mpr);
    if (!fits(bench, reach, peer.connection().mpr)) {
      const std::string seen =
          fmt::format("With a range of {} a plain QP goes {} past cack_psn", peer.range(), reach);
      throw reach > peer.range() ? Stop(Verdict::inconclusive, seen, "requestor.psn-range")
                                 : Stop(Verdict::not_applicable, seen + ", so no range makes a difference");
    }
  }
}

void static_range(Bench& bench) {
  const std::uint8_t small = smallest_mpr(bench);
  confirm_static_ranges(bench);
  for (const std::uint8_t rank : std::array<std::uint8_t, 2>{1, 2}) {
    ResponderPeer peer(bench, {.window_rank = rank, .nscc = steady_nscc(bench)});
    advertise(peer, rank == 1 ? bench.device().mpr(2) : small);
    advance(peer);
    const std::int32_t reach = measure_reach(bench, peer, peer.connection().mpr);
    bench.check("MRC-7.5.4-2", fits(bench, reach, peer.connection().mpr),
                reach_claim(bench,
                            fmt::format("with dynamic MPR off and a {} mpr in SACKs",
                                        rank == 1 ? "larger" : "smaller"),
                            peer.connection().mpr, reach));
  }
}

void adopts_range(Bench& bench) {
  bench.need(Capability::dynamic_mpr);
  const std::uint8_t small = smallest_mpr(bench);
  confirm_static_ranges(bench);
  ResponderPeer peer(bench, {.window_rank = 2, .dynamic_mpr = true, .nscc = steady_nscc(bench)});
  for (const std::uint8_t mpr : {small, peer.connection().mpr}) {
    advertise(peer, mpr);
    advance(peer);
    const std::int32_t reach = measure_reach(bench, peer, mpr);
    bench.require("MRC-7.5.4-4", fits(bench, reach, mpr),
                  reach_claim(bench, mpr == small ? "after mpr shrank" : "after mpr grew again", mpr, reach));
  }
  advertise(peer, small);
  if (advance_by_probe(peer)) {
    const std::int32_t reach = measure_reach(bench, peer, small);
    bench.check("MRC-7.5.4-4", fits(bench, reach, small),
                reach_claim(bench, "after mpr shrank in the answer to a probe", small, reach));
  }
}

void shrunk_range(Bench& bench) {
  bench.need(Capability::dynamic_mpr);
  const std::uint8_t small = smallest_mpr(bench);
  ResponderPeer peer(bench, {.window_rank = 2, .dynamic_mpr = true, .nscc = steady_nscc(bench)});
  const Psn far = peer.psn(small * mpr_unit + 20);
  peer.lose_if([&](const Record& r) {
    return r.as<Write>() != nullptr && (r.bth().psn - peer.psn(1) <= 0 || r.bth().psn == far);
  });
  if (!peer.await_stop(peer.post_packets(small * mpr_unit + 30).last_psn())) {
    peer.await_packet(peer.psn(2));
    throw Stop(
        Verdict::not_applicable,
        fmt::format(
            "The device stops at {} of its own accord, too soon for a smaller range to hold packets back",
            peer.show(peer.highest_seen())));
  }

  // The first hole closes, with the smaller mpr. The second keeps cack_psn there.
  advertise(peer, small);
  peer.accept(*peer.copies(peer.psn(0)).back());
  bench.settle();
  const FrameNumber nack = peer.send_nack(*peer.copies(far).back(), NackReason::no_resource);
  peer.post_write(8);
  bench.settle();
  const Record* beyond =
      peer.find([&](const Record& r) { return r.as<Write>() != nullptr && r.bth().psn - far >= 0; }, nack);
  bench.require("MRC-7.5.4-5", beyond == nullptr,
                {"Packets beyond a range that has shrunk", "none, new or NACKed",
                 beyond != nullptr ? summarise(*beyond) : "", beyond != nullptr ? beyond->number : nack});

  // They were only waiting.
  const FrameNumber opened = bench.next_frame();
  peer.lose_if({});
  peer.accept(*peer.copies(peer.psn(1)).back());
  const bool resent =
      peer.await([&](const Record& r) { return r.as<Write>() != nullptr && r.bth().psn == far; }, opened) !=
      nullptr;
  if (!resent) {
    throw Stop::silence("The NACKed packet was not sent once it was in range", "requestor.nack-reasons");
  }
  peer.await_completions();
}

void zero_mpr(Bench& bench) {
  bench.need(Capability::dynamic_mpr);
  ResponderPeer peer(bench, {.dynamic_mpr = true});
  const auto reports = [&] { return bench.agent().call(QueryQp{peer.device_qpn()}).zero_mpr_reports; };
  const std::optional<std::uint32_t> before = reports();
  if (!before) {
    throw Stop(Verdict::not_applicable,
               "How software is told is the vendor's choice (7.5.4), and the agent does not say");
  }
  advertise(peer, 0);
  peer.await_packet(peer.post_write(8).first_psn);
  const bool told = bench.wait_until([&] { return reports() > before; });
  bench.check("MRC-7.5.4-6", told,
              {"A SACK with mpr 0 while dynamic MPR is on", "a report to software", "none", bench.latest()});
}

void own_attributes(Bench& bench) {
  const std::uint8_t small = smallest_mpr(bench);
  confirm_static_ranges(bench);
  // QPs with other values are connected before and after.
  const QpOptions others{.window_rank = 2, .dynamic_mpr = bench.can_use(Capability::dynamic_mpr)};
  const ResponderPeer before(bench, others);
  ResponderPeer peer(bench, {.nscc = steady_nscc(bench)});
  const ResponderPeer after(bench, others);
  advance(peer);
  const std::int32_t reach = measure_reach(bench, peer, small);
  bench.check("MRC-10.1.2.2-1", fits(bench, reach, small),
              reach_claim(bench, "beside QPs with a larger MPR", small, reach));
}

}  // namespace

std::vector<Case> requestor_range() {
  return {
      {"requestor.static-range",
       "With dynamic MPR off, a SACK's mpr changes nothing.",
       {"MRC-7.5.4-2"},
       static_range},
      {"requestor.dynamic-range",
       "With dynamic MPR on, the range follows the SACKs down and up.",
       {"MRC-7.5.4-4"},
       adopts_range},
      {"requestor.shrunk-range",
       "Packets beyond a range that has shrunk wait, retransmissions too.",
       {"MRC-7.5.4-5"},
       shrunk_range},
      {"requestor.zero-mpr", "An mpr of 0 is reported to software.", {"MRC-7.5.4-6"}, zero_mpr},
      {"requestor.own-attributes",
       "A QP keeps its own MPR beside QPs with another.",
       {"MRC-10.1.2.2-1"},
       own_attributes,
       "The other attributes, which fall under MRC-6.3.3-1, MRC-7.5.3-3, MRC-7.5.4-2 and MRC-7.5.5.8-4."},
  };
}

}  // namespace mrc::cases
