// Legal devices with the habits of NIC silicon and firmware, written without sight of the cases.
#include <algorithm>
#include <bit>
#include <deque>

#include "conformance/devices/variants/variants.hpp"

namespace mrc::devices {
namespace {

using namespace std::chrono_literals;
using namespace wire;

/// For variants that delay replies in a hook, where the reference cannot count the delay (7.5.5.8).
void offer_no_service_time(endpoint::Settings& settings) {
  settings.service_time = false;
}

/// Tables 7-17, 7-19 and 7-21: vendor_info is the vendor's.
Alteration fills_vendor_info() {
  const auto count = [next = std::uint8_t{0xA5}](Transit& /*t*/, auto& body) mutable {
    body.vendor_info = next++;
  };
  return on_egress<Neth>(count) + on_egress<Peth>(count) + on_egress<Erth>(count);
}

/// Table 6-9: RQMSN is undefined outside a WriteIMM. Only a last packet shows which kind its message is.
Alteration leaves_junk_in_rqmsn() {
  return on_egress<Write>([](Transit& t, Write& write) {
    if (ends_message(t.packet.bth.opcode) && !has_immediate(t.packet.bth.opcode)) {
      write.meth.rqmsn = Msn(raw(write.reth.r_key) ^ write.meth.msn.value());
    }
  });
}

/// 6.2.2.1 keeps RC's MigReq, which is 1 in the migrated state. Table 7-11 clears it in other packets.
Alteration sets_mig_req() {
  const auto set = [](Transit& t, auto& /*body*/) { t.packet.bth.m = true; };
  return on_egress<Write>(set) + on_egress<Aeth>(set);
}

/// 7.5.2 says when AR must be set, and RC allows it on any request.
Alteration always_sets_ar() {
  return on_egress<Write>([](Transit& t, Write& /*write*/) { t.packet.bth.a = true; });
}

/// 6.3.1 and 7.5.2 give the least that is acknowledged. RC allows an ACK for every packet.
Alteration acks_every_write() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) { t.packet.bth.a = true; });
}

/// Table 6-7: tsr 1 is any resolution. 7.5.5.8 needs tsr 0 where the peer compensates.
Alteration stamps_in_own_units() {
  // A rotation doubles the rate, and can be undone.
  const auto stamp = [](const Transit& t, auto& header) {
    if (!t.qp.connection.peer_service_time && header.ftype == ftype_timestamp) {
      header.tx_timestamp = std::rotl(header.tx_timestamp, 1);
      header.tsr = true;
    }
  };
  const auto restore = [](Transit& t, auto& feedback) {
    if (!t.qp.connection.peer_service_time) {
      feedback.tx_timestamp = std::rotr(feedback.tx_timestamp, 1);
    }
  };
  return on_egress<Write>([stamp](Transit& t, Write& write) {
           if (write.tseth) {
             stamp(t, *write.tseth);
           }
         }) +
         on_egress<Peth>(stamp) + on_ingress<Sack>(restore) + on_ingress<Neth>(restore);
}

/// 7.4.6 asks only that a probe's identifier be unique.
Alteration counts_probe_ids_down() {
  return on_egress<Peth>(
             [](Transit& /*t*/, Peth& peth) { peth.probe_id = static_cast<std::uint16_t>(~peth.probe_id); }) +
         on_ingress<Sack>([](Transit& /*t*/, Sack& sack) {
           if (sack.pr) {
             sack.ack_psn_offset = static_cast<std::int16_t>(~sack.ack_psn_offset);
           }
         });
}

/// 7.5.5 leaves these fields to RoCE's rules, and 9.1 uses only bits 15:0 of the flow label.
Alteration fills_free_ip_fields() {
  return {.egress = {[next_id = std::uint16_t{0xFFF0}](Transit& t) mutable {
            const auto fill = [&](IpHeader& ip) {
              ip.ttl = 255;
              if (ip.src.is_v4()) {
                ip.identification = next_id++;
              } else {
                ip.flow_label |= 0x90000U;
              }
            };
            fill(t.packet.ip);
            if (t.packet.outer) {
              fill(t.packet.outer->ip);
            }
          }}};
}

