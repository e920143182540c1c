// Reliability probes and endpoint operations (7.3, 7.4.6 to 7.4.8).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void probe_answer(Bench& bench) {
  RequestorPeer peer(bench);
  const Message message = peer.packets(2);
  peer.send(message);
  peer.expect_ack("MRC-6.3.1-4", message.last_psn());

  const Record& answer =
      peer.probe_until("MRC-7.4.6-1", [&](const Sack& sack) { return sack.cack_psn == message.last_psn(); });
  bench.check("MRC-7.4.6-1", answer.as<Sack>()->cack_psn == message.last_psn(),
              {"cack_psn in a probe's answer, after the device's own ACK", peer.show(message.last_psn()),
               peer.show(answer.as<Sack>()->cack_psn), answer.number});

  // The id travels in a signed field. The peer checks each echo.
  for (const std::uint16_t id : std::array<std::uint16_t, 4>{0x0001, 0x7FFE, 0x8000, 0xFFFF}) {
    Packet probe = peer.make_probe();
    probe.as<Peth>()->probe_id = id;
    const FrameNumber before = bench.latest();
    const bool answered = peer.try_probe(probe) != nullptr;
    bench.require("MRC-7.4.6-1", answered,
                  {fmt::format("Answer to probe {:#06x}", id), "a SACK with pr = 1", peer.heard_since(before),
                   bench.latest()});
  }
}

void probe_psn(Bench& bench) {
  RequestorPeer peer(bench);
  const Psn usual = peer.probe("MRC-7.4.6-2").bth().psn;

  // At ePSN, inside the window, and far outside it.
  for (const std::int32_t position : {0, 1, 0x400000}) {
    Packet probe = peer.make_probe();
    probe.bth.psn = peer.psn(position);
    const Record* answer = peer.try_probe(probe);
    const std::string what = fmt::format("Answer to a probe with bth.psn = {}", peer.show(probe.bth.psn));
    bench.require("MRC-7.4.6-2", answer != nullptr,
                  {what, "a SACK, as to any probe", "none", bench.latest()});
    bench.check("MRC-7.4.6-2",
                answer->bth().psn != probe.bth.psn || answer->bth().psn == usual ||
                    answer->bth().psn == answer->as<Sack>()->cack_psn,
                {what, "a bth.psn that does not reflect it", "the same PSN", answer->number});
  }

  // Both PSNs are still free for data.
  const Message message = peer.packets(2);
  peer.send(message);
  peer.expect_ack("MRC-6.5.1-1", message.last_psn());
  for (const Packet& packet : message.packets) {
    bench.check(
        "MRC-6.5.1-1", bench.wait_until([&] { return peer.is_placed(packet); }),
        {fmt::format("A write with {}, which only a probe had carried before", peer.show(packet.bth.psn)),
         "placed as new", "not placed", peer.frame_of(packet.bth.psn)});
  }
}

/// Sends an endpoint request with a timestamp that the device may not adjust. Returns the response, if any.
const Record* ask_endpoint(Bench& bench, RequestorPeer& peer, EndpointOp op, RequirementId echo) {
  const auto id = static_cast<std::uint16_t>(0x8000U | bench.random().below(0x8000));
  const auto stamp = static_cast<std::uint16_t>(1 + bench.random().below(0xFFFF));
  const Erth erth{.op = op,
                  .port_status_mask = op == EndpointOp::port_status ? bench.all_planes_mask() : 0,
                  .tx_timestamp = stamp,
                  .tsr = true,
                  .ftype = ftype_timestamp};
  const Record* response =
      peer.ask(peer.make_endpoint_request(erth, id), [](const Record& r) { return r.as<Eeth>() != nullptr; });
  if (response == nullptr) {
    peer.probe(echo);  // The link is alive, so the silence is the device's.
    return nullptr;
  }

  const Eeth& eeth = *response->as<Eeth>();
  // With another id it may be a late copy of an earlier response.
  if (!bench.check_equal(echo, "bth.psn[15:0] of an endpoint response", id,
                         raw(response->bth().psn) & 0xFFFFU, response->number, Evidence::circumstantial)) {
    return response;
  }
  bench.check_equal("MRC-7.5.6.2-1", "eeth.op (byte 1, bits 3:2), which repeats the request's", op, eeth.op,
                    response->number);
  bench.check_equal("MRC-7.5.6.2-1", "eeth.tx_timestamp, for a request with tsr = 1", stamp,
                    eeth.tx_timestamp, response->number);
  bench.check_reading(
      "MRC-7.5.6.2-1", OpenPoint::eeth_size,
      [&](Reading reading) { return (reading == Reading::eeth_32) == eeth.is_short; },
      conclusive({"Size of the EETH", eeth.is_short ? "36 bytes" : "32 bytes",
                  eeth.is_short ? "32 bytes" : "36 bytes", response->number}));
  if (eeth.is_short) {
    bench.warn("MRC-7.5.6.2-1",
               conclusive({"Size of the EETH", "36 bytes", "32 bytes (open point A6)", response->number}));
  }
  return response;
}

void ev_probe(Bench& bench) {
  RequestorPeer peer(bench);

  const FrameNumber asked = bench.next_frame();
  const bool answered = ask_endpoint(bench, peer, EndpointOp::ev_probe, "MRC-7.4.7-1") != nullptr;
  if (answered) {
    bench.observe(Reading::ev_probes_answered);
    return;
  }
  bench.check_reading("MRC-7.4.7-1", OpenPoint::ev_probes,
                      [](Reading reading) { return reading == Reading::ev_probes_ignored; },
                      {"Answer to an EV probe", "an endpoint response", "none", asked});
  bench.inapplicable("MRC-7.5.6.2-1", "The device answers no EV probe");
  bench.warn("MRC-7.4.7-1", {"Answer to an EV probe",
                             "an endpoint response, since the MAY in 7.4.7 is about the controller's API",
                             "none (open point A19)", asked});
}

void port_status(Bench& bench) {
  RequestorPeer peer(bench);

  const FrameNumber asked = bench.next_frame();
  const Record* response = ask_endpoint(bench, peer, EndpointOp::port_status, "MRC-7.4.8-1");
  bench.require("MRC-7.4.8-1", response != nullptr,
                {"Answer to a port status update", "an endpoint response", "none", asked});
  bench.check_equal("MRC-7.4.8-1", "DSCP of the answer to a port status update",
                    bench.profile().codepoints.control, response->packet().ip.dscp, response->number);
}

}  // namespace

std::vector<Case> responder_probes() {
  return {
      {"responder.probe",
       "A reliability probe is answered with the current state and its own id.",
       {"MRC-7.4.6-1", "MRC-7.4.6-3"},
       probe_answer},
      {"responder.probe-psn",
       "A probe's PSN is not interpreted, reflected or used up.",
       {"MRC-7.4.6-2", "MRC-6.5.1-1"},
       probe_psn,
       "Probes that the device sends as a requestor."},
      scripted("responder.ignored-bits"),
      {"responder.ev-probe",
       "An EV probe gets a well-formed response with its id.",
       {"MRC-7.4.7-1", "MRC-7.5.6.2-1"},
       ev_probe},
      {"responder.port-status",
       "A port status update is answered in the control class.",
       {"MRC-7.4.8-1", "MRC-7.5.6.2-1"},
       port_status},
  };
}

}  // namespace mrc::cases
