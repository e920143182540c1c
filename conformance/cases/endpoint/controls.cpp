// Endpoint operations, and what software may ask of a device (7.3, 7.5.5.2, 10.2.1, 11.1).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void disorderly_operations(Bench& bench) {
  RequestorPeer peer(bench);
  const Message before = peer.write(8);
  peer.send(before);
  peer.expect_ack("MRC-6.3.1-4", before.last_psn());

  // Ids with gaps, backwards and twice, and then responses that nobody asked for.
  const FrameNumber first = bench.next_frame();
  for (const std::uint16_t id : std::array<std::uint16_t, 5>{900, 5, 5, 0xFFFF, 4}) {
    for (const EndpointOp op : {EndpointOp::ev_probe, EndpointOp::port_status}) {
      const Erth erth{.op = op,
                      .port_status_mask = op == EndpointOp::port_status ? bench.all_planes_mask() : 0};
      Packet packet = peer.make_endpoint_request(erth, id);
      bench.send(packet);
      packet.bth.opcode = Opcode::endpoint_response;
      packet.body = Eeth{.op = op};
      bench.send(packet);
    }
  }
  bench.settle();
  const Message after = peer.write(8);
  peer.send(after);
  bench.wait_until([&] { return peer.is_placed(after[0]); });
  const QpState state = peer.state();
  bench.require("MRC-7.3-2", state == QpState::rts,
                conclusive({"State of a QP after endpoint operations out of order", "rts",
                            std::string(name(state)), first}));
  peer.expect_ack("MRC-7.3-2", after.last_psn());
}

void ev_probe_request(Bench& bench) {
  bench.need(Capability::ev_probe);
  ResponderPeer peer(bench);
  // The first stays unanswered, which must not harm the QP.
  for (const Answers answers : {Answers::nothing, Answers::everything}) {
    peer.answer(answers);
    const EvFormat format = format_of(bench.encapsulation());
    const Ev ev = listed_evs(format, 1, bench.random()).evs.front();
    const FrameNumber before = bench.latest();
    bench.agent().call(PostEvProbe{bench.addressing().tester, format, ev});
    const Record* request = peer.await(
        [&](const Record& r) { return r.as<Erth>() != nullptr && ev_of(r, format).value == ev.value; },
        before);
    if (request == nullptr) {
      throw Stop::silence("No endpoint request came on the EV that was to be probed");
    }
    bench.check_equal("MRC-7.5.6.1-1", "erth.op (byte 1, bits 1:0) of an EV probe", EndpointOp::ev_probe,
                      request->as<Erth>()->op, request->number);
    if (request->as<Erth>()->tx_timestamp != 0) {
      bench.check_equal("MRC-7.5.6.1-1", "erth.ftype of a request with a timestamp", ftype_timestamp,
                        request->as<Erth>()->ftype, request->number);
    }
  }
  bench.check("MRC-7.3-2", peer.state() == QpState::rts,
              conclusive({"State of a QP after an EV probe was lost", "rts", "another", bench.latest()}));
}

void udp_port(Bench& bench) {
  if (!bench.can_use(Capability::udp_port)) {
    throw Stop(Verdict::not_applicable,
               "The software API has no call for the UDP port, and the agent has no other way to set it");
  }
  const auto port = static_cast<std::uint16_t>(bench.profile().udp_port ^ 0x5A00U);
  bench.restart(Encapsulation::ip, port);
  const std::string what = fmt::format("After the UDP port was set to {}, a write", port);

  RequestorPeer sender(bench);
  const Message message = sender.write(8);
  const FrameNumber sent = sender.send(message);
  const bool placed = bench.wait_until([&] { return sender.is_placed(message[0]); });
  bench.require("MRC-7.5.5.2-1", placed, {what + " to that port", "placed", "not placed", sent});
  const bool answered = sender.await([](const Record& /*reply*/) { return true; }) != nullptr;
  bench.check("MRC-7.5.5.2-1", answered,
              {what + " to that port is answered", "to that port", "not there", sent});

  ResponderPeer receiver(bench);
  receiver.post_write(8);
  const bool arrived = bench.wait_until([&] { return !receiver.writes().empty(); });
  bench.check("MRC-7.5.5.2-1", arrived,
              {what + " from the device", "to that port", "not there", bench.latest()});
}