/// 8.2 needs ECN and names no codepoint. RFC 3168 treats ECT(1) as ECT(0).
Alteration marks_all_ect1() {
  return {.egress = {[](Transit& t) {
            t.packet.ip.ecn = Ecn::ect1;
            if (t.packet.outer) {
              t.packet.outer->ip.ecn = Ecn::ect1;
            }
          }}};
}

/// 7.5.2.1: a reply's own entropy is the implementation's. Under plain ECMP every port is a path.
Alteration hashes_reply_port() {
  return {.egress = {[](Transit& t) {
            if (is_reply(t.packet.bth.opcode) && !t.packet.outer && !t.qp.connection.ev_profile) {
              const std::uint32_t hash = t.packet.udp.sport * 0x2F1BU + raw(t.packet.bth.dqp);
              t.packet.udp.sport = static_cast<std::uint16_t>(first_dynamic_port + hash % dynamic_port_count);
            }
          }}};
}

/// 7.2: SACKs and transport ACKs are independent, so either may leave first.
Alteration sends_sack_after_ack() {
  return on_egress<Sack>([](Transit& t, Sack& /*sack*/) { t.delay += 400ns; });
}

/// No section bounds the receive latency. Packets stay in order.
Alteration fetches_qp_contexts() {
  return {.ingress = {[cached = std::deque<Qpn>(), ready = Instant::min()](Transit& t) mutable {
            constexpr std::size_t entries = 4;
            const bool hit = std::erase(cached, t.packet.bth.dqp) != 0;
            cached.push_back(t.packet.bth.dqp);
            if (cached.size() > entries) {
              cached.pop_front();
            }
            ready = std::max(ready, t.now + (hit ? 0us : 3us));
            t.delay = std::max(t.delay, ready - t.now);
          }}};
}

/// 7.4.4 and 8.3 set no time for acting on feedback. It stays in order.
Alteration batches_feedback() {
  return {.ingress = {[](Transit& t) {
            constexpr Duration period = 4us;
            if (is_reply(t.packet.bth.opcode)) {
              t.delay = std::max(t.delay, period - t.now.time_since_epoch() % period);
            }
          }}};
}

/// 7.5.3: a last-hop trim MAY be treated as a regular one.
Alteration has_one_trim_reason() {
  return on_egress<Neth>([](Transit& /*t*/, Neth& nack) {
    if (is_trim(nack.nack_reason)) {
      nack.nack_reason = NackReason::trimmed;
    }
  });
}

/// 7.4.4: another DSCP for retransmissions is a MAY, and Table 7-7 has it as optional.
Alteration resends_in_first_class() {
  return on_egress<Write>([](Transit& t, Write& /*write*/) {
    if (t.qp.connection.peer_trim_nack && t.packet.ip.dscp == t.codepoints.trimmable_retx) {
      t.packet.ip.dscp = t.codepoints.trimmable;
      if (t.packet.outer) {
        t.packet.outer->ip.dscp = t.codepoints.trimmable;
      }
    }
  });
}

/// 7.5.4: the responder MAY change mpr at any time. It still accepts the whole agreed range.
Alteration halves_mpr_at_holes() {
  return on_egress<Sack>([](Transit& t, Sack& sack) {
    if (t.qp.connection.dynamic_mpr && sack.mpr > 1 && sack.ooo_count > 0) {
      sack.mpr = static_cast<std::uint8_t>(sack.mpr / 2);
    }
  });
}

/// 7.5.1: how the penalty is calculated is the implementation's, and a QP can have it off.
Alteration penalises_backlog() {
  return on_egress<Sack>([](Transit& t, Sack& sack) {
    if (t.qp.connection.flow_control && sack.ooo_count >= 4) {
      sack.rcv_cwnd_pen = static_cast<std::uint8_t>(std::min(1 + sack.ooo_count / 16, 8));
      sack.r_c = true;
    }
  });
}

/// 11.1 gives ranges to support, not to stay within. Table 7-15 allows an mpr of up to 255.
void offer_large_limits(endpoint::Settings& settings) {
  settings.max_mpr = 255;
  settings.max_wimm = 128;
}

