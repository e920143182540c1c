// Writes reach memory and are acknowledged, in any order (6.2.2.2, 6.3).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void writes_in_order(Bench& bench) {
  const std::uint32_t pmtu = bench.profile().pmtu;
  RequestorPeer peer(bench, {.pmtu = pmtu});

  // Each amount of pad, and each opcode without an immediate.
  for (const std::uint32_t length : {0U, 1U, 2U, 3U, pmtu, pmtu + 1, 3 * pmtu}) {
    const Message message = peer.write(length);
    peer.send(message);
    peer.expect_ack("MRC-6.3.1-4", message.last_psn());
    peer.expect_placed("MRC-6.3-1", message);
  }
}

void out_of_order(Bench& bench) {
  RequestorPeer peer(bench);

  // Within a message. The packet that fills the hole has AR, so an ACK is due beyond doubt.
  const Message a = peer.packets(4);
  peer.send({a[3], a[1], a[2]});
  bench.settle();
  peer.send(with_ar(a[0]));
  peer.expect_ack("MRC-6.3.1-2", a.last_psn());
  peer.expect_placed("MRC-6.3.1-2", a);

  // Across messages: two later ones start and end before the first has begun.
  const Message b = peer.packets(2);
  const Message c = peer.packets(3);
  const Message d = peer.write(5);
  peer.send({d[0], c[2], c[0], c[1], b[1], with_ar(b[0])});
  peer.expect_ack("MRC-6.3-1", d.last_psn());
  for (const Message& message : {b, c, d}) {
    peer.expect_placed("MRC-6.3-1", message);
  }

  const Record* nak = peer.find([](const Record& record) {
    return record.as<Aeth>() != nullptr && record.as<Aeth>()->syndrome == Syndrome::sequence_error;
  });
  bench.check("MRC-6.3.5-5", nak == nullptr,
              conclusive({"Answer to packets out of order", "no NAK", "NAK PSN sequence error",
                          nak != nullptr ? nak->number : bench.latest()}));
}

void early_placement(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(3);

  const FrameNumber ahead = peer.send(message[2]);
  const bool placed = bench.wait_until([&] { return peer.is_placed(message[2]); });

  // It must have been kept: a packet that was dropped is another matter.
  peer.send({message[0], with_ar(message[1])});
  peer.expect_ack("MRC-6.3.1-2", message.last_psn());
  bench.check("MRC-6.3.2-1", placed,
              {"Payload of a packet that overtook two others", "in memory while they are missing",
               "not there", ahead});
}

void region_bounds(Bench& bench) {
  {
    RequestorPeer peer(bench);
    peer.post_receives(1);
    // The pad of those at the end lies outside the region.
    const std::uint64_t last_start = peer.region().address + peer.region().length - 601;
    for (const Message& message : {peer.write(601, last_start), peer.write_imm_if_offered(601, last_start),
                                   peer.write(600, peer.region().address)}) {
      peer.send(message);
      peer.expect_ack("MRC-6.2.2.2-4", message.last_psn());
      peer.expect_placed("MRC-6.2.2.2-4", message);
    }
  }
  for (const bool above : {true, false}) {
    // One byte sticks out. Above, it is in the last packet of a message that starts well inside.
    RequestorPeer peer(bench);
    const Extent region = peer.region();
    const Message message =
        above ? peer.write(600, region.address + region.length - 599) : peer.write(8, region.address - 1);
    const FrameNumber sent = peer.send(message);
    const Record* reply = peer.await(
        [&](const Record& r) { return is_nak(r) || (is_ack(r) && r.bth().psn == message.last_psn()); });
    bench.settle();

    const Packet outside = peer.write(1, above ? region.address + region.length : region.address - 1)[0];
    const std::string what =
        fmt::format("A write that reaches one byte {} its region", above ? "above" : "below");
    bench.require("MRC-6.2.2.2-4", peer.is_untouched(outside),
                  conclusive({what, "that byte untouched", "it was written", sent}));
    bench.require("MRC-6.2.2.2-4", reply != nullptr && is_nak(*reply),
                  {what, "a NAK", reply != nullptr ? summarise(*reply) : peer.heard_since(sent), sent});
  }
}

}  // namespace

std::vector<Case> responder_placement() {
  return {
      {"responder.write",
       "Writes of each shape are placed and acknowledged.",
       {"MRC-6.3.1-4"},
       writes_in_order},
      {"responder.out-of-order",
       "Packets are accepted in any order, within and across messages, without a NAK.",
       {"MRC-6.3-1", "MRC-6.3.1-2", "MRC-6.3.5-5"},
       out_of_order},
      {"responder.early-placement",
       "A packet is placed without waiting for earlier ones.",
       {"MRC-6.3.2-1"},
       early_placement},
      {"responder.region-bounds",
       "A write may touch both edges of its region, and cross neither.",
       {"MRC-6.2.2.2-4"},
       region_bounds},
  };
}

}  // namespace mrc::cases
