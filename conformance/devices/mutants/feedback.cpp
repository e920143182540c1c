// Defects in a responder's SACKs, NACKs and answers to probes.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// Drops each SACK for whose triggering write `unwanted(const Packet&)` holds.
Alteration drops_sacks(auto unwanted) {
  return on_egress<Sack>(
      [unwanted](Transit& t, Sack& sack) { t.drop = !sack.pr && t.cause != nullptr && unwanted(*t.cause); });
}

/// Changes a field that SACKs and NACKs share. `change` takes either.
Alteration on_feedback(auto change) {
  return on_egress<Sack>(change) + on_egress<Neth>(change);
}

Alteration drops_nacks(NackReason reason) {
  return on_egress<Neth>([=](Transit& t, Neth& nack) { t.drop = nack.nack_reason == reason; });
}

/// Sets rcvd_bytes to `field(payload bytes, packets)`.
Alteration counts_bytes(auto field) {
  return on_egress<Sack>([field](Transit& t, Sack& sack) {
    std::uint64_t payload = 0;
    for (const auto& [position, arrived] : t.qp.arrived) {
      payload += arrived.payload_size + pad_for(arrived.payload_size);
    }
    sack.rcvd_bytes = static_cast<std::uint32_t>(field(payload, t.qp.arrived.size()));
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
    const Bth& bth = t.cause->bth;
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
    if (const std::int32_t left = t.qp.range() - base % t.qp.range(); left < bitmap_bits) {
      sack.sack_bitmap &= (std::uint64_t{1} << left) - 1;
    }
  });
}

}  // namespace

