// When a SACK is sent (7.5.2).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// `mark` gives the first packet of a longer message its only reason for a SACK.
void expect_trigger(Bench& bench, RequirementId requirement, std::string_view what, Packet (*mark)(Packet)) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(4);

  // Twice, because some devices SACK the first packet of a connection anyway.
  for (const std::size_t position : {0U, 1U}) {
    const Packet& packet = message[position];
    const FrameNumber sent = peer.send(mark(packet));
    const bool sacked =
        peer.await(
            [&](const Record& r) { return is_sack(r) && r.as<Sack>()->cack_psn - packet.bth.psn >= 0; },
            sent) != nullptr;
    const std::string observed = peer.heard_since(sent);
    if (!sacked) {
      peer.probe(requirement);
    }
    bench.require(requirement, sacked,
                  {fmt::format("Answer to a packet with {}", what), "a SACK", observed, sent});
  }
}

void on_ar(Bench& bench) {
  expect_trigger(bench, "MRC-7.5.2-2", "AR set", with_ar);
}

void on_ce(Bench& bench) {
  expect_trigger(bench, "MRC-7.5.2-3", "ECN CE", with_ce);
}

void on_rtx(Bench& bench) {
  expect_trigger(bench, "MRC-7.5.2-4", "rtx set", with_rtx);
}

void overtake_with_ar(Bench& bench, bool probed) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(3);

  peer.send(message[2]);
  bench.settle();
  if (probed) {
    peer.probe("MRC-7.5.2-6");
  }
  // Neither of these has a reason of its own for a SACK, and no probe may ask for one.
  const FrameNumber filled = peer.send({message[0], message[1]});
  const bool sacked = peer.await([&](const Record& r) {
    return is_sack(r) && r.as<Sack>()->cack_psn - message.last_psn() >= 0;
  }) != nullptr;
  const std::string observed = peer.heard_since(filled);

  // All three were kept, or the silence has another cause.
  peer.send(peer.write(8));
  peer.expect_ack("MRC-6.3.1-2", peer.psn(3));
  bench.check("MRC-7.5.2-6", sacked,
              {"Answer once all packets before an early AR packet have arrived",
               "a SACK with cack_psn = " + peer.show(message.last_psn()), observed, filled});
}

void overtaking_ar(Bench& bench) {
  overtake_with_ar(bench, /*probed=*/false);
  // A SACK in between must not be taken for the one that is owed.
  overtake_with_ar(bench, /*probed=*/true);
}

}  // namespace

std::vector<Case> responder_sack_triggers() {
  return {
      {"responder.sack-on-ar", "A packet with AR triggers a SACK.", {"MRC-7.5.2-2"}, on_ar},
      {"responder.sack-on-ce", "A packet marked CE triggers a SACK.", {"MRC-7.5.2-3"}, on_ce},
      {"responder.sack-on-rtx", "A retransmission triggers a SACK.", {"MRC-7.5.2-4"}, on_rtx},
      {"responder.sack-after-overtaking-ar",
       "A SACK follows once the packets that an AR packet overtook have arrived.",
       {"MRC-7.5.2-6"},
       overtaking_ar},
  };
}

}  // namespace mrc::cases
