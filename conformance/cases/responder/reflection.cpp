// What a SACK or NACK repeats of the packet that triggered it (7.5.1.1, 7.5.2.1 to 7.5.2.3, 7.5.5).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// A SACK for a write, a SACK for a probe and, if the device sends them, a NACK. All three requests share
/// `entropy`.
Records gather_feedback(Bench& bench, RequestorPeer& peer, Entropy entropy) {
  Message message = peer.packets(2);
  Packet probe = peer.make_probe();
  for (Packet* packet : {&message[0], &message[1], &probe}) {
    set_entropy(*packet, entropy);
  }
  Records feedback{&peer.sack_for(with_ar(message[0]))};
  const Record* answer = peer.try_probe(probe);
  bench.require(
      "MRC-7.4.6-1", answer != nullptr,
      {"Answer to a reliability probe, sent three times", "a SACK with pr = 1", "none", bench.latest()});
  feedback.push_back(answer);
  if (bench.device().has(Capability::trim_nack)) {
    feedback.push_back(&peer.nack_for("MRC-7.5.3-3", message[1], bench.profile().codepoints.trimmed));
  }
  return feedback;
}

void entropy(Bench& bench) {
  for (Entropy sent : {Entropy{0x9ABC, 0xC123}, Entropy{0x0001, 0xFFFE}}) {
    RequestorPeer peer(bench);
    sent.flow_label = bench.addressing().tester.is_v4() ? 0 : sent.flow_label;

    for (const Record* reply : gather_feedback(bench, peer, sent)) {
      const std::uint32_t observed =
          is_nack(*reply) ? reply->as<Neth>()->entropy : reply->as<Sack>()->entropy;
      bench.check_reading(
          "MRC-7.5.2.1-1", OpenPoint::entropy_halves,
          [&](Reading halves) { return observed == reflect(sent, halves); },
          conclusive({is_nack(*reply) ? "neth.entropy" : "seth.entropy",
                      fmt::format("{:#010x} (flow label {:#06x}, UDP source port {:#06x})",
                                  reflect(sent, bench.expected_reading(OpenPoint::entropy_halves)),
                                  sent.flow_label, sent.udp_port),
                      fmt::format("{:#010x}", observed), reply->number}));
    }
  }
}

void addressing(Bench& bench) {
  RequestorPeer peer(bench);

  // The peer checks bth.dqp as the packets come in.
  for (const Record* reply : gather_feedback(bench, peer, {0x1234, 0xC001})) {
    const auto ids = [](const auto& body) { return fmt::format("{} and {}", body.spdcid, body.dpdcid); };
    const auto ids_under = [&](Reading order) {
      Sack sack;
      set_pdcids(sack, peer.tester_qpn(), peer.device_qpn(), order);
      return ids(sack);
    };
    const std::string observed = is_nack(*reply) ? ids(*reply->as<Neth>()) : ids(*reply->as<Sack>());
    bench.check_reading(
        "MRC-7.5.1.1-1", OpenPoint::pdcid_order, [&](Reading order) { return observed == ids_under(order); },
        conclusive({fmt::format("spdcid and dpdcid of a {}", to_string(reply->opcode)),
                    fmt::format("{} (the low 16 bits of requestor QP {} and responder QP {})",
                                ids_under(bench.expected_reading(OpenPoint::pdcid_order)),
                                raw(peer.tester_qpn()), raw(peer.device_qpn())),
                    observed, reply->number}));
  }
}

void control_psns(Bench& bench) {
  RequestorPeer peer(bench);
  const Message first = peer.write(8);
  const Message second = peer.packets(3);

  // The triggering PSN is ahead of cack_psn, and then behind it. A passive rule looks at each SACK.
  peer.send(first);
  peer.expect_ack("MRC-6.3.1-4", first.last_psn());
  peer.sack_for(second[2]);
  if (bench.device().has(Capability::trim_nack)) {
    const Record& nack = peer.nack_for("MRC-7.5.3-3", second[1], bench.profile().codepoints.trimmed);
    bench.check_equal("MRC-7.5.5-1", "bth.psn of a NACK", second[1].bth.psn, nack.bth().psn, nack.number);
  }
  for (const Record* reply : peer.heard()) {
    if (is_ack(*reply) && reply->bth().psn != peer.psn(-1)) {
      bench.check("MRC-7.5.5-1", reply->bth().psn == first.last_psn(),
                  {"bth.psn of an ACK while there is a hole", "cack_psn, " + peer.show(first.last_psn()),
                   peer.show(reply->bth().psn), reply->number});
    }
  }

  peer.send({second[1], with_ar(second[0])});
  peer.expect_ack("MRC-6.3.1-2", second.last_psn());
}

