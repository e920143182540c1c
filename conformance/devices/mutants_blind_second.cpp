// Twelve defects written from the specification's text alone, without sight of the suite.
#include <map>
#include <set>
#include <utility>

#include "conformance/devices/mutants.hpp"

namespace mrc::devices {
namespace {

using wire::Aeth;
using wire::Neth;
using wire::Opcode;
using wire::Sack;
using wire::Write;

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

// 6.2.2.2. Send a WriteIMM of several packets, its length no multiple of 4, that ends on the last byte of a
// region inside a larger buffer of non-zero bytes. Read the bytes behind the region.
Alteration pad_placed() {
  return on_ingress<Write>([](Transit& t, Write& write) {
    const wire::Bth& bth = t.packet.bth;
    const bool fresh = t.ahead() >= 0 && t.ahead() < t.qp.range() && !t.qp.arrived.contains(t.position());
    if (t.sound && fresh && bth.opcode == Opcode::write_last_imm && bth.pad != 0) {
      try {
        t.device.call(bench::WriteMemory{write.reth.va + write.payload.size(), Buffer(bth.pad, 0)});
      } catch (const Refused&) {
        // The host has no memory there.
      }
    }
  });
}

// 6.3.3, Table 6-15. With no receive posted, let a WriteIMM overtake an earlier packet, then fill the hole.
Alteration deferred_nak_syndrome() {
  return on_egress<Aeth>([](Transit& t, Aeth& aeth) {
    if (aeth.syndrome == wire::Syndrome::remote_operational && t.cause != nullptr &&
        t.cause->bth.psn != t.packet.bth.psn) {
      aeth.syndrome = wire::Syndrome::invalid_request;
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
    if (const std::optional<wire::Packet> request = t.original(sack.cack_psn)) {
      wire::Packet ack = t.packet;
      ack.bth = {
          .opcode = Opcode::ack, .p_key = request->bth.p_key, .dqp = t.packet.bth.dqp, .psn = sack.cack_psn};
      ack.body = Aeth{};
      t.extra.emplace_back(ack, Duration::zero());
    }
  });
}

// 7.4.1. Leave a packet unacknowledged, send the same QP a write of your own meanwhile, and time the
// retransmission.
Alteration timer_fed_by_inbound() {
  return on_egress<Write>(
      [seen = std::map<std::pair<Qpn, std::int32_t>, std::size_t>()](Transit& t, Write& /*write*/) mutable {
        const std::int32_t position = t.packet.bth.psn - t.qp.connection.sq_psn;
        const std::size_t before = std::exchange(seen[{t.qp.qpn, position}], t.qp.arrived.size());
        const bool by_timer = t.packet.bth.rtx && t.cause == nullptr && !t.qp.nacked.contains(position);
        t.drop = by_timer && before != t.qp.arrived.size();
      });
}

// 7.5, and 6.3.1 rule 5. Take ePSN past the wrap, then repeat a packet from just before it.
Alteration duplicate_across_wrap() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) {
    const Psn expected = t.qp.connection.rq_psn + t.qp.expected;
    t.drop = t.sound && t.ahead() < 0 && t.packet.bth.psn.value() > expected.value();
  });
}

// 7.5.2. Let an AR packet overtake another, send a reliability probe, then fill the hole with a packet that
// has no AR, rtx or CE.
Alteration probe_clears_pending_ar() {
  return on_egress<Sack>([forgotten = std::set<Qpn>()](Transit& t, Sack& sack) mutable {
    if (sack.pr) {
      if (sack.ooo_count != 0) {
        forgotten.insert(t.qp.qpn);
      }
      return;
    }
    if (t.cause == nullptr || !forgotten.contains(t.qp.qpn)) {
      return;
    }
    const wire::Bth& bth = t.cause->bth;
    t.drop = sack.ack_psn_offset < 0 && !bth.a && !bth.rtx && !is_marked(*t.cause);
    // A new AR packet out of order sets the flag again.
    if (sack.ooo_count == 0 || (bth.a && sack.ack_psn_offset > 0)) {
      forgotten.erase(t.qp.qpn);
    }
  });
}

// 7.5.2.1. Send a trimmed packet that still has its outer IPv6 header and an SRH.
Alteration nack_entropy_behind_srh() {
  return on_egress<Neth>([](Transit& t, Neth& nack) {
    if (t.cause != nullptr && t.cause->outer && t.cause->outer->srh) {
      nack.entropy = 0;
    }
  });
}

// 7.5.2.2. Bring ePSN to a little short of a whole max_psn_range from rq_psn, leave a hole, and send packets
// on both sides of that boundary.
Alteration bitmap_ring_end() {
  return on_egress<Sack>([](Transit& t, Sack& sack) {
    const std::int32_t base = (sack.cack_psn - t.qp.connection.rq_psn) + sack.sack_offset;
    if (base < 0 || t.qp.range() == 0) {
      return;
    }
    if (const std::int32_t left = t.qp.range() - base % t.qp.range(); left < wire::bitmap_bits) {
      sack.sack_bitmap &= (std::uint64_t{1} << left) - 1;
    }
  });
}

