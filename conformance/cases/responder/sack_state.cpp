// What a SACK says about the packets that have arrived (7.5, 7.5.2.2, 7.5.4, 7.5.5.4).
#include <bit>

#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// Sends the packets at these positions, and gives the device time to take them in.
void deliver(Bench& bench, RequestorPeer& peer, const Message& message,
             std::initializer_list<std::size_t> positions) {
  for (const std::size_t position : positions) {
    peer.send(with_ar(message[position]));
  }
  bench.settle();
}

/// Ends the case unless the device really kept every packet of `message` that it was sent out of order.
void confirm_kept(RequestorPeer& peer, const Message& message, const std::set<std::size_t>& sent,
                  RequirementId requirement = "MRC-6.3.1-2") {
  for (std::size_t i = 0; i < message.packets.size(); ++i) {
    if (!sent.contains(i)) {
      peer.send(with_ar(message[i]));
    }
  }
  peer.expect_ack(requirement, message.last_psn());
}

void cumulative(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(6);
  peer.expect({.cack = -1}, "before any packet");
  deliver(bench, peer, message, {0});
  peer.expect({.cack = 0}, "after the first packet");
  deliver(bench, peer, message, {2, 3, 5});
  peer.expect({.cack = 0}, "with the second packet missing");
  deliver(bench, peer, message, {1});
  peer.expect_ack("MRC-6.3.1-2", peer.psn(3));
  peer.expect({.cack = 3}, "once that hole is filled and the next remains");
}

/// The bitmap that tells the truth from the SACK's own anchor.
std::uint64_t true_bitmap(const Sack& sack, Psn first, const std::set<std::size_t>& arrived, Reading order) {
  std::uint64_t bits = 0;
  for (std::int32_t i = 0; i < bitmap_bits; ++i) {
    const std::int32_t position = sack.cack_psn + sack.sack_offset + i - first;
    // Nothing is asked about PSNs before `first`.
    const bool set = position < 0 ? (sack.sack_bitmap & bitmap_bit(i, order)) != 0
                                  : arrived.contains(static_cast<std::size_t>(position));
    bits |= set ? bitmap_bit(i, order) : 0;
  }
  return bits;
}

/// After `lead` packets in order.
void bitmaps_from(Bench& bench, std::optional<Psn> first, std::int32_t lead = 0) {
  RequestorPeer peer(bench, {.first_psn = first});
  if (lead > 0) {
    peer.send(peer.packets(lead));
    peer.expect_ack("MRC-6.3.1-4", peer.psn(lead - 1));
  }
  const Message message = peer.packets(120);
  std::set<std::size_t> arrived;
  std::vector<std::pair<const Record*, std::set<std::size_t>>> snapshots;

  // One packet at a time, so that the truth is known for each SACK. They span two bitmaps.
  for (const std::size_t position : std::array<std::size_t, 9>{0, 2, 3, 9, 62, 63, 70, 119, 1}) {
    arrived.insert(position);
    snapshots.emplace_back(&peer.sack_for(with_ar(message[position])), arrived);
  }
  confirm_kept(peer, message, arrived, first ? RequirementId("MRC-7.5-1") : RequirementId("MRC-6.3.1-2"));

  bool informative = false;
  for (const auto& snapshot : snapshots) {
    const Sack& sack = *snapshot.first->as<Sack>();
    const auto truth = [&](Reading order) {
      return true_bitmap(sack, peer.psn(lead), snapshot.second, order);
    };
    informative = informative || std::popcount(truth(Reading::lsb_first)) > 2;
    bench.check_reading(
        "MRC-7.5.2.2-1", OpenPoint::bitmap_order,
        [&](Reading order) { return sack.sack_bitmap == truth(order); },
        conclusive({"seth.sack_bitmap",
                    fmt::format("{:#018x} (from {}; received: {} and, counted from it, [{}])",
                                truth(bench.expected_reading(OpenPoint::bitmap_order)),
                                peer.show(sack.cack_psn + sack.sack_offset), peer.show(peer.psn(lead)),
                                fmt::join(std::next(snapshot.second.begin()), snapshot.second.end(), ", ")),
                    fmt::format("{:#018x}", sack.sack_bitmap), snapshot.first->number}));
  }
  if (!informative) {
    bench.undecided("MRC-7.5.2.2-1", "No bitmap was anchored where the packets had arrived");
  }
}

void bitmap(Bench& bench) {
  bitmaps_from(bench, std::nullopt);
  bitmaps_from(bench, Psn(0) - 3);
  // Across the end of a ring that holds one window.
  bitmaps_from(bench, std::nullopt, bench.device().mpr(1) * mpr_unit - 5);
}

void ooo_count(Bench& bench) {
  RequestorPeer peer(bench, {.window_rank = 3});
  const Message message = peer.packets(peer.range());
  std::set<std::size_t> sent;
  std::vector<std::pair<const Record*, std::size_t>> answers;
  // Both the SACK that a packet triggers and the answer to a probe must have the count.
  const auto step = [&](std::size_t position, std::size_t expected) {
    sent.insert(position);
    answers.emplace_back(&peer.sack_for(with_ar(message[position])), expected);
    answers.emplace_back(
        &peer.probe_until("MRC-6.3.1-2", [&](const Sack& sack) { return sack.ooo_count == expected; }),
        expected);
  };

  step(1, 1);
  step(5, 2);
  step(5, 2);  // A duplicate adds nothing.
  step(0, 1);  // cack_psn passes one of them.
  // All but one of the rest, which is over 255 if the device has such a window.
  const std::size_t last = message.packets.size() - 1;
  for (std::size_t position = 6; position < last; ++position) {
    sent.insert(position);
    peer.send(message[position]);
  }
  bench.settle();
  step(last, last - 4);
  confirm_kept(peer, message, sent);

  for (const auto& [answer, expected] : answers) {
    peer.expect(*answer, {.ooo = expected}, "with packets beyond a hole");
  }
}