void ack_psn_offset(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(8);

  // In order, ahead of a hole, further ahead, and filling the hole so that cack_psn jumps past it.
  for (const std::size_t position : {0U, 2U, 7U, 1U}) {
    const Record& reply = peer.sack_for(with_ar(message[position]));
    const Sack& sack = *reply.as<Sack>();
    const Psn trigger = message[position].bth.psn;
    bench.check(
        "MRC-7.5.2.2-2", sack.ack_psn_offset == trigger - sack.cack_psn,
        conclusive({"seth.ack_psn_offset",
                    fmt::format("{} ({} minus cack_psn)", trigger - sack.cack_psn, peer.show(trigger)),
                    fmt::to_string(sack.ack_psn_offset), reply.number}));
  }
}

void triggering_entropy(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(6);

  // Each packet has its own entropy, and two that ask for nothing come before each that asks.
  for (const std::size_t trigger : {2U, 5U}) {
    peer.send({message[trigger - 2], message[trigger - 1]});
    const Record& sack = peer.sack_for(with_ar(message[trigger]));
    const auto reflected = [&](const Packet& p) {
      return reflects_port(sack.as<Sack>()->entropy, entropy_of(p));
    };
    const auto source = std::find_if(message.packets.begin(), message.packets.end(), reflected);
    if (source == message.packets.end()) {
      throw Stop(Verdict::inconclusive,
                 fmt::format("The entropy in frame {} is that of no packet", raw(sack.number)),
                 "responder.entropy");
    }
    bench.check("MRC-7.5.2.3-1", reflected(message[trigger]),
                conclusive({"seth.entropy", "that of the triggering " + peer.show(message[trigger].bth.psn),
                            "that of " + peer.show(source->bth.psn), sack.number}));
  }
}

void congestion_mark(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(3);

  // In order, ahead of a hole, and resent into it.
  for (const Packet& packet : {message[0], message[2], with_rtx(message[1])}) {
    const Record& sack = peer.sack_for(with_ar(with_ce(packet)));
    const PathMark m = sack.as<Sack>()->m;
    bench.check("MRC-7.5.2.3-3", m == PathMark::skip_once || m == PathMark::always_skip,
                conclusive({"seth.m for a packet marked CE", "1 or 2", fmt::to_string(raw(m)), sack.number}));
  }
}

void rtx_echo(Bench& bench) {
  RequestorPeer peer(bench);

  for (const bool rtx : {false, true, false}) {
    Packet packet = peer.write(8)[0];
    packet.bth.rtx = rtx;
    const Record& sack = peer.sack_for(packet);
    bench.check_equal("MRC-7.5.2.3-2", "bth.rtx of a SACK, which copies its trigger's", rtx, sack.bth().rtx,
                      sack.number);
  }
}

void timestamp_echo(Bench& bench) {
  RequestorPeer peer(bench);

  for (const bool tsr : {true, false, true}) {
    const auto stamp = static_cast<std::uint16_t>(0x4000 + bench.random().below(0x4000));
    const Instant sent = bench.now();
    const Record& sack = peer.sack_for(with_timestamp(peer.write(8)[0], {.tx_timestamp = stamp, .tsr = tsr}));
    // A responder may add its service time to a 128 ns timestamp (7.5.5.8). That is less than the round trip.
    const std::int64_t slack = tsr ? 0 : (sack.time - sent) / timestamp_unit + 1;
    const std::uint16_t observed = sack.as<Sack>()->tx_timestamp;
    check_echo(
        bench, "MRC-7.4.4-10", stamp, observed, slack,
        {fmt::format("cc_state.tx_timestamp for a request with tsr = {:d}", tsr),
         tsr ? fmt::to_string(stamp) : fmt::format("{}, plus at most {} for service time", stamp, slack),
         fmt::to_string(observed), sack.number});
  }
}

}  // namespace

std::vector<Case> responder_reflection() {
  return {
      {"responder.entropy",
       "SACKs and NACKs reflect the flow label and the UDP source port.",
       {"MRC-7.5.2.1-1"},
       entropy,
       "The IP version that the rig does not use."},
      {"responder.addressing",
       "SACKs and NACKs go to the requestor's QP and name both QPs.",
       {"MRC-7.5.1.1-1"},
       addressing},
      {"responder.control-psn",
       "BTH.psn is cack_psn in an ACK or SACK, and the offending PSN in a NACK.",
       {"MRC-7.5.5-1"},
       control_psns},
      {"responder.ack-psn-offset",
       "ack_psn_offset leads from cack_psn to the triggering PSN, either way.",
       {"MRC-7.5.2.2-2"},
       ack_psn_offset},
      {"responder.triggering-entropy",
       "A SACK's entropy is that of the packet that triggered it.",
       {"MRC-7.5.2.3-1"},
       triggering_entropy},
      {"responder.congestion-mark",
       "A CE mark comes back in the SACK's m field.",
       {"MRC-7.5.2.3-3"},
       congestion_mark},
      {"responder.rtx-echo", "A SACK copies the rtx bit of its trigger.", {"MRC-7.5.2.3-2"}, rtx_echo},
      {"responder.timestamp-echo",
       "A request's timestamp comes back in its SACK.",
       {"MRC-7.4.4-10"},
       timestamp_echo},
  };
}

}  // namespace mrc::cases
