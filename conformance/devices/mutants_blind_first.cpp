// Ten defects written from the specification's text, without sight of the suite.
#include <algorithm>
#include <map>
#include <set>

#include "conformance/devices/mutants.hpp"

namespace mrc::devices {
namespace {

using namespace wire;

// 6.2.2.2 (the r_key authorises "this packet") and Table 6-14.
// Stimulus: a Write First with a good r_key, then that message's Middle or Last with an unregistered one.
// Due: NAK remote access, nothing placed. Seen: the payload is placed and the message is ACKed.
Alteration key_cached_from_first() {
  struct Open {
    Psn psn;
    Msn msn;
    Reth reth;
  };
  return on_ingress<Write>([open = std::map<Qpn, Open>()](Transit& t, Write& write) mutable {
    if (!t.sound) {
      return;
    }
    const Bth& bth = t.packet.bth;
    if (bth.opcode == Opcode::write_first) {
      open[t.qp.qpn] = {bth.psn, write.meth.msn, write.reth};
    } else if (const auto found = open.find(t.qp.qpn); found != open.end() && !starts_message(bth.opcode)) {
      const Open& first = found->second;
      const std::int64_t part = bth.psn - first.psn;
      if (write.meth.msn == first.msn && part > 0 &&
          part < packet_count(first.reth.dmalen, t.qp.connection.pmtu)) {
        write.reth.r_key = first.reth.r_key;
      }
    }
  });
}

bool is_alive(bench::Agent& device, Qpn qpn) {
  try {
    return device.call(bench::QueryQp{qpn}).state == QpState::rts;
  } catch (const Refused&) {
    return false;
  }
}

// 6.3.3 (the stash is per connection).
// Stimulus: on each of two QPs withhold the first PSN and send a WriteIMM behind it, with the same RQMSN and
// different immediates; then fill both holes. Seen: the second QP completes with the first QP's immediate.
Alteration stash_shared_by_qps() {
  struct Slot {
    const QpFacts* owner = nullptr;  // Lives until the reset that also clears this hook.
    std::int32_t position = 0;
    std::uint32_t value = 0;
  };
  return on_ingress<Write>([slots = std::array<Slot, 32>()](Transit& t, Write& write) mutable {
    if (!t.sound || !write.immdt || t.ahead() <= 0 || t.ahead() >= t.qp.range() ||
        t.qp.arrived.contains(t.position())) {
      return;
    }
    Slot& slot = slots[write.meth.rqmsn.value() % slots.size()];
    if (slot.owner != nullptr && slot.owner != &t.qp && slot.position >= slot.owner->expected &&
        is_alive(t.device, slot.owner->qpn)) {
      write.immdt->value = slot.value;
    } else {
      slot = {&t.qp, t.position(), write.immdt->value};
    }
  });
}

// 7.5.2.3, Table 7-15 and 9.3.5.1.
// Stimulus: a write with AR, with the outer IPv6 header and an SRH still on, and CE in the outer header only,
// as a transit switch marks it. Due: a SACK with m = 1. Seen: m = 0. Without the SRH it is right.
Alteration outer_ce_lost_behind_srh() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) {
    if (auto& outer = t.packet.outer; outer && outer->srh && outer->ip.ecn == Ecn::ce) {
      outer->ip.ecn = Ecn::ect0;
    }
  });
}

// Table 7-17 (the request's timestamp "if present, 0 otherwise"; the service time under 7.5.5.8).
// Stimulus: a trimmed write with a non-zero TSETH timestamp, then a trimmed write without a TSETH, on any QP.
// Seen: the second NACK repeats the first one's timestamp.
Alteration nack_timestamp_stale() {
  return on_egress<Neth>([last = std::uint16_t{0}](Transit& t, Neth& nack) mutable {
    if (t.cause == nullptr) {
      return;
    }
    if (t.cause->bth.ts) {
      last = nack.tx_timestamp;
    } else if (last != 0) {
      nack.tx_timestamp = last;
    }
  });
}

