// Defects that need a long life, or many QPs.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// Once the slots are gone, a WriteIMM that overtakes is dropped.
Alteration trims_leak_slots() {
  return {.ingress = {[leaked = std::map<Qpn, int>()](Transit& t) mutable {
            if (t.sound && has_immediate(t.packet.bth.opcode)) {
              int& count = leaked[t.qp.connection.peer_qpn];
              count += t.packet.as<Trimmed>() != nullptr ? 1 : 0;
              t.drop = t.packet.as<Write>() != nullptr && t.ahead() > 0 &&
                       count >= std::max<int>(t.qp.connection.max_wimm_dest, 32);
            }
          }}};
}

/// What a QP had counted is lost when eight others have sent a SACK since its last.
Alteration small_context_cache() {
  return on_egress<Sack>([cached = std::deque<Qpn>(), last = std::map<Qpn, std::uint32_t>(),
                          lost = std::map<Qpn, std::uint32_t>()](Transit& t, Sack& sack) mutable {
    const Qpn qpn = t.qp.connection.peer_qpn;
    if (std::erase(cached, qpn) == 0) {
      lost[qpn] = last[qpn];
    }
    cached.push_front(qpn);
    cached.resize(8);
    last[qpn] = sack.rcvd_bytes;
    sack.rcvd_bytes -= lost[qpn];
  });
}

/// The QP sends nothing new once it has discarded so much that its window is full.
Alteration discards_overtaken_sacks() {
  struct Seen {
    std::optional<Psn> acked;
    int discarded = 0;
  };
  const auto qps = std::make_shared<std::map<Qpn, Seen>>();
  return on_call<tester::ConnectQp>([qps](tester::ConnectQp& call) { qps->erase(call.qpn); }) +
         on_ingress<Aeth>([qps](Transit& t, Aeth& /*aeth*/) { (*qps)[t.qp.qpn].acked = t.packet.bth.psn; }) +
         on_ingress<Sack>([qps](Transit& t, Sack& sack) {
           Seen& seen = (*qps)[t.qp.qpn];
           seen.discarded += !sack.pr && seen.acked == sack.cack_psn && sack.ack_psn_offset == 0 ? 1 : 0;
         }) +
         on_egress<Write>([qps](Transit& t, Write& /*write*/) { t.drop = (*qps)[t.qp.qpn].discarded > 8; });
}

}  // namespace

std::vector<Mutant> history_mutants() {
  return {
      {"trims-leak-slots", "MRC-6.3.1-3", "Each trimmed WriteIMM leaks a slot for an immediate.",
       trims_leak_slots()},
      {"small-context-cache", "MRC-7.5.5.4-1", "Beyond eight active QPs, rcvd_bytes starts again.",
       small_context_cache()},
      {"overtaken-sack-discarded", "MRC-8.3-2",
       "A SACK that its ACK has overtaken frees nothing, so the QP stalls.",
       per_device(discards_overtaken_sacks)},
      {"seventeenth-qp-corrupts",
       "MRC-6.3-1",
       "From the seventeenth QP that gets a write on, the first byte of each payload is inverted.",
       on_ingress<Write>([open = std::set<Qpn>()](Transit& t, Write& write) mutable {
         open.insert(t.qp.qpn);
         if (open.size() > 16 && t.sound && !write.payload.empty()) {
           t.scratch.assign(write.payload.begin(), write.payload.end());
           t.scratch.front() ^= 0xFFU;
           write.payload = t.scratch;
         }
       }),
       {"MRC-6.3.2-2"}},
      {"stalls-after-2000-packets", "MRC-8.3-2", "A QP sends no more than 2,000 packets.",
       on_egress<Write>(
           [](Transit& t, Write& /*write*/) { t.drop = t.packet.bth.psn - t.qp.connection.sq_psn >= 2000; })},
  };
}

}  // namespace mrc::devices
