// Defects in the packets that a requestor makes, and in how it completes requests.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

// 6.2.2.2. Post a write of several packets whose remote range crosses a multiple of 4 GiB.
Alteration va_carry_lost() {
  return on_egress<Write>(
      [high = std::map<std::pair<Qpn, std::uint32_t>, std::uint64_t>()](Transit& t, Write& write) mutable {
        constexpr std::uint64_t low = 0xFFFF'FFFF;
        const std::pair message{t.qp.qpn, write.meth.msn.value()};
        if (t.packet.bth.opcode == Opcode::write_first) {
          high[message] = write.reth.va & ~low;
        } else if (!starts_message(t.packet.bth.opcode)) {
          write.reth.va = high[message] | (write.reth.va & low);
        }
      });
}

// 7.2.1. Withhold the ACK of a write, answer the device's reliability probe with a cack_psn that covers the
// write, and poll; or follow the answer with a NAK.
Alteration probe_answer_completes() {
  return on_ingress<Sack>([](Transit& t, Sack& sack) {
    if (!t.sound || !sack.pr) {
      return;
    }
    if (const std::optional<Packet> request = t.original(sack.cack_psn)) {
      Packet ack = t.packet;
      ack.bth = {
          .opcode = Opcode::ack, .p_key = request->bth.p_key, .dqp = t.packet.bth.dqp, .psn = sack.cack_psn};
      ack.body = Aeth{};
      t.extra.emplace_back(ack, Duration::zero());
    }
  });
}

}  // namespace

