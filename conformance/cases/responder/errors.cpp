// Requests that must be dropped or refused (6.3.1, 6.3.5).
#include "conformance/cases/prelude.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::cases {
namespace {

/// `damage` turns a valid write into a frame that fails one of RC's header checks.
void expect_dropped(Bench& bench, std::string_view what, const std::function<Buffer(Packet)>& damage) {
  // At ePSN, and ahead of it.
  for (const std::size_t position : {0U, 1U}) {
    RequestorPeer peer(bench);
    const Message message = peer.packets(2);
    // The bad packet has the same PSN and another target, so it would shut the good one out.
    Packet bad = with_ar(peer.packets(2)[position]);
    bad.bth.psn = message[position].bth.psn;
    bad.as<Write>()->meth = message[0].as<Write>()->meth;

    const FrameNumber sent = peer.send(bad, damage(bad));
    bench.settle();
    const std::string subject =
        fmt::format("A write with {}, {} ePSN", what, position == 0 ? "at" : "ahead of");
    if (const Record* reply = peer.find(
            [&](const Record& r) { return is_nak(r) || (is_ack(r) && r.bth().psn != peer.psn(-1)); })) {
      bench.fail("MRC-6.3.1-1", conclusive({subject, "no ACK or NAK", summarise(*reply), sent}));
    }

    peer.send(message);
    const bool accepted = bench.wait_until([&] { return peer.is_placed(message[position]); });
    bench.require("MRC-6.3.1-1", peer.is_untouched(bad), conclusive({subject, "not placed", "placed", sent}));
    bench.require("MRC-6.3.1-1", accepted,
                  {subject, "no effect", "the valid write with its PSN was then not placed", sent});
  }
}

void header_checks(Bench& bench) {
  expect_dropped(bench, "a wrong iCRC", [](const Packet& packet) {
    Buffer frame = encode(packet);
    frame.back() ^= 0x80U;
    return frame;
  });
  expect_dropped(bench, "tver 1", [](Packet packet) {
    packet.bth.tver = 1;
    return encode(packet);
  });
  expect_dropped(bench,
                 fmt::format("P_Key {:#06x} on a QP with {:#06x}", bench.profile().p_key ^ 0x0100U,
                             bench.profile().p_key),
                 [](Packet packet) {
                   packet.bth.p_key ^= 0x0100U;
                   return encode(packet);
                 });
  expect_dropped(bench, "an unknown QPN", [](Packet packet) {
    packet.bth.dqp = Qpn{raw(packet.bth.dqp) ^ 0x800000U};
    return encode(packet);
  });
}

void unsupported_opcodes(Bench& bench) {
  struct Request {
    std::string_view what;
    Opcode opcode;
  };
  for (const auto& [what, opcode] :
       {Request{"Send Only", Opcode{0xC4}}, Request{"Read Request", Opcode{0xCC}},
        Request{"Compare and Swap", Opcode{0xD3}}, Request{"reserved", Opcode{0xD5}}}) {
    RequestorPeer peer(bench);
    peer.post_receives(1);
    // A METH and a RETH are all of a Read, and with 12 more bytes they are as long as an AtomicETH.
    Packet request = peer.write(opcode == Opcode{0xCC} ? 0 : 12)[0];
    request.bth.opcode = opcode;

    const FrameNumber sent = peer.send(request);
    const Record& nak = peer.expect_nak("MRC-6.3.5-1", Syndrome::invalid_request,
                                        fmt::format("opcode {:#04x} ({})", raw(opcode), what), sent);
    peer.expect_error_state("MRC-6.3.5-1", nak.number);
  }
}

void bad_keys(Bench& bench) {
  for (const bool wrong_key : {true, false}) {
    // In a message's only packet, and in its last after a good first.
    for (const std::uint32_t length : {8U, 300U}) {
      RequestorPeer peer(bench);
      Message message = peer.write(length);
      Packet& write = message.packets.back();
      MemoryKey& r_key = write.as<Write>()->reth.r_key;
      r_key = wrong_key ? MemoryKey{raw(r_key) ^ 0x40000001U}
                        : bench.agent().call(RegisterMemory{peer.region(), /*remote_write=*/false}).r_key;

      const std::string what =
          fmt::format("a {} with {}", to_string(write.bth.opcode),
                      wrong_key ? "an unknown r_key" : "a key that lacks the remote write right");
      const FrameNumber sent = peer.send(message);
      peer.expect_nak("MRC-6.3.5-2", Syndrome::remote_access, what, sent);
      // The NAK may overtake the data on its way to memory.
      bench.settle();
      bench.check("MRC-6.3.5-2", peer.is_untouched(write),
                  conclusive({"Payload of " + what, "not placed", "placed", sent}));
    }
  }
}

void errors_out_of_order(Bench& bench) {
  for (const bool wrong_key : {true, false}) {
    RequestorPeer peer(bench);
    const Message earlier = peer.write(8);
    Packet bad = peer.write(8)[0];
    Reth& reth = bad.as<Write>()->reth;
    reth = wrong_key ? Reth{reth.va, MemoryKey{raw(reth.r_key) ^ 0x40000001U}, reth.dmalen}
                     : Reth{reth.va, reth.r_key, reth.dmalen + 4};

    // The NAK may come at once, or when the hole is filled. The packet may also have to come again for it.
    const FrameNumber sent = peer.send(bad);
    bench.settle();
    peer.send({earlier[0], with_rtx(bad)});
    const RequirementId requirement = wrong_key ? RequirementId("MRC-6.3.5-2") : RequirementId("MRC-6.3.5-3");
    peer.expect_nak(
        requirement, wrong_key ? Syndrome::remote_access : Syndrome::invalid_request,
        wrong_key ? "an unknown r_key ahead of ePSN" : "an Only packet shorter than dmalen, ahead of ePSN",
        sent);
  }
}

void bad_lengths(Bench& bench) {
  struct Shape {
    std::string_view what;
    std::uint32_t dmalen;
    std::size_t index;  ///< Of the bad packet. Those before it are valid.
    Opcode opcode;
    std::size_t payload;
  };
  const Buffer filler(260, 0x11);
  for (const Shape& shape : {Shape{"an Only packet shorter than dmalen", 16, 0, Opcode::write_only, 12},
                             Shape{"an Only packet longer than dmalen", 16, 0, Opcode::write_only, 20},
                             Shape{"an Only packet above the PMTU", 260, 0, Opcode::write_only, 260},
                             Shape{"a First packet below the PMTU", 600, 0, Opcode::write_first, 252},
                             Shape{"a Middle packet below the PMTU", 600, 1, Opcode::write_middle, 252},
                             Shape{"a Last packet with no payload", 260, 1, Opcode::write_last, 0},
                             Shape{"a Last packet above the PMTU", 516, 1, Opcode::write_last, 260}}) {
    RequestorPeer peer(bench, {.pmtu = 256});
    Message message = peer.write(shape.dmalen);
    message.packets.resize(shape.index + 1);
    Packet& bad = message.packets.back();
    bad.bth.opcode = shape.opcode;
    bad.bth.a = true;
    bad.as<Write>()->payload = Bytes(filler).first(shape.payload);

    peer.expect_nak("MRC-6.3.5-3", Syndrome::invalid_request, shape.what, peer.send(message));
  }
}

}  // namespace

std::vector<Case> responder_errors() {
  return {
      {"responder.header-checks",
       "A wrong iCRC, tver, P_Key or QPN drops a packet and changes nothing.",
       {"MRC-6.3.1-1"},
       header_checks,
       "Two limited members of one partition."},
      {"responder.unsupported-opcode",
       "Send, Read, Atomic and reserved opcodes get NAK invalid request.",
       {"MRC-6.3.5-1"},
       unsupported_opcodes,
       "All but one opcode of each of the four kinds."},
      {"responder.bad-key",
       "A wrong r_key or a missing right gets NAK remote access error.",
       {"MRC-6.3.5-2"},
       bad_keys},
      {"responder.errors-out-of-order",
       "A bad packet that overtakes another gets the same NAK as in order.",
       {"MRC-6.3.5-2", "MRC-6.3.5-3"},
       errors_out_of_order},
      {"responder.bad-length",
       "A payload that does not fit its opcode or dmalen gets NAK invalid request.",
       {"MRC-6.3.5-3"},
       bad_lengths,
       "A Last packet of a legal size that disagrees with dmalen."},
  };
}

}  // namespace mrc::cases
