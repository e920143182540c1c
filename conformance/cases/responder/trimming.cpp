// Packets that a switch has trimmed (7.5.3, 7.5.5.6).
#include <bit>

#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void not_processed(Bench& bench) {
  const Dscp mark = bench.profile().codepoints.trimmed;
  // A switch may only re-mark a packet that is already small. Then it is whole and its iCRC is valid, and
  // nothing but the DSCP says that it was trimmed.
  for (const std::uint32_t length : {8U, 256U}) {
    for (const IpLength ip_length : {IpLength::corrected, IpLength::stale}) {
      RequestorPeer peer(bench);
      peer.post_receives(2);
      const Message message = peer.write_imm_if_offered(length);
      // The trimmed copy aims elsewhere, so that even a slow device cannot hide it behind the whole one.
      Packet copy = peer.write_imm_if_offered(length)[0];
      copy.bth.psn = message.last_psn();
      copy.as<Write>()->meth = message[0].as<Write>()->meth;

      const FrameNumber sent = peer.send_trimmed(copy, mark, ip_length);
      const std::string what = fmt::format("a packet with DSCP {} (the profile's dscp.trimmed)", raw(mark));
      expect_no_completion(bench, peer, "MRC-7.5.3-1", "after " + what, sent);

      peer.send(with_rtx(message[0]));
      peer.expect_ack("MRC-7.5.3-1", message.last_psn());
      bench.require("MRC-7.5.3-1", peer.is_untouched(copy),
                    conclusive({"Payload of " + what, "not placed", "placed", sent}));
      peer.expect_placed("MRC-7.5.3-1", message);
    }
  }
}

void not_tracked(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(4);
  const Sack before = *peer.probe("MRC-7.5-3").as<Sack>();

  peer.send_trimmed(message[0], bench.profile().codepoints.trimmed);
  peer.send_trimmed(message[2], bench.profile().codepoints.trimmed);
  bench.settle();
  const Record& answer = peer.probe("MRC-7.5-3");
  const Sack& after = *answer.as<Sack>();
  const auto state = [&](const Sack& sack) {
    return fmt::format("cack_psn = {}, ooo_count = {}, {} bitmap bits set", peer.show(sack.cack_psn),
                       sack.ooo_count, std::popcount(sack.sack_bitmap));
  };
  bench.check("MRC-7.5-3",
              after.cack_psn == before.cack_psn && after.ooo_count == before.ooo_count &&
                  std::popcount(after.sack_bitmap) <= std::popcount(before.sack_bitmap),
              {"Reception state after two trimmed packets", "as before: " + state(before), state(after),
               answer.number});

  // Their PSNs are still free for the whole packets.
  peer.send(message);
  peer.expect_ack("MRC-7.5-3", message.last_psn());
  peer.expect_placed("MRC-7.5-3", message);
}

void trim_nack(Bench& bench) {
  bench.need(Capability::trim_nack);
  const std::uint32_t pmtu = bench.profile().pmtu;
  RequestorPeer peer(bench, {.pmtu = pmtu});
  const Message message = peer.write(2 * pmtu + 200);

  // At ePSN; the same again; ahead of it, shorter and with a timestamp; and then without one.
  for (const Packet& packet :
       {message[0], with_rtx(message[0]), with_timestamp(message[2], {.tx_timestamp = 0x5A5A, .tsr = true}),
        message[1]}) {
    const Instant sent = bench.now();
    const Record& reply = peer.nack_for("MRC-7.5.3-3", packet, bench.profile().codepoints.trimmed);
    const Neth& nack = *reply.as<Neth>();
    bench.check("MRC-7.5.3-3", nack.nack_reason == NackReason::trimmed,
                conclusive({"neth.nack_reason for a trimmed packet", "TRIMMED", to_string(nack.nack_reason),
                            reply.number}));
    bench.check_equal("MRC-7.5.3-5", "bth.rtx of a NACK, which copies its trigger's", packet.bth.rtx,
                      reply.bth().rtx, reply.number);
    bench.check_equal("MRC-7.5.5.6-1", "UDP length of a trim NACK, which is the original packet's",
                      udp_length(packet), udp_length(reply.packet()), reply.number);
    bench.check_equal("MRC-7.5.5.6-2", "neth.nack_psn", packet.bth.psn, nack.nack_psn, reply.number);
    // Service time may take the place of a missing timestamp (7.5.5.8), and is less than the round trip.
    const bool served =
        !packet.bth.ts && (bench.device().has(Capability::service_time) || bench.api_lacks(capability_flags));
    const std::int64_t slack = served ? (reply.time - sent) / timestamp_unit + 1 : 0;
    const std::uint16_t stamp = request_timestamp(packet).value_or(0);
    check_echo(bench, "MRC-7.5.5.6-2", stamp, nack.tx_timestamp, slack,
               {"neth.tx_timestamp, which is the request's or 0",
                served ? fmt::format("a service time of at most {}", slack) : fmt::to_string(stamp),
                fmt::to_string(nack.tx_timestamp), reply.number});
    bench.settle();
  }
}

void last_hop_nack(Bench& bench) {
  bench.need(Capability::trim_nack);
  const Codepoints& codepoints = bench.profile().codepoints;
  if (codepoints.trimmed_lasthop == codepoints.trimmed) {
    throw Stop(Verdict::not_applicable, "The profile has no dscp.trimmed_lasthop");
  }
  RequestorPeer peer(bench);

  const Record& reply = peer.nack_for("MRC-7.5.3-4", peer.packets(1)[0], codepoints.trimmed_lasthop);
  const NackReason reason = reply.as<Neth>()->nack_reason;
  bench.check("MRC-7.5.3-4", is_trim(reason),
              conclusive({"neth.nack_reason for a packet trimmed at the last hop",
                          "TRIMMED_LASTHOP or TRIMMED", to_string(reason), reply.number}));
}

}  // namespace

std::vector<Case> responder_trimming() {
  return {
      {"responder.trim-not-processed",
       "A packet with the trimmed DSCP is not placed or completed, even if it is whole.",
       {"MRC-7.5.3-1"},
       not_processed},
      {"responder.trim-not-tracked",
       "A trimmed packet changes no reception state.",
       {"MRC-7.5-3"},
       not_tracked,
       "max_rcv_psn, which shows only in the bitmap's anchor."},
      {"responder.trim-nack",
       "A trimmed packet gets a well-formed NACK TRIMMED with the original UDP length.",
       {"MRC-7.5.3-3", "MRC-7.5.3-5", "MRC-7.5.5.6-1", "MRC-7.5.5.6-2"},
       trim_nack,
       "That the DSCP can be changed, and how prompt the NACK is within the reply time."},
      {"responder.trim-nack-last-hop",
       "A packet trimmed at the last hop gets a trim NACK.",
       {"MRC-7.5.3-4"},
       last_hop_nack,
       "That the DSCP can be changed."},
  };
}

}  // namespace mrc::cases