// 7.5.4. With more than 128 packets out, shrink mpr to 1, then NACK a packet beyond the new range.
Alteration nack_bypasses_shrunk_range() {
  struct Range {
    std::int32_t cack;
    std::int32_t mpr;
  };
  return {.ingress = {[ranges = std::map<Qpn, Range>()](Transit& t) mutable {
            const Connection& connection = t.qp.connection;
            if (!t.sound || !connection.dynamic_mpr) {
              return;
            }
            Range& range = ranges.try_emplace(t.qp.qpn, Range{-1, connection.mpr}).first->second;
            if (const Sack* sack = t.packet.as<Sack>()) {
              const std::int32_t cack = sack->cack_psn - connection.sq_psn;
              if (cack > range.cack && t.qp.sent.contains(cack)) {
                range = {cack, sack->mpr != 0 ? sack->mpr : range.mpr};
              }
            } else if (const Neth* nack = t.packet.as<Neth>();
                       nack != nullptr && is_retriable(nack->nack_reason) &&
                       nack->nack_psn - connection.sq_psn > range.cack + range.mpr * wire::mpr_unit + 1) {
              t.resend(nack->nack_psn);
              t.drop = true;
            }
          }}};
}

// 8.3.1, 8.4. With the window full, deliver a new SACK, an older one, and then one as new as the first.
// The last frees bytes that were freed already.
Alteration stale_sack_rewinds_count() {
  using Units = Serial<struct BlindUnitsTag, 24>;
  struct Count {
    Units previous;
    Units credited;
  };
  return on_ingress<Sack>([counts = std::map<Qpn, Count>()](Transit& t, Sack& sack) mutable {
    if (!t.sound) {
      return;
    }
    Count& count = counts[t.qp.qpn];
    const Units reported(sack.rcvd_bytes);
    if (const std::int32_t more = reported - count.previous; more > 0) {
      count.credited = count.credited + more;
    }
    count.previous = reported;
    sack.rcvd_bytes = count.credited.value();
  });
}

// 9.3.2. On a device with several planes, NACK a first transmission on a plane other than the one it used.
Alteration nack_on_other_plane() {
  return on_ingress<Neth>([](Transit& t, Neth& nack) {
    const auto sent = t.qp.sent.find(nack.nack_psn - t.qp.connection.sq_psn);
    t.drop = is_retriable(nack.nack_reason) && !t.packet.bth.rtx && sent != t.qp.sent.end() &&
             sent->second.plane != t.plane;
  });
}

}  // namespace

std::vector<Mutant> second_blind_mutants() {
  return {
      {"blind-va-carry-lost", "MRC-6.2.2.2-2",
       "Within a message, RETH.va does not carry from its low 32 bits into its high 32.", va_carry_lost()},
      {"blind-pad-placed",
       "MRC-6.2.2.2-4",
       "The pad of a Write Last with Immediate is written to memory, even past the end of the region.",
       pad_placed(),
       {"MRC-6.3-1"}},
      {"blind-deferred-nak-syndrome", "MRC-6.3.3-2",
       "A WriteIMM that waited for a hole and then finds no receive gets NAK invalid request.",
       deferred_nak_syndrome()},
      {"blind-probe-answer-completes",
       "MRC-7.2.1-1",
       "The cack_psn of a probe's answer completes work requests as a transport ACK would.",
       probe_answer_completes(),
       {"MRC-6.2.4-1"}},
      {"blind-timer-fed-by-inbound", "MRC-7.4.1-1",
       "An ACK timeout resends nothing if the QP has received a request during that period.",
       timer_fed_by_inbound()},
      {"blind-duplicate-across-wrap", "MRC-7.5-1",
       "Once ePSN has wrapped, a duplicate from before the wrap is dropped as if it were far ahead.",
       duplicate_across_wrap()},
      {"blind-probe-clears-pending-ar", "MRC-7.5.2-6",
       "Answering a probe makes the responder forget that an AR packet waits behind a hole.",
       probe_clears_pending_ar()},
      {"blind-nack-entropy-behind-srh", "MRC-7.5.2.1-1",
       "A NACK for a packet that arrived with an SRH reflects an entropy of 0.", nack_entropy_behind_srh()},
      {"blind-bitmap-ring-end", "MRC-7.5.2.2-1",
       "A SACK bitmap that straddles the end of the tracking ring has zeros for the part that wraps.",
       bitmap_ring_end()},
      {"blind-nack-bypasses-shrunk-range", "MRC-7.5.4-5",
       "A NACKed packet is resent at once even when a smaller mpr has put it out of range.",
       nack_bypasses_shrunk_range()},
      {"blind-stale-sack-rewinds-count", "MRC-8.3.1-2",
       "A stale SACK overwrites prev_rcvd_bytes, so the next one frees the same bytes again.",
       stale_sack_rewinds_count()},
      {"blind-nack-on-other-plane", "MRC-9.3.2-2",
       "A retriable NACK for a first transmission is discarded unless it arrives on that packet's plane.",
       nack_on_other_plane()},
  };
}

}  // namespace mrc::devices