// 7.5.5.4 and 8.3.1 (a packet counts as its UDP length + 40).
// Stimulus: 64 or more WriteIMMs on one QP, then compare rcvd_bytes with the exact sum.
// Seen: it is one unit short for every 64, so the peer's window slowly leaks away.
Alteration rcvd_bytes_omits_immdt() {
  struct Count {
    std::int32_t next = 0;
    std::uint32_t bytes = 0;
  };
  return on_egress<Sack>([counts = std::map<Qpn, Count>()](Transit& t, Sack& sack) mutable {
    Count& count = counts[t.qp.qpn];
    for (; count.next < t.qp.expected; ++count.next) {
      count.bytes += t.qp.arrived.at(count.next).immediate ? 4U : 0U;
    }
    sack.rcvd_bytes = (sack.rcvd_bytes - count.bytes / 256) & 0xFFFFFFU;
  });
}

// 7.5.4 (mpr is parsed in "every received SACK") and 7.4.6.
// Stimulus: dynamic MPR on, mpr 2, a write of 600 small packets. Stay silent until the device sends a
// reliability probe, and answer it (pr = 1) with an advanced cack_psn and mpr 1. Send no ordinary SACK that
// advances cack_psn with that mpr. Seen: PSNs go on to cack_psn + 256. (A raised mpr is missed likewise.)
Alteration mpr_ignored_in_probe_answer() {
  struct Known {
    std::int32_t cack;
    std::uint8_t mpr;
  };
  return on_ingress<Sack>([known = std::map<Qpn, Known>()](Transit& t, Sack& sack) mutable {
    const Connection& connection = t.qp.connection;
    const std::int32_t cack = sack.cack_psn - connection.sq_psn;
    if (!t.sound || !connection.dynamic_mpr || cack >= std::ssize(t.qp.sent)) {
      return;
    }
    Known& so_far = known.try_emplace(t.qp.qpn, Known{-1, connection.mpr}).first->second;
    if (sack.mpr != 0 && sack.pr) {
      sack.mpr = so_far.mpr;
    } else if (sack.mpr != 0 && cack > so_far.cack) {
      so_far.mpr = sack.mpr;
    }
    so_far.cack = std::max(so_far.cack, cack);
  });
}

// 7.4.2 and Table 7-1 (the exponential count goes up to 24, and 25 is infinite).
// Stimulus: linear 0, exponential 17, and either timeout 0 with no answer (0.3 s in all) or a retriable NACK
// for every copy. Due: 17 retransmissions before ERROR. Seen: 1.
Alteration exponential_count_four_bits() {
  return on_connect([](Connection& connection) {
    if (connection.retry.exponential < RetryPolicy::forever) {
      connection.retry.exponential &= 0x0FU;
    }
  });
}

// 7.4.4 and Table 7-3 (a non-retriable NACK means ERROR "immediately").
// Stimulus: NACK a PSN with a retriable reason, wait for its retransmission, then send UNEXP_EVENT for that
// PSN with rtx = 0 (about the first copy). Due: ERROR, remote operation error. Seen: the QP stays in RTS.
Alteration fatal_nack_taken_as_stale() {
  using Key = std::pair<Qpn, std::int32_t>;
  return on_ingress<Neth>([retried = std::set<Key>()](Transit& t, Neth& nack) mutable {
    if (!t.sound) {
      return;
    }
    const Key key{t.qp.qpn, nack.nack_psn - t.qp.connection.sq_psn};
    if (is_retriable(nack.nack_reason)) {
      retried.insert(key);
    } else if (nack.nack_reason == NackReason::unexpected_event && !t.packet.bth.rtx &&
               retried.contains(key) && !t.qp.nacked.contains(key.second)) {
      t.drop = true;
    }
  });
}