/// RC orders the completions of one work queue, and not those of two. So does 6.3.2.
Alteration lists_receives_first() {
  return on_result<tester::Polled>([](const QpFacts& /*qp*/, tester::Polled& polled) {
    std::ranges::stable_partition(polled.completions,
                                  [](const Completion& one) { return one.queue == Queue::receive; });
  });
}

/// docs/agent-protocol.md requires none of these.
Alteration has_terse_agent() {
  return on_result<tester::DeviceInfo>([](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
           std::erase_if(device.capabilities,
                         [](tester::Capability one) { return one >= tester::Capability::deregister; });
         }) +
         on_result<tester::QpStatus>([](const QpFacts& /*qp*/, tester::QpStatus& status) {
           status.events.clear();
           status.zero_mpr_reports.reset();
         }) +
         on_result<tester::EvStatus>([](const QpFacts& /*qp*/, tester::EvStatus& status) {
           status.state = status.state == EvState::skip ? EvState::good : status.state;
         }) +
         on_result<tester::Polled>([](const QpFacts& /*qp*/, tester::Polled& polled) {
           for (Completion& completion : polled.completions) {
             completion.length.reset();
           }
         });
}

}  // namespace

std::vector<Variant> hardware_variants() {
  return {
      {"vendor-info", "NACKs, probes and endpoint requests count in vendor_info.", {}, fills_vendor_info()},
      {"junk-rqmsn", "The last packet of a plain Write has junk in RQMSN.", {}, leaves_junk_in_rqmsn()},
      {"mig-req", "Writes and transport ACKs have BTH.m set, as in RC.", {}, sets_mig_req(), "A10"},
      {"ar-on-every-write", "Every write has AR set.", {}, always_sets_ar()},
      {"ack-every-packet",
       "Every write gets a SACK, and a transport ACK once it is in order.",
       {},
       acks_every_write(),
       "threshold"},
      {"private-timestamps",
       "Timestamps count 64 ns with tsr 1, unless the peer reports service time.",
       {},
       stamps_in_own_units()},
      {"probe-ids-down",
       "Reliability probe identifiers count down from 0xFFFF.",
       {},
       counts_probe_ids_down()},
      {"free-ip-fields",
       "The hop limit is 255, the IPv4 identification counts, and flow label bits 19:16 are not 0.",
       {},
       fills_free_ip_fields()},
      {"ect1", "Every packet is ECT(1), control packets included.", {}, marks_all_ect1()},
      {"hashed-reply-port",
       "With the default EV profile, a reply's source port is a hash of its request's.",
       {},
       hashes_reply_port()},
      {"ack-before-sack", "A SACK takes 400 ns to build, so the ACK or NAK leaves first.",
       offer_no_service_time, sends_sack_after_ack(), "service"},
      {"context-cache", "Four QP contexts are on chip, and fetching another stalls reception for 3 us.",
       offer_no_service_time, fetches_qp_contexts(), "service"},
      {"batched-feedback",
       "ACKs, SACKs and NACKs are read every 4 us, so send completions come in batches.",
       {},
       batches_feedback()},
      {"one-trim-reason", "A last-hop trim gets NACK TRIMMED too.", {}, has_one_trim_reason()},
      {"no-retx-dscp", "A retransmission has the DSCP of the first copy.", {}, resends_in_first_class()},
      {"shrinking-mpr",
       "With dynamic MPR, SACKs offer half the range while there is a hole.",
       {},
       halves_mpr_at_holes(),
       "limits"},
      {"backlog-penalty",
       "SACKs carry a small window penalty while four or more packets wait behind a hole.",
       {},
       penalises_backlog()},
      {"large-limits",
       "The device offers 255 MPR units and 128 WriteIMMs.",
       offer_large_limits,
       {},
       "limits"},
      {"receives-first",
       "A poll lists receive completions before send completions.",
       {},
       lists_receives_first()},
      {"terse-agent",
       "The agent has no optional verbs, and shows no events, zero mprs, SKIP states or lengths.",
       {},
       has_terse_agent(),
       "agent"},
  };
}

}  // namespace mrc::devices