std::vector<Mutant> sending_mutants() {
  return {
      {"short-middle", "MRC-6.2.2.2-1", "Middle packets lack their last four bytes.",
       on_egress<Write>([](Transit& t, Write& write) {
         if (t.packet.bth.opcode == Opcode::write_middle) {
           write.payload = write.payload.first(write.payload.size() - 4);
         }
       })},
      {"va-constant", "MRC-6.2.2.2-2", "Every packet has the address of its message's start.",
       on_egress<Write>([starts = std::map<std::pair<Qpn, std::uint32_t>, std::uint64_t>()](
                            Transit& t, Write& write) mutable {
         write.reth.va = starts.try_emplace({t.qp.qpn, raw(write.meth.msn)}, write.reth.va).first->second;
       })},
      {"va-no-carry", "MRC-6.2.2.2-2", "The address does not carry from bit 31 into bit 32.",
       on_egress<Write>([](Transit& t, Write& write) {
         const bool carried = static_cast<std::uint32_t>(write.reth.va) < write.reth.dmalen;
         write.reth.va -= carried && !starts_message(t.packet.bth.opcode) ? 1ULL << 32U : 0;
       })},
      {"dmalen-per-packet", "MRC-6.2.2.2-3", "dmalen is the packet's length.",
       on_egress<Write>([](Transit& /*t*/, Write& write) {
         write.reth.dmalen = static_cast<std::uint32_t>(write.payload.size());
       })},
      {"dmalen-16-bits", "MRC-6.2.2.2-3", "After a message's first packet, dmalen has only 16 bits.",
       on_egress<Write>([](Transit& t, Write& write) {
         write.reth.dmalen &= starts_message(t.packet.bth.opcode) ? ~0U : 0xFFFFU;
       })},
      {"msn-8-bits", "MRC-6.2.2.4-3", "MSN wraps at 256.", on_egress<Write>([](Transit& /*t*/, Write& write) {
         write.meth.msn = Msn(raw(write.meth.msn) & 0xFFU);
       })},
      {"msn-per-packet",
       "MRC-6.2.2.4-1",
       "MSN advances with every packet.",
       on_egress<Write>([](Transit& t, Write& write) {
         write.meth.msn = Msn(1) + (t.packet.bth.psn - t.qp.connection.sq_psn);
       }),
       {"MRC-6.2.2.4-3"}},
      {"rqmsn-is-msn", "MRC-6.2.2.4-2", "RQMSN advances with every message.",
       on_egress<Write>([](Transit& /*t*/, Write& write) { write.meth.rqmsn = write.meth.msn; })},
      {"rqmsn-in-last-only", "MRC-6.2.2.4-2", "Only the packet with the immediate has the RQMSN.",
       on_egress<Write>(
           [](Transit& /*t*/, Write& write) { write.meth.rqmsn = write.immdt ? write.meth.rqmsn : Msn(); })},
      {"last-packet-without-ar", "MRC-7.5.2-5", "Last packets do not have AR.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         t.packet.bth.a = t.packet.bth.a && t.packet.bth.opcode != Opcode::write_last;
       })},
      {"last-immediate-without-ar", "MRC-7.5.2-5", "A Last with Immediate does not have AR.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         t.packet.bth.a = t.packet.bth.a && t.packet.bth.opcode != Opcode::write_last_imm;
       })},
      {"obeys-own-mpr", "MRC-7.4.4-11", "The requestor keeps to its own window, not the responder's.",
       on_connect([](Connection& connection) { connection.mpr = connection.mpr_dest; })},
      {"psn-range-exceeded", "MRC-7.4.4-11", "The requestor sends 128 PSNs past the responder's range.",
       on_connect([](Connection& connection) {
         connection.mpr = static_cast<std::uint8_t>(std::min(connection.mpr + 1, 32));
       })},
      {"single-path", "MRC-9.3.1-1", "With the default profile, first transmissions all take one path.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         if (!t.packet.bth.rtx && !t.qp.connection.ev_profile) {
           t.plane = {};
           set_entropy(t.packet, {1, 1024});
         }
       })},
      {"completions-reversed",
       "MRC-6.2.1-1",
       "Requests that one ACK covers complete last first.",
       on_result<tester::Polled>([](const QpFacts& /*qp*/, tester::Polled& polled) {
         if (!polled.completions.empty() && polled.completions.front().queue == Queue::send) {
           std::reverse(polled.completions.begin(), polled.completions.end());
         }
       }),
       {"MRC-6.2.4-5"}},
      {"nak-status-confused", "MRC-6.2.4-1", "NAK invalid request is reported as an access error.",
       on_ingress<Aeth>([](Transit& /*t*/, Aeth& aeth) {
         aeth.syndrome = aeth.syndrome == Syndrome::invalid_request ? Syndrome::remote_access : aeth.syndrome;
       })},
      {"no-flush", "MRC-6.2.4-1", "Requests behind a failed one never complete.",
       on_result<tester::Polled>([](const QpFacts& /*qp*/, tester::Polled& polled) {
         std::erase_if(polled.completions, [](const Completion& c) {
           return c.queue == Queue::send && c.status == Status::flushed;
         });
       })},
      {"ghost-ack-accepted", "MRC-6.2.4-2", "An ACK beyond the last PSN sent acknowledges everything.",
       on_ingress<Aeth>([](Transit& t, Aeth& /*aeth*/) {
         const Psn last = t.qp.connection.sq_psn + (std::ssize(t.qp.sent) - 1);
         t.packet.bth.psn = t.packet.bth.psn - last > 0 ? last : t.packet.bth.psn;
       })},
      {"sack-completes",
       "MRC-7.2.1-1",
       "A SACK counts as an ACK of its cack_psn.",
       on_ingress<Sack>([](Transit& t, Sack& sack) {
         Packet ack = t.packet;
         ack.bth.opcode = Opcode::ack;
         ack.bth.psn = sack.cack_psn;
         ack.body = Aeth{};
         t.extra.emplace_back(ack, Duration::zero());
       }),
       {"MRC-6.2.4-1"}},
      {"requestor-wrap-compare",
       "MRC-7.5-1",
       "An ACK from after the wrap is taken for an old one.",
       on_ingress<Aeth>(
           [](Transit& t, Aeth& /*aeth*/) { t.drop = raw(t.packet.bth.psn) < raw(t.qp.connection.sq_psn); }),
       {"MRC-6.2.1-1"}},
      {"blind-va-carry-lost", "MRC-6.2.2.2-2",
       "Within a message, RETH.va does not carry from its low 32 bits into its high 32.", va_carry_lost()},
      {"blind-probe-answer-completes",
       "MRC-7.2.1-1",
       "The cack_psn of a probe's answer completes work requests as a transport ACK would.",
       probe_answer_completes(),
       {"MRC-6.2.4-1"}},
  };
}

}  // namespace mrc::devices