// 9.3.1 (EVs come from the Active Set only) and 9.3.2.1.
// Stimulus: two planes and an explicit profile. Deny an EV, disable its port, write, enable the port, and
// write a few rounds of the EV set. Seen: the denied EV is GOOD again and carries data.
Alteration port_return_clears_denial() {
  return on_egress<Write>([down = std::map<Qpn, PlaneSet>()](Transit& t, Write& /*write*/) mutable {
    PlaneSet& was_down = down[t.qp.qpn];
    const PlaneSet back = was_down & t.ports_up;
    was_down = ~t.ports_up;
    for (const Ev& ev : t.qp.denied) {
      if (raw(ev.plane) < max_planes && back[raw(ev.plane)]) {
        try {
          t.device.call(bench::SetEv{t.qp.qpn, ev, false});
        } catch (const Refused&) {
          // The denial itself had been refused.
        }
      }
    }
  });
}

// Table 7-2 and 9.2 (the EV is the outer address together with the SRH).
// Stimulus: an explicit srv6_srh profile whose EVs differ in both halves; NACK or drop one packet.
// Seen: the retransmission has the new EV's outer address and the old EV's segment: a path in no profile.
Alteration retransmission_keeps_old_srh() {
  return on_egress<Write>([](Transit& t, Write& /*write*/) {
    if (!t.packet.bth.rtx || !t.packet.outer || !t.packet.outer->srh) {
      return;
    }
    if (const auto first = t.original(t.packet.bth.psn); first && first->outer && first->outer->srh) {
      t.packet.outer->srh = first->outer->srh;
    }
  });
}

}  // namespace

std::vector<Mutant> first_blind_mutants() {
  return {
      {"blind-key-cached-from-first", "MRC-6.3.5-2",
       "Once a message's First has arrived, its other packets are checked with the First's r_key, not their "
       "own.",
       key_cached_from_first()},
      {"blind-stash-shared-by-qps", "MRC-6.3.3-1",
       "Early immediates are stashed by RQMSN alone, so one QP can complete with another's value.",
       stash_shared_by_qps()},
      {"blind-outer-ce-lost-behind-srh",
       "MRC-7.5.2.3-3",
       "A CE mark in the outer header is lost when the packet also has an SRH.",
       outer_ce_lost_behind_srh(),
       {"MRC-7.5.2-3"}},
      {"blind-nack-timestamp-stale", "MRC-7.5.5.6-2",
       "The NACK for a request without a TSETH repeats the timestamp of an earlier NACK.",
       nack_timestamp_stale()},
      {"blind-rcvd-bytes-omits-immdt", "MRC-7.5.5.4-1", "rcvd_bytes leaves out the four bytes of each ImmDt.",
       rcvd_bytes_omits_immdt()},
      {"blind-mpr-ignored-in-probe-answer", "MRC-7.5.4-4",
       "A new mpr is not adopted from a probe's answer, even one that advances cack_psn.",
       mpr_ignored_in_probe_answer()},
      {"blind-exponential-count-four-bits", "MRC-7.4.2-2",
       "A finite exponential retry count is kept in four bits, so 16 to 24 act as 0 to 8.",
       exponential_count_four_bits()},
      {"blind-fatal-nack-taken-as-stale", "MRC-7.4.4-4",
       "UNEXP_EVENT without rtx is discarded as stale once a NACK has had the packet sent again.",
       fatal_nack_taken_as_stale()},
      {"blind-port-return-clears-denial", "MRC-9.3.1-6",
       "When a port comes back, all its EVs become GOOD, the DENIED ones too.", port_return_clears_denial()},
      {"blind-retransmission-keeps-old-srh",
       "MRC-7.4.3-2",
       "A retransmission gets a new outer address but keeps the SRH of the first transmission.",
       retransmission_keeps_old_srh(),
       {"MRC-9.3.1-4"}},
  };
}

}  // namespace mrc::devices
