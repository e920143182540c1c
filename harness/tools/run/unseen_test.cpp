// Thirty defects of an MRC NIC, which a language model wrote from the specification without sight of the
// cases or the explorer. They measure the suite (docs/verdicts.md#figures), so no case is written for one.
#include <gtest/gtest.h>

#include "harness/tools/run/selftest.hpp"
#include "harness/tools/run/testing.hpp"

namespace mrc::devices {
namespace {

using namespace wire;

/// The result of a call, or nothing if the device declines it.
template <class Request>
std::optional<typename Request::Result> unseen_try(Transit& t, Request request) {
  try {
    return t.device.call(std::move(request));
  } catch (const Refused&) {
    return std::nullopt;
  }
}

/// Whether an incoming write is in the window and has not arrived before.
bool unseen_is_fresh(const Transit& t) {
  return t.sound && t.ahead() >= 0 && t.ahead() < t.qp.range() && !t.qp.arrived.contains(t.position());
}

Alteration unseen_pad_placed() {
  return on_egress<Aeth>([](Transit& t, Aeth& aeth) {
    const Write* write = t.cause != nullptr ? t.cause->as<Write>() : nullptr;
    if (write != nullptr && !write->payload.empty() && t.cause->bth.pad != 0 && is_positive(aeth.syndrome) &&
        t.packet.bth.psn - t.cause->bth.psn >= 0) {
      unseen_try(t, tester::WriteMemory{write->reth.va + write->payload.size(), Buffer(t.cause->bth.pad, 0)});
    }
  });
}

Alteration unseen_dmalen_counts_down() {
  return on_egress<Write>([](Transit& t, Write& write) {
    if (t.packet.bth.opcode != Opcode::write_middle) {
      return;
    }
    // Walk back to the message's first packet.
    for (std::uint32_t back = 1; back <= 4096; ++back) {
      const auto earlier = t.original(t.packet.bth.psn - std::int64_t{back});
      if (!earlier) {
        return;
      }
      if (starts_message(earlier->bth.opcode)) {
        write.reth.dmalen -= back * t.qp.connection.pmtu;
        return;
      }
    }
  });
}

Alteration unseen_page_split() {
  return on_ingress<Write>([](Transit& t, Write& write) {
    const std::size_t skew = write.reth.va % 4;
    const std::size_t head = 4096 - write.reth.va % 4096;
    if (!t.sound || skew == 0 || write.payload.size() <= head + skew) {
      return;
    }
    Buffer bytes(write.payload.begin(), write.payload.end());
    for (std::size_t i = head; i + skew < bytes.size(); ++i) {
      bytes[i] = write.payload[i + skew];
    }
    t.scratch = std::move(bytes);
    write.payload = t.scratch;
  });
}

Alteration unseen_probe_answer_mpr() {
  struct Seen {
    Psn cack;
    std::uint8_t mpr;
  };
  return on_ingress<Sack>([qps = std::map<Qpn, Seen>()](Transit& t, Sack& sack) mutable {
    const Connection& connection = t.qp.connection;
    if (!t.sound || !connection.dynamic_mpr || sack.mpr == 0) {
      return;
    }
    Seen& seen = qps.try_emplace(t.qp.qpn, Seen{connection.sq_psn - 1, connection.mpr}).first->second;
    if (sack.pr) {
      sack.mpr = seen.mpr;
    }
    if (sack.cack_psn - seen.cack > 0) {
      seen = {sack.cack_psn, sack.mpr};
    }
  });
}

Alteration unseen_stash_leak() {
  return on_ingress<Write>([leaked = std::map<Qpn, std::size_t>()](Transit& t, Write& write) mutable {
    if (!t.sound || !write.immdt) {
      return;
    }
    std::size_t& lost = leaked[t.qp.qpn];
    if (t.ahead() > 0 && t.qp.arrived.contains(t.position())) {
      ++lost;
    } else if (lost > 0 && unseen_is_fresh(t)) {
      const auto held = std::count_if(t.qp.arrived.lower_bound(t.qp.expected), t.qp.arrived.end(),
                                      [](const auto& entry) { return entry.second.immediate.has_value(); });
      if (static_cast<std::size_t>(held) + lost >= t.qp.connection.max_wimm_dest) {
        write.reth.dmalen = write.payload.empty() ? 1 : 0;  // Draws NAK invalid request.
      }
    }
  });
}

Alteration unseen_spilled_keys() {
  return {.before_call = {[registered = 0U, first_port_up = true](tester::Call& call) mutable {
            if (std::holds_alternative<tester::RegisterMemory>(call)) {
              ++registered;
            } else if (const auto* port = std::get_if<tester::SetPort>(&call)) {
              first_port_up = port->plane == Plane{} ? port->enabled : first_port_up;
            } else if (std::holds_alternative<tester::DeregisterMemory>(call) && registered > 64) {
              call = tester::SetPort{Plane{}, first_port_up};  // Succeeds and changes nothing.
            }
          }}};
}

Alteration unseen_context_eviction() {
  struct Count {
    std::uint32_t last = 0;
    std::uint32_t lost = 0;
  };
  return on_egress<Sack>(
      [cached = std::vector<Qpn>(), counts = std::map<Qpn, Count>()](Transit& t, Sack& sack) mutable {
        if (!t.sound) {
          return;
        }
        Count& count = counts[t.qp.qpn];
        if (std::erase(cached, t.qp.qpn) == 0) {
          count.lost = count.last;
        }
        cached.push_back(t.qp.qpn);
        if (cached.size() > 32) {
          cached.erase(cached.begin());
        }
        count.last = sack.rcvd_bytes;
        sack.rcvd_bytes = (sack.rcvd_bytes - count.lost) % RcvdUnits::modulus;
      });
}

Alteration unseen_resend_queue_leak() {
  struct Seen {
    std::int32_t acked = -1;
    unsigned leaked = 0;
  };
  return {.ingress = {[qps = std::map<Qpn, Seen>()](Transit& t) mutable {
            if (!t.sound) {
              return;
            }
            Seen& seen = qps[t.qp.qpn];
            const Psn first = t.qp.connection.sq_psn;
            const auto note = [&](Psn psn) {
              if (t.qp.sent.contains(psn - first)) {
                seen.acked = std::max(seen.acked, psn - first);
              }
            };
            if (const auto* sack = t.packet.as<Sack>()) {
              note(sack->cack_psn);
            } else if (const auto* aeth = t.packet.as<Aeth>();
                       aeth != nullptr && is_positive(aeth->syndrome)) {
              note(t.packet.bth.psn);
            } else if (const auto* nack = t.packet.as<Neth>();
                       nack != nullptr && is_retriable(nack->nack_reason)) {
              if (seen.leaked >= 32) {
                t.drop = true;
              } else if (nack->nack_psn - first <= seen.acked) {
                ++seen.leaked;
              }
            }
          }}};
}

Alteration unseen_second_denial() {
  return on_call<tester::SetEv>(
      [restored = std::map<std::pair<Qpn, Ev>, bool>()](tester::SetEv& call) mutable {
        const auto found = restored.find({call.qpn, call.ev});
        if (found == restored.end()) {
          if (call.denied) {
            restored[{call.qpn, call.ev}] = false;
          }
        } else if (!call.denied) {
          found->second = true;
        } else if (found->second) {
          call.denied = false;
        }
      });
}

Alteration unseen_flap_loses_class() {
  return {.egress = {[was_down = PlaneSet()](Transit& t) mutable {
            was_down |= ~t.ports_up;
            if (is_reply(t.packet.bth.opcode) && raw(t.plane) < max_planes && was_down[raw(t.plane)]) {
              t.packet.ip.dscp = Dscp{0};
              if (t.packet.outer) {
                t.packet.outer->ip.dscp = Dscp{0};
              }
            }
          }}};
}

Alteration unseen_recycled_bitmap() {
  using Positions = std::set<std::int32_t>;
  return on_ingress<Write>([known = std::set<Qpn>(), early = std::map<Qpn, Positions>(),
                            stale = std::map<Qpn, Positions>()](Transit& t, Write& write) mutable {
    if (!unseen_is_fresh(t)) {
      return;
    }
    const Qpn qpn = t.qp.qpn;
    if (known.insert(qpn).second) {
      // A new QP takes over the bitmap of a destroyed one.
      for (auto old = early.begin(); old != early.end(); ++old) {
        if (!unseen_try(t, tester::QueryQp{old->first})) {
          for (const std::int32_t position : old->second) {
            stale[qpn].insert(position % std::max(t.qp.range(), 1));
          }
          early.erase(old);
          break;
        }
      }
    }

    Positions& bits = early[qpn];
    bits.insert(t.position());
    bits.erase(bits.begin(), bits.lower_bound(t.qp.expected));
    for (std::int32_t next = t.qp.expected; bits.erase(next) != 0;) {
      ++next;
    }
    if (bits.empty()) {
      early.erase(qpn);
    }

    if (stale[qpn].erase(t.position()) != 0 && !write.payload.empty()) {
      const tester::Extent target{write.reth.va, static_cast<std::uint32_t>(write.payload.size())};
      if (auto before = unseen_try(t, tester::ReadMemory{target});
          before && before->data.size() == write.payload.size()) {
        t.scratch = std::move(before->data);  // The memory stays as it was.
        write.payload = t.scratch;
      }
    }
  });
}

Alteration unseen_cq_ring_wrap() {
  return on_result<tester::Polled>(
      [taken = std::map<Qpn, std::size_t>()](const QpFacts& qp, tester::Polled& polled) mutable {
        std::vector<Completion>& all = polled.completions;
        std::size_t& count = taken[qp.qpn];
        const std::size_t to_end = 256 - count % 256;
        count += all.size();
        if (all.size() > to_end) {
          std::rotate(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(to_end), all.end());
        }
      });
}

Alteration unseen_idle_duplicates() {
  return on_ingress<Write>([last = std::map<Qpn, Instant>()](Transit& t, Write& /*body*/) mutable {
    if (unseen_is_fresh(t)) {
      last[t.qp.qpn] = t.now;
    } else if (const auto found = last.find(t.qp.qpn); t.sound && t.ahead() < 0 && found != last.end()) {
      t.drop = t.now - found->second > std::chrono::milliseconds(500);
    }
  });
}

Alteration unseen_replay_buffer() {
  return on_egress<Write>([](Transit& t, Write& write) {
    if (!t.packet.bth.rtx) {
      return;
    }
    const auto later = t.original(t.packet.bth.psn + 256);
    const Write* other = later ? later->as<Write>() : nullptr;
    if (other != nullptr) {
      Buffer bytes(write.payload.begin(), write.payload.end());
      std::copy_n(other->payload.begin(), std::min(bytes.size(), other->payload.size()), bytes.begin());
      t.scratch = std::move(bytes);
      write.payload = t.scratch;
    }
  });
}

std::vector<Mutant> unseen_mutants() {
  return {
      // Plain, 7.5.2.2.
      {"ooo-count-is-span", "MRC-7.5.2.2-3",
       "ooo_count is max_rcv_psn minus cack_psn, so it counts the holes too.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         if (sack.ooo_count != 0 && !t.qp.arrived.empty()) {
           sack.ooo_count =
               static_cast<std::uint16_t>((t.qp.arrived.rbegin()->first - t.qp.expected + 1) & 0x7FFF);
         }
       })},
      // Plain, 7.4.6 and 7.5.2.3.
      {"probe-mark-lost", "MRC-7.5.2.3-3", "The answer to a probe that was marked CE has m = 0.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         if (sack.pr) {
           sack.m = PathMark::none;
         }
       })},
      // Plain, 6.2.2.2.
      {"pad-placed", "MRC-6.2.2.2-4", "The pad bytes are written to memory behind the payload.",
       unseen_pad_placed()},
      // Plain, 6.3.1 and RC's partition rule.
      {"p-key-all-bits", "MRC-6.3.1-3",
       "All 16 bits of the P_Key are compared, so a full member drops the writes of a limited one.",
       on_ingress<Write>([](Transit& t, Write& /*body*/) { t.drop = (t.packet.bth.p_key & 0x8000) == 0; })},
      // Plain, 7.5.6.2.
      {"eeth-op-fixed", "MRC-7.5.6.2-1", "The answer to a port status update has the op of an EV probe.",
       on_egress<Eeth>([](Transit& /*t*/, Eeth& eeth) { eeth.op = EndpointOp::ev_probe; })},
      // Plain, 7.4.4.
      {"no-buffer-fatal", "MRC-7.4.4-6", "NACK NO_PKT_BUFFER is decoded as fatal and puts the QP in ERROR.",
       on_ingress<Neth>([](Transit& /*t*/, Neth& nack) {
         if (nack.nack_reason == NackReason::no_packet_buffer) {
           nack.nack_reason = NackReason::unexpected_event;
         }
       })},
      // Plain, 6.2.2.2.
      {"dmalen-counts-down", "MRC-6.2.2.2-3",
       "A middle packet's dmalen is what is left of the message, not its whole length.",
       unseen_dmalen_counts_down()},
      // Plain, 7.5.5.7.
      {"probe-own-qpn-twice", "MRC-7.5.5.7-1", "A reliability probe has the sender's QPN in dpdcid too.",
       on_egress<Peth>([](Transit& /*t*/, Peth& probe) { probe.dpdcid = probe.spdcid; })},
      // Plain, 6.2.2.1 and 6.2.4.
      {"nack-icrc-unchecked", "MRC-6.2.4-3", "The iCRC of a reliability NACK is not checked.",
       on_ingress<Neth>([](Transit& t, Neth& /*body*/) { t.repair_icrc = true; })},
      // Plain, 7.4.8.
      {"port-mask-little-endian", "MRC-7.4.8-2", "port_status_mask is sent in little-endian order.",
       on_egress<Erth>([](Transit& /*t*/, Erth& erth) {
         const std::uint32_t mask = erth.port_status_mask;
         erth.port_status_mask = mask << 24U | (mask & 0xFF00U) << 8U | (mask >> 8U & 0xFF00U) | mask >> 24U;
       })},

      // Crossing, 6.3.2: an unaligned address and a page boundary.
      {"unaligned-page-split", "MRC-6.3.2-2",
       "When an unaligned payload crosses a 4 KiB page, the bytes in the second page are shifted.",
       unseen_page_split()},
      // Boundary, 6.2.2: an immediate of zero.
      {"zero-immediate", "MRC-6.2.2-1", "A WriteIMM whose immediate is 0 is sent as a plain Write.",
       on_call<tester::PostSend>([](tester::PostSend& call) {
         if (call.request.immediate == 0U) {
           call.request.immediate.reset();
         }
       })},
      // Boundary, 7.5 and 7.5.2.2: the bitmap at the PSN wrap.
      {"bitmap-cut-at-wrap", "MRC-7.5.2.2-1",
       "A SACK bitmap that spans the PSN wrap has no bits for the PSNs after it.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         const std::uint32_t before_wrap = Psn::modulus - (sack.cack_psn + sack.sack_offset).value();
         if (before_wrap < 64) {
           sack.sack_bitmap &= (std::uint64_t{1} << before_wrap) - 1;
         }
       })},
      // Crossing, 7.5.3: a last-hop trim of a retransmission.
      {"lasthop-nack-no-rtx", "MRC-7.5.3-5", "A TRIMMED_LASTHOP NACK does not copy the packet's rtx.",
       on_egress<Neth>([](Transit& t, Neth& nack) {
         if (nack.nack_reason == NackReason::trimmed_lasthop) {
           t.packet.bth.rtx = false;
         }
       })},
      // Crossing, 6.3.3: no payload and out of order.
      {"empty-early-immediate", "MRC-6.3-2",
       "The immediate of an empty WriteIMM that arrives early is not stashed, and completes as 0.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.sound && write.immdt && write.payload.empty() && t.ahead() > 0) {
           write.immdt->value = 0;
         }
       })},
      // Crossing, 7.4.4: a retransmission of a solicited WriteIMM.
      {"resend-not-solicited", "MRC-7.4.4-12", "A retransmission loses the solicited event bit.",
       on_egress<Write>([](Transit& t, Write& /*body*/) {
         if (t.packet.bth.rtx) {
           t.packet.bth.se = false;
           t.packet.bth.m = false;
         }
       })},
      // Crossing, 6.2.4: a NAK while earlier requests still wait for their ACK.
      {"nak-blames-oldest", "MRC-6.2.4-1",
       "A NAK does not acknowledge earlier requests, so the oldest open one gets its error.",
       on_ingress<Aeth>([](Transit& /*t*/, Aeth& aeth) {
         if (!is_positive(aeth.syndrome)) {
           aeth.msn = (aeth.msn - 0x400000U) & 0xFFFFFFU;
         }
       })},
      // Crossing, 7.5.4: a new mpr in the answer to a probe.
      {"probe-answer-mpr", "MRC-7.5.4-4",
       "A new mpr is ignored if the SACK that advances cack_psn answers a probe.", unseen_probe_answer_mpr()},
      // Crossing, 7.5.2 and 9.3.5.1: a CE mark and an SRH.
      {"srh-hides-mark", "MRC-7.5.2.3-3",
       "A CE mark in the outer header is lost when the packet also has an SRH.",
       on_ingress<Write>([](Transit& t, Write& /*body*/) {
         if (auto& outer = t.packet.outer; outer && outer->srh && outer->ip.ecn == Ecn::ce) {
           outer->ip.ecn = Ecn::ect0;
         }
       })},
      // Boundary, 7.5.3: the last PSN of the window.
      {"trim-at-window-edge", "MRC-7.5.3-3", "A trimmed packet with the window's last PSN gets no NACK.",
       on_ingress<Trimmed>(
           [](Transit& t, Trimmed& /*body*/) { t.drop = t.sound && t.ahead() == t.qp.range() - 1; })},

      // History, 6.3.3: a leak.
      {"stash-leak", "MRC-6.3.3-1",
       "Each duplicate of a stashed WriteIMM leaks a slot, until a WriteIMM within the limit gets a NAK.",
       unseen_stash_leak()},
      // History, 6.3.5: a table that has overflowed.
      {"spilled-keys-stay-valid", "MRC-6.3.5-8",
       "Once more than 64 regions have been registered, deregistration leaves the key valid.",
       unseen_spilled_keys()},
      // History, 7.5.5.4: many QPs.
      {"evicted-byte-count", "MRC-7.5.5.4-1",
       "A QP that is evicted from the cache of 32 contexts comes back with rcvd_bytes at zero.",
       unseen_context_eviction()},
      // History, 7.4.4 and 7.5.3: a leak.
      {"resend-queue-leak", "MRC-7.5.3-6",
       "Each NACK for an acknowledged packet leaks one of 32 resend entries, after which NACKs are ignored.",
       unseen_resend_queue_leak()},
      // History, 9.3.1: an earlier control-plane call.
      {"second-denial-lost", "MRC-9.3.1-6", "An EV that was denied and allowed again cannot be denied again.",
       unseen_second_denial()},
      // History, 7.5.5.1: a port that went down under traffic.
      {"flap-loses-class", "MRC-7.5.5.1-1",
       "After a port has been down, its ACKs, SACKs and NACKs leave with DSCP 0.", unseen_flap_loses_class()},
      // History, 6.3.1 and 7.5: state left by an earlier QP.
      {"recycled-bitmap", "MRC-6.3-1",
       "A QP destroyed with holes leaves its bitmap to the next, which acknowledges those packets unplaced.",
       unseen_recycled_bitmap()},
      // History, 6.2.1 and 6.3.2: a ring that wraps.
      {"cq-ring-wrap", "MRC-6.2.1-1",
       "A poll that spans the end of the ring of 256 completions returns the newer ones first.",
       unseen_cq_ring_wrap()},
      // History, 6.3.1: state that ages out.
      {"idle-forgets-duplicates", "MRC-6.3.1-5",
       "After 500 ms without a new packet, duplicates behind ePSN are dropped unanswered.",
       unseen_idle_duplicates()},
      // History, 7.4.4: a buffer that is overwritten.
      {"replay-buffer-overrun", "MRC-7.4.4-12",
       "The replay buffer holds 256 packets, so an older one is resent with a later packet's payload.",
       unseen_replay_buffer()},
  };
}

TEST(UnseenSweep, ADefaultRunCatchesFourInFive) {
  const std::vector<Mutant> defects = unseen_mutants();
  const auto trial = [&](std::size_t i) {
    const runner::testing::Lab lab{.alteration = defects[i].alteration,
                                   .wire = runner::Wire::perfect,
                                   .effort = {},
                                   .decisive = Verdict::fail};
    runner::Trial result;
    for (const runner::CaseResult& each : lab.run().cases) {
      if (is_violation(each.verdict())) {
        result.caught_by.emplace_back(each.spec->id);
      }
    }
    return result;
  };
  std::vector<std::string_view> missed;
  runner::try_all(defects.size(), trial, [&](std::size_t i, const runner::Trial& result) {
    if (result.caught_by.empty()) {
      missed.push_back(defects[i].name);
    }
  });
  RecordProperty("missed", ::testing::PrintToString(missed));
  EXPECT_LE(missed.size(), defects.size() / 5) << ::testing::PrintToString(missed);
}

}  // namespace
}  // namespace mrc::devices