void other_operations(Bench& bench) {
  bench.need_controller();
  for (const Operation operation : {Operation::send, Operation::read, Operation::compare_swap}) {
    ResponderPeer peer(bench);
    peer.post_write(8);
    peer.await_completions();
    SendRequest request = peer.prepare(8).request;
    request.id = 1;
    request.remote_address &= ~7ULL;
    const FrameNumber before = bench.latest();
    bool refused = true;
    try {
      bench.agent().call(PostSend{peer.device_qpn(), request, operation});
      // An error completion is a refusal too.
      refused = bench.wait_until([&] { return peer.completions().size() > 1; }) &&
                peer.completions().back().status != Status::success;
    } catch (const Refused&) {
      bench.settle();
    }
    const Record* sent = peer.find(
        [&](const Record& r) {
          return raw(r.opcode) < raw(Opcode::endpoint_request) && r.bth().psn == peer.psn(1);
        },
        before);
    bench.check("MRC-10.2.1-1", refused && sent == nullptr,
                conclusive({fmt::format("Posting a {}", name(operation)), "refused",
                            sent != nullptr ? summarise(*sent) : "accepted",
                            sent != nullptr ? sent->number : before}));
  }
}

void dimensions(Bench& bench) {
  constexpr int qps = 16;
  const DeviceInfo& device = bench.device();
  const std::string mprs = device.only_mprs.empty()
                               ? fmt::format("up to {} in steps of {}", device.max_mpr, device.mpr_resolution)
                               : fmt::format("{}", fmt::join(device.only_mprs, ", "));
  bench.require("MRC-11.1-1",
                device.mprs().size() >= 32 && device.mpr(32) == 32 &&
                    std::min(device.max_wimm, device.max_wimm_dest) >= 32,
                conclusive({"What the device offers", "MPR 1 to 32, and 32 WriteIMMs",
                            fmt::format("MPR {}, and {} WriteIMMs", mprs,
                                        std::min(device.max_wimm, device.max_wimm_dest))}));
  std::deque<ResponderPeer> peers;
  for (int i = 0; i < qps; ++i) {
    try {
      peers.emplace_back(bench, QpOptions{.window_rank = 8, .most_immediates = 32, .symmetric = true});
    } catch (const Refused& refusal) {
      bench.fail("MRC-11.1-1", conclusive({"QPs with MPR 8 and 32 WriteIMMs", fmt::to_string(qps),
                                           fmt::format("{}, and then: {}", i, refusal.what())}));
    }
  }
  for (ResponderPeer& peer : peers) {
    peer.post_write(8);
    peer.await_completions();
  }
}

}  // namespace

std::vector<Case> endpoint_controls() {
  return {
      {"endpoint.disorderly-operations",
       "Endpoint operations that are repeated, out of order or unasked for harm no QP.",
       {"MRC-7.3-2"},
       disorderly_operations},
      {"requestor.ev-probe",
       "The device's EV probe has the ERTH layout.",
       {"MRC-7.5.6.1-1"},
       ev_probe_request},
      {"endpoint.udp-port",
       "The UDP destination port can be changed, in both directions.",
       {"MRC-7.5.5.2-1"},
       udp_port,
       {},
       Runs::once},
      {"requestor.other-operations",
       "A send, a read or an atomic is refused.",
       {"MRC-10.2.1-1"},
       other_operations,
       {},
       Runs::once},
      {"endpoint.dimensions",
       "The recommended limits are on offer, also for 16 QPs together.",
       {"MRC-11.1-1"},
       dimensions,
       {},
       Runs::once},
  };
}

}  // namespace mrc::cases
