// Writes reach memory and are acknowledged, in any order (6.2.2.2, 6.3).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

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
      scripted("responder.write"),
      scripted("responder.out-of-order"),
      scripted("responder.early-placement"),
      {"responder.region-bounds",
       "A write may touch both edges of its region, and cross neither.",
       {"MRC-6.2.2.2-4"},
       region_bounds},
  };
}

}  // namespace mrc::cases