void rcvd_bytes(Bench& bench) {
  RequestorPeer peer(bench);
  std::uint64_t total = 0;

  // No probe is sent, because the specification does not say whether one counts.
  const auto add = [&](const Packet& packet, std::string_view when) {
    total += nominal_size(packet);
    peer.expect(peer.sack_for(packet), {.bytes = total}, when);
  };

  // The sums fall just past a multiple of 256, and exactly on one.
  for (const std::uint32_t length : {176U, 168U, 256U, 0U, 253U}) {
    add(peer.write(length)[0], "after packets in order");
  }
  const Packet late = peer.write(256)[0];
  add(peer.write(256)[0], "after a packet beyond a hole");
  peer.send_trimmed(late, bench.profile().codepoints.trimmed);
  bench.settle();
  add(with_rtx(late), "after a trimmed packet and its retransmission");

  // A duplicate may count or not. The next new packet shows which.
  const Packet large = peer.write(256)[0];
  peer.sack_for(large);
  peer.send(with_rtx(large));
  bench.settle();
  const Packet last = peer.write(8)[0];
  total += nominal_size(large) + nominal_size(last);
  const Record& sack = peer.sack_for(last);
  const auto field = [&](Reading reading) {
    return rcvd_bytes_field(total + (reading == Reading::duplicates_counted ? nominal_size(large) : 0));
  };
  bench.check_reading("MRC-7.5.5.4-1", OpenPoint::duplicate_bytes,
                      [&](Reading reading) { return sack.as<Sack>()->rcvd_bytes == field(reading); },
                      {"cc_state.rcvd_bytes after a duplicate",
                       fmt::to_string(field(bench.expected_reading(OpenPoint::duplicate_bytes))),
                       fmt::to_string(sack.as<Sack>()->rcvd_bytes), sack.number});
}

void rcvd_bytes_of_headers(Bench& bench) {
  // Three bytes a packet add up to more than one unit.
  constexpr std::size_t count = 90;
  RequestorPeer peer(bench);
  peer.post_receives(count);
  std::uint64_t total = 0;
  for (const std::string_view part : {"an ImmDt", "a TSETH", "three bytes of pad"}) {
    const Record* sack = nullptr;
    for (std::size_t i = 0; i < count; ++i) {
      Packet packet =
          part == "an ImmDt" ? peer.write_imm_if_offered(8)[0] : peer.write(part == "a TSETH" ? 8 : 1)[0];
      packet = part == "a TSETH" ? with_timestamp(packet, {1}) : packet;
      total += nominal_size(packet);
      sack = &peer.sack_for(packet);
      peer.expect_ack("MRC-6.3.1-4", packet.bth.psn);
    }
    peer.expect(*sack, {.bytes = total}, fmt::format("after {} more packets with {}", count, part));
  }
}

void static_mpr(Bench& bench) {
  RequestorPeer peer(bench, {.window_rank = 2});

  for (const Record* sack : {&peer.probe("MRC-7.5.4-1"), &peer.sack_for(peer.write(8)[0])}) {
    const auto mpr = [&](Reading reading) {
      return reading == Reading::mpr_static ? peer.connection().mpr_dest : 0;
    };
    bench.check_reading(
        "MRC-7.5.4-1", OpenPoint::static_mpr,
        [&](Reading reading) { return sack->as<Sack>()->mpr == mpr(reading); },
        conclusive({"seth.mpr with dynamic MPR off",
                    fmt::to_string(mpr(bench.expected_reading(OpenPoint::static_mpr))),
                    fmt::to_string(sack->as<Sack>()->mpr), sack->number}));
    if (sack->as<Sack>()->mpr == mpr(Reading::mpr_static)) {
      bench.warn(
          "MRC-7.5.4-1",
          conclusive({"seth.mpr with dynamic MPR off", "0, since 7.5.4 names this very case",
                      "the agreed value, by the general rule of 7.5.2 (open point A4)", sack->number}));
    }
  }
}

}  // namespace

std::vector<Case> responder_sack_state() {
  return {
      {"responder.cack-psn",
       "cack_psn starts at rq_psn - 1 and stops before the first hole.",
       {"MRC-7.5-2"},
       cumulative},
      {"responder.bitmap", "Each SACK's bitmap is true, wherever it is anchored.", {"MRC-7.5.2.2-1"}, bitmap},
      {"responder.ooo-count",
       "ooo_count follows the packets beyond cack_psn, up and down.",
       {"MRC-7.5.2.2-3"},
       ooo_count},
      {"responder.rcvd-bytes",
       "rcvd_bytes sums nominal sizes and rounds up.",
       {"MRC-7.5.5.4-1"},
       rcvd_bytes,
       "The wrap of the field, after 4 GiB."},
      {"responder.rcvd-bytes-of-headers",
       "rcvd_bytes counts every optional header, and the pad.",
       {"MRC-7.5.5.4-1"},
       rcvd_bytes_of_headers},
      {"responder.static-mpr",
       "With dynamic MPR off, a SACK's mpr is 0 or the static value.",
       {"MRC-7.5.4-1"},
       static_mpr},
  };
}

}  // namespace mrc::cases
