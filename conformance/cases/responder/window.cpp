// The edges of the PSN window, duplicates, and the wrap (6.3.1, 7.5).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void window_edge(Bench& bench) {
  for (const std::uint8_t rank : std::array<std::uint8_t, 2>{1, 2}) {
    RequestorPeer peer(bench, {.window_rank = rank});
    const Message filler = peer.packets(peer.range() - 1);
    const Message edge = peer.write(8);

    // ePSN has not moved, so this is the very last PSN of the window.
    peer.send(edge);
    bench.settle();
    peer.send(filler);
    peer.expect_ack("MRC-6.3.1-3", edge.last_psn());
    peer.expect_placed("MRC-6.3.1-3", edge);
  }

  // Filling the largest window takes thousands of packets, so it is filled only if there is doubt.
  RequestorPeer peer(bench, {.window_rank = UINT8_MAX});
  const Message filler = peer.packets(peer.range() - 1);
  const Message edge = peer.write(8);
  peer.send(edge);
  if (!bench.wait_until([&] { return peer.is_placed(edge[0]); })) {
    peer.send(filler);
    peer.expect_ack("MRC-6.3.1-3", edge.last_psn());
  }
}

void beyond_window(Bench& bench) {
  RequestorPeer peer(bench);
  // The window moves on by one first, so that it is measured from ePSN and not from the first PSN.
  const Message opener = peer.write(8);
  peer.send(opener);
  peer.expect_ack("MRC-6.3.1-4", opener.last_psn());
  bench.settle();

  const Message filler = peer.packets(peer.range());
  const Message beyond = peer.write(8);
  Packet far_behind = peer.write(8)[0];
  far_behind.bth.psn = peer.psn(-0x800000);

  const FrameNumber sent = peer.send({beyond[0], far_behind});
  bench.settle();
  const Record* reply = peer.find([](const Record& r) { return is_ack(r) || is_nak(r) || is_sack(r); }, sent);
  peer.probe("MRC-6.3.1-6");
  for (const Packet& packet : {beyond[0], far_behind}) {
    bench.require(
        "MRC-6.3.1-6", peer.is_untouched(packet),
        conclusive({fmt::format("Payload of {}, when the window ran from {} to {}", peer.show(packet.bth.psn),
                                peer.show(filler[0].bth.psn), peer.show(filler.last_psn())),
                    "not placed", "placed", peer.frame_of(packet.bth.psn)}));
  }

  if (reply != nullptr) {
    bench.fail("MRC-6.3.1-6", {"Answer to a packet outside the window", "silence or a NACK",
                               summarise(*reply), reply->number});
  }

  // Had the device tracked it, filling the window would carry cack_psn over it.
  peer.send(filler);
  const Record& ack = peer.expect_ack("MRC-6.3.1-4", filler.last_psn());
  bench.require(
      "MRC-6.3.1-6", ack.bth().psn == filler.last_psn(),
      {"ACK once the window is full", peer.show(filler.last_psn()), peer.show(ack.bth().psn), ack.number});
  peer.expect_placed("MRC-6.3.1-6", filler);

  const Record* nack = peer.find([](const Record& r) {
    return is_nack(r) && r.as<Neth>()->nack_reason == NackReason::psn_out_of_window;
  });
  const Reading seen = nack != nullptr ? Reading::window_nack : Reading::silent_drop;
  bench.check_reading(
      "MRC-6.3.1-6", OpenPoint::beyond_window, [&](Reading reading) { return reading == seen; },
      {"Answer to a PSN just past the window", nack != nullptr ? "none" : "NACK PSN_OOR_WINDOW",
       nack != nullptr ? "NACK PSN_OOR_WINDOW" : "none", nack != nullptr ? nack->number : sent});
}

/// Sends `packet` again. Returns what is wrong, if it gets no answer.
std::optional<Claim> send_duplicate(Bench& bench, RequestorPeer& peer, const Packet& packet,
                                    std::string_view where, bool sack_will_do) {
  bench.settle();
  const FrameNumber sent = peer.send(with_ar(with_rtx(packet)));
  const Record* answer =
      peer.await([&](const Record& r) { return is_ack(r) || (sack_will_do && is_sack(r)); }, sent);
  if (answer != nullptr) {
    return std::nullopt;
  }
  return Claim{fmt::format("Answer to a duplicate {}", where), sack_will_do ? "an ACK or a SACK" : "an ACK",
               peer.heard_since(sent), sent};
}

void duplicates(Bench& bench) {
  RequestorPeer peer(bench);
  peer.post_receives(6);

  const Message first = peer.write_imm_if_offered(8);
  peer.send(first);
  peer.expect_ack("MRC-6.3.1-4", first.last_psn());
  const auto near = send_duplicate(bench, peer, first[0], "just behind ePSN", /*sack_will_do=*/false);

  // With a hole before it there is nothing new for a transport ACK to say.
  const Message hole = peer.packets(peer.range() - 8);
  const Message second = peer.write_imm_if_offered(8);
  peer.send(second);
  const auto inside = send_duplicate(bench, peer, second[0], "inside the window", /*sack_will_do=*/true);
  peer.send(hole);
  peer.expect_ack("MRC-6.3.1-2", second.last_psn());

  const Message more = peer.packets(16);
  peer.send(more);
  peer.expect_ack("MRC-6.3.1-4", more.last_psn());
  const auto far =
      send_duplicate(bench, peer, first[0], "more than a window behind ePSN", /*sack_will_do=*/false);

  // Judged only now, when the ACKs have shown that each really was a duplicate.
  for (const std::optional<Claim>& fault : {near, inside, far}) {
    bench.check("MRC-6.3.1-5", !fault, fault.value_or(Claim{}));
  }
  bench.settle();
  bench.check("MRC-6.3.1-5", peer.completions().size() <= 2,
              conclusive({"Completions of two WriteIMMs and their duplicates", "two",
                          to_string(peer.completions()), bench.latest()}));
}

}  // namespace

std::vector<Case> responder_window() {
  return {
      {"responder.window-edge",
       "The last PSN of the window is accepted.",
       {"MRC-6.3.1-3"},
       window_edge,
       "Windows between the device's two smallest and its largest."},
      {"responder.beyond-window",
       "A PSN outside the window is neither placed nor tracked.",
       {"MRC-6.3.1-6"},
       beyond_window},
      {"responder.duplicates",
       "A duplicate is acknowledged again and completes nothing twice.",
       {"MRC-6.3.1-5"},
       duplicates,
       "Duplicates much more than one window behind ePSN."},
      scripted("responder.psn-wrap"),
  };
}

}  // namespace mrc::cases