std::vector<Mutant> feedback_mutants() {
  return {
      {"probe-ignored", "MRC-7.4.6-1", "Reliability probes get no answer.",
       on_ingress<Peth>([](Transit& t, Peth& /*probe*/) { t.drop = true; })},
      {"probe-id-15-bits", "MRC-7.4.6-3", "The top bit of probe_id is lost.",
       on_ingress<Peth>([](Transit& /*t*/, Peth& probe) { probe.probe_id &= 0x7FFFU; })},
      {"probe-psn-reflected", "MRC-7.4.6-2", "A probe's answer repeats its BTH.psn.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         if (sack.pr && t.cause != nullptr) {
           t.packet.bth.psn = t.cause->bth.psn;
         }
       })},
      {"ev-probe-id-lost", "MRC-7.4.7-1", "An EV probe's answer has PSN 0.",
       on_egress<Eeth>([](Transit& t, Eeth& eeth) {
         if (eeth.op == EndpointOp::ev_probe) {
           t.packet.bth.psn = Psn();
         }
       })},
      {"eeth-op-misplaced", "MRC-7.5.6.2-1", "The EETH has its op where the ERTH does.",
       on_egress<Eeth>([](Transit& t, Eeth& eeth) {
         t.scratch.resize(Eeth::size);
         write_header(t.scratch.data(), eeth);
         t.scratch[1] = raw(eeth.op);
         t.packet.body = Opaque{t.scratch};
       })},
      {"eeth-timestamp-zero",
       "MRC-7.5.6.2-1",
       "An endpoint response does not reflect the timestamp.",
       on_egress<Eeth>([](Transit& /*t*/, Eeth& eeth) { eeth.tx_timestamp = 0; }),
       {"MRC-7.3-3"}},
      {"port-status-ignored", "MRC-7.4.8-1", "Port status updates get no answer.",
       on_ingress<Erth>([](Transit& t, Erth& erth) { t.drop = erth.op == EndpointOp::port_status; })},
      {"cack-starts-at-rq-psn", "MRC-7.5-2", "Before any packet, cack_psn is rq_psn.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         if (sack.pr && t.qp.arrived.empty()) {
           ++sack.cack_psn;
         }
       })},
      {"bitmap-off-by-one",
       "MRC-7.5.2.2-1",
       "The bitmap starts one PSN later than sack_offset says.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.sack_bitmap >>= 1U; }),
       {"MRC-7.5-3"}},
      {"bitmap-32-bits",
       "MRC-7.5.2.2-1",
       "The upper half of the bitmap is always 0.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.sack_bitmap &= 0xFFFFFFFFU; }),
       {"MRC-7.5.2.2-3"}},
      {"ooo-count-is-span", "MRC-7.5.2.2-3", "ooo_count is the distance to the highest PSN, holes included.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         if (sack.ooo_count > 0 && !t.qp.arrived.empty()) {
           sack.ooo_count = static_cast<std::uint16_t>(t.qp.arrived.rbegin()->first + 1 - t.qp.expected);
         }
       })},
      {"bitmap-blank-past-wrap",
       "MRC-7.5.2.2-1",
       "Bitmap bits for PSNs past the wrap are 0.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         const std::uint32_t before_wrap = Psn::modulus - raw(sack.cack_psn + sack.sack_offset);
         sack.sack_bitmap &= before_wrap < 64 ? (1ULL << before_wrap) - 1 : ~0ULL;
       }),
       {"MRC-7.5-1"}},
      {"ooo-count-8-bits", "MRC-7.5.2.2-3", "ooo_count wraps at 256.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.ooo_count &= 0xFFU; })},
      {"ooo-count-only-for-probes", "MRC-7.5.2.2-3", "Only the answer to a probe has an ooo_count.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.ooo_count = sack.pr ? sack.ooo_count : 0; })},
      {"rcvd-bytes-counts-trims", "MRC-7.5.5.4-1", "Each trimmed packet adds a unit to rcvd_bytes.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         sack.rcvd_bytes += static_cast<std::uint32_t>(t.qp.trimmed.size());
       })},
      {"rcvd-bytes-payload-only", "MRC-7.5.5.4-1", "rcvd_bytes counts payload and no headers.",
       counts_bytes(
           [](std::uint64_t payload, std::size_t /*packets*/) { return rcvd_bytes_field(payload); })},
      {"rcvd-bytes-rounds-down", "MRC-7.5.5.4-1", "rcvd_bytes is rounded down.",
       counts_bytes(
           [](std::uint64_t payload, std::size_t packets) { return (payload + 84 * packets) / 256; })},
      {"mpr-always-max", "MRC-7.5.4-1", "SACKs offer an mpr of 255 though dynamic MPR is off.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.mpr = 255; })},
      {"no-sack-on-ar", "MRC-7.5.2-2", "AR triggers a SACK only at the end of a message.",
       drops_sacks([](const Packet& p) {
         return p.bth.a && !ends_message(p.bth.opcode) && !p.bth.rtx && !is_marked(p);
       })},
      {"no-sack-on-ce", "MRC-7.5.2-3", "A CE mark triggers no SACK.",
       drops_sacks([](const Packet& p) { return is_marked(p) && !p.bth.a; })},
      {"no-sack-on-rtx",
       "MRC-7.5.2-4",
       "A retransmission triggers no SACK.",
       drops_sacks([](const Packet& p) { return p.bth.rtx && !p.bth.a; }),
       {"MRC-7.5.2-6"}},
      {"early-ar-forgotten", "MRC-7.5.2-6", "Filling the hole behind an AR packet triggers no SACK.",
       drops_sacks([](const Packet& p) { return !p.bth.a && !p.bth.rtx && !is_marked(p); })},
      {"flow-label-not-reflected", "MRC-7.5.2.1-1", "Only the UDP source port is reflected.",
       on_feedback([](Transit& /*t*/, auto& body) { body.entropy &= 0xFFFFU; })},
      {"nack-entropy-zero", "MRC-7.5.2.1-1", "NACKs reflect no entropy.",
       on_egress<Neth>([](Transit& /*t*/, Neth& nack) { nack.entropy = 0; })},
      {"entropy-of-previous-packet",
       "MRC-7.5.2.3-1",
       "A SACK reflects the packet before its trigger.",
       on_ingress<Write>([previous = std::map<Qpn, Entropy>()](Transit& t, Write& /*write*/) mutable {
         const Entropy own = entropy_of(t.packet);
         set_entropy(t.packet, std::exchange(previous.try_emplace(t.qp.qpn, own).first->second, own));
       }),
       {"MRC-7.5.2.1-1", "MRC-7.5.2.3-2", "MRC-7.5.2.3-3"}},
      {"pdcids-zero", "MRC-7.5.1.1-1", "spdcid and dpdcid are 0.",
       on_feedback([](Transit& /*t*/, auto& body) { body.spdcid = body.dpdcid = 0; })},
      {"sack-to-own-qpn", "MRC-7.5.1.1-1", "SACKs are addressed to the responder's own QPN.",
       on_egress<Sack>([](Transit& t, Sack& /*sack*/) { t.packet.bth.dqp = t.qp.qpn; })},
      {"nack-psn-is-cack", "MRC-7.5.5-1", "A NACK's BTH.psn is cack_psn.",
       on_egress<Neth>([](Transit& t, Neth& /*nack*/) {
         t.packet.bth.psn = t.qp.connection.rq_psn + (t.qp.expected - 1);
       })},
      {"ack-psn-is-next",
       "MRC-7.5.5-1",
       "An ACK's BTH.psn is ePSN.",
       on_egress<Aeth>([](Transit& t, Aeth& aeth) {
         t.packet.bth.psn = t.packet.bth.psn + (is_positive(aeth.syndrome) ? 1 : 0);
       }),
       {"MRC-7.5-3", "MRC-7.5-2", "MRC-6.3.1-7"}},
      {"ack-psn-offset-unsigned", "MRC-7.5.2.2-2", "A negative ack_psn_offset is sent as 0.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         if (!sack.pr && sack.ack_psn_offset < 0) {
           sack.ack_psn_offset = 0;
         }
       })},
      {"ce-not-reported", "MRC-7.5.2.3-3", "seth.m is always 0.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.m = PathMark::none; })},
      {"every-sack-marked", "MRC-7.5.2.3-3", "seth.m is always 1.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.m = PathMark::skip_once; })},
      {"ce-as-bad-path", "MRC-7.5.2.3-4", "A CE mark is reported as m = 2.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         sack.m = sack.m == PathMark::none ? sack.m : PathMark::always_skip;
       })},
      {"structured-ev-swapped", "MRC-7.5.2.1-1",
       "The halves of a structured EV are reflected in the other order (open point A8).",
       on_feedback([](Transit& t, auto& body) {
         const std::optional<EvProfile>& profile = t.qp.connection.ev_profile;
         body.entropy =
             profile && profile->format == EvFormat::structured ? std::rotl(body.entropy, 16) : body.entropy;
       })},
      {"ce-lost-on-retransmission", "MRC-7.5.2.3-3", "seth.m is 0 for a retransmission.",
       on_egress<Sack>([](Transit& t, Sack& sack) { sack.m = t.packet.bth.rtx ? PathMark::none : sack.m; })},
      {"sack-rtx-clear", "MRC-7.5.2.3-2", "A SACK's rtx is always 0.",
       on_egress<Sack>([](Transit& t, Sack& /*sack*/) { t.packet.bth.rtx = false; })},
      {"timestamp-not-reflected",
       "MRC-7.4.4-10",
       "A 128 ns timestamp comes back as 0.",
       on_ingress<Write>([](Transit& /*t*/, Write& write) {
         if (write.tseth && !write.tseth->tsr) {
           write.tseth->tx_timestamp = 0;
         }
       }),
       {"MRC-7.5.5.8-1"}},
      {"trim-sets-bitmap",
       "MRC-7.5-3",
       "A trimmed packet shows in the bitmap.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         for (const std::int32_t position : t.qp.trimmed) {
           const std::int32_t bit = t.qp.connection.rq_psn + position - (sack.cack_psn + sack.sack_offset);
           sack.sack_bitmap |= bit >= 0 && bit < bitmap_bits ? bitmap_bit(bit, Reading::lsb_first) : 0;
         }
       }),
       {"MRC-7.5.2.2-1", "MRC-7.5.2.2-3"}},
      {"trim-not-nacked", "MRC-7.5.3-3", "Trim NACKs are offered and not sent.",
       drops_nacks(NackReason::trimmed)},
      {"second-trim-not-nacked", "MRC-7.5.3-3", "A PSN gets only one trim NACK.",
       on_ingress<Trimmed>(
           [](Transit& t, Trimmed& /*body*/) { t.drop = t.qp.trimmed.contains(t.position()); })},
      {"last-hop-trim-not-nacked", "MRC-7.5.3-4", "A last-hop trim gets no NACK.",
       drops_nacks(NackReason::trimmed_lasthop)},
      {"nack-rtx-clear", "MRC-7.5.3-5", "A NACK's rtx is always 0.",
       on_egress<Neth>([](Transit& t, Neth& /*nack*/) { t.packet.bth.rtx = false; })},
      {"nack-own-udp-length", "MRC-7.5.5.6-1", "A trim NACK has its own UDP length.",
       on_egress<Neth>([](Transit& t, Neth& /*nack*/) { t.packet.udp.stated_length.reset(); })},
      {"nack-timestamp-zero",
       "MRC-7.5.5.6-2",
       "A NACK does not reflect the timestamp.",
       on_egress<Neth>([](Transit& /*t*/, Neth& nack) { nack.tx_timestamp = 0; }),
       {"MRC-7.5.5.8-1"}},
      {"blind-rcvd-bytes-omits-immdt", "MRC-7.5.5.4-1", "rcvd_bytes leaves out the four bytes of each ImmDt.",
       rcvd_bytes_omits_immdt()},
      {"blind-probe-clears-pending-ar", "MRC-7.5.2-6",
       "Answering a probe makes the responder forget that an AR packet waits behind a hole.",
       probe_clears_pending_ar()},
      {"blind-nack-entropy-behind-srh", "MRC-7.5.2.1-1",
       "A NACK for a packet that arrived with an SRH reflects an entropy of 0.", nack_entropy_behind_srh()},
      {"blind-bitmap-ring-end", "MRC-7.5.2.2-1",
       "A SACK bitmap that straddles the end of the tracking ring has zeros for the part that wraps.",
       bitmap_ring_end()},
  };
}

}  // namespace mrc::devices
