// Legal devices that differ from the reference. None may fail a case.
#include <fmt/core.h>

#include "conformance/devices/models.hpp"

namespace mrc::devices {
namespace {

using namespace std::chrono_literals;
using namespace wire;
using endpoint::Settings;

/// Anchors every bitmap at `anchor(sack)` PSNs past cack_psn.
Alteration anchors_bitmap(auto anchor) {
  return on_egress<Sack>([anchor](Transit& t, Sack& sack) {
    sack.sack_offset =
        static_cast<std::int16_t>(std::clamp<std::int32_t>(anchor(sack), 0, t.qp.range() - bitmap_bits));
    sack.sack_bitmap = 0;
    for (std::int32_t i = 0; i < bitmap_bits; ++i) {
      const std::int32_t position = sack.cack_psn + sack.sack_offset + i - t.qp.connection.rq_psn;
      // PSNs from before the connection read as received (open point A15).
      if (position < 0 || t.qp.arrived.contains(position)) {
        sack.sack_bitmap |= bitmap_bit(i, Reading::lsb_first);
      }
    }
  });
}

Alteration coalesces_acks() {
  return on_egress<Aeth>([](Transit& t, Aeth& aeth) {
    t.delay = 2ms;
    t.supersede = is_positive(aeth.syndrome);
  });
}

Alteration probes_after_each_request() {
  return on_egress<Write>([id = std::uint16_t{0x4000}](Transit& t, Write& /*write*/) mutable {
    if (ends_message(t.packet.bth.opcode)) {
      Packet probe = t.packet;
      probe.bth = {.opcode = Opcode::probe, .p_key = t.packet.bth.p_key, .dqp = t.packet.bth.dqp};
      probe.body =
          Peth{.probe_id = id++, .spdcid = pdcid(t.qp.qpn), .dpdcid = pdcid(t.qp.connection.peer_qpn)};
      t.extra.emplace_back(probe, 10us);
    }
  });
}

Alteration resends_tails() {
  return on_egress<Write>([](Transit& t, Write& /*write*/) {
    if (ends_message(t.packet.bth.opcode) && !t.packet.bth.rtx) {
      Packet again = t.packet;
      again.bth.rtx = true;
      t.extra.emplace_back(again, 100us);
    }
  });
}

Alteration runs_out_of_buffers() {
  return on_ingress<Write>([seen = 0](Transit& t, Write& /*write*/) mutable {
    if (++seen % 5 == 3) {
      Neth nack{.nack_reason = NackReason::no_packet_buffer,
                .entropy = reflect(entropy_of(t.packet), Reading::label_high),
                .nack_psn = t.packet.bth.psn,
                .tx_timestamp = request_timestamp(t.packet).value_or(0)};
      set_pdcids(nack, t.qp.connection.peer_qpn, t.qp.qpn, Reading::requestor_first);
      t.replies.emplace_back(t.reply(Opcode::nack)).body = nack;
      t.drop = true;
    }
  });
}

Alteration sends_cnps() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) {
    if (t.packet.ip.ecn == Ecn::ce) {
      t.scratch.resize(16);
      t.replies.emplace_back(t.reply(Opcode{0x81})).body = Opaque{t.scratch};
    }
  });
}

Alteration acks_before_any_packet() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) {
    if (t.qp.arrived.empty()) {
      Packet& ack = t.replies.emplace_back(t.reply(Opcode::ack));
      ack.bth.psn = t.qp.connection.rq_psn - 1;
      ack.body = Aeth{};
    }
  });
}

/// As a responder it takes RQMSN for an index into its receive queue, so one too many loses the immediate.
Alteration counts_rqmsn_from_zero() {
  return on_egress<Write>([](Transit& /*t*/, Write& write) { write.meth.rqmsn = write.meth.rqmsn - 1; }) +
         on_ingress<Write>([](Transit& t, Write& write) {
           const auto before =
               std::count_if(t.qp.arrived.begin(), t.qp.arrived.lower_bound(t.position()),
                             [](const auto& entry) { return entry.second.immediate.has_value(); });
           if (write.immdt && t.ahead() == 0 && write.meth.rqmsn != Msn() + before) {
             write.immdt->value = 0;
           }
         });
}

Alteration one_completion_a_poll() {
  return on_result<bench::Polled>(
      [waiting = std::map<Qpn, std::deque<Completion>>()](const QpFacts& qp, bench::Polled& polled) mutable {
        std::deque<Completion>& queue = waiting[qp.qpn];
        queue.insert(queue.end(), polled.completions.begin(), polled.completions.end());
        polled.completions.clear();
        if (!queue.empty()) {
          polled.completions.push_back(queue.front());
          queue.pop_front();
        }
      });
}

std::vector<Variant> make_variants() {
  std::vector<Variant> variants{
      {"sack-every-packet", "Every packet gets a SACK.", [](Settings& s) { s.sack_threshold = 0; }},
      {"sack-only-on-demand", "The SACK threshold is never reached.",
       [](Settings& s) { s.sack_threshold = 1U << 23U; }},
      {"no-timestamps", "Writes have no TSETH.", [](Settings& s) { s.timestamps = false; }},
      {"no-trim-nack", "Trimmed packets get no NACK, and the device says so.",
       [](Settings& s) { s.trim_nack = false; }},
      {"no-probes", "The requestor sends no reliability probes.", [](Settings& s) { s.probes = false; }},
      {"no-immediates", "The WriteIMM limit is 0.", [](Settings& s) { s.max_wimm = 0; }},
      {"small-limits", "The most on offer is one MPR unit and three WriteIMMs.",
       [](Settings& s) {
         s.max_mpr = 1;
         s.max_wimm = 3;
       }},
      {"two-paths", "A QP sprays over two EVs.", [](Settings& s) { s.ev_profile.count = 2; }},
      {"one-path", "A QP has one EV.", [](Settings& s) { s.ev_profile.count = 1; }},
      {"one-packet-window", "The congestion window holds one packet.",
       [](Settings& s) { s.fixed_window = 1; }},
      {"overshoot-window", "A packet leaves while any of the congestion window is free.",
       [](Settings& s) { s.overshoot_window = true; }},
      {"fixed-window", "NSCC is off, and the window is 256 KiB.",
       [](Settings& s) { s.fixed_window = 256 * 1024; }},
      {"no-dynamic-mpr", "The device has no dynamic MPR.", [](Settings& s) { s.dynamic_mpr = false; }},
      {"service-time", "Replies account for the responder's service time.",
       [](Settings& s) { s.service_time = true; }},
      {"a5-every-nack", "Open points A3 and A5: NACK PSN_OOR_WINDOW has its request's UDP length too.",
       [](Settings& s) {
         s.readings.choose(Reading::window_nack);
         s.other_readings.length_in_every_nack = true;
       }},
      {"a9-control-probes", "Open point A9: reliability probes travel in the control class.",
       [](Settings& s) { s.other_readings.probes_as_control = true; }},
      {"a9-answers-in-kind", "Open point A9: the answer to an EV probe has the probe's DSCP.",
       [](Settings& s) { s.other_readings.answers_in_kind = true; }},
      {"a10-swapped", "Open point A10: BTH.se and BTH.m change places.",
       [](Settings& s) { s.other_readings.se_and_m_swapped = true; }},
      {"a15-bit-set", "Open point A15: the bitmap's bit for rq_psn - 1 is 1.",
       [](Settings& s) { s.other_readings.first_cack_bit_set = true; }},
      {"coalesced-acks", "ACKs wait 2 ms, and only the newest is sent.", {}, coalesces_acks()},
      {"bitmap-after-cack", "The bitmap always starts at ePSN.", {}, anchors_bitmap([](const Sack& /*sack*/) {
         return 1;
       })},
      {"bitmap-around-trigger",
       "The bitmap is centred on the triggering packet.",
       {},
       anchors_bitmap([](const Sack& sack) { return sack.pr ? 0 : sack.ack_psn_offset - 32; })},
      {"slow-replies", "Everything leaves 50 ms late.", {}, {.egress = {[](Transit& t) { t.delay = 50ms; }}}},
      {"slow-data-path",
       "Writes take 50 ms to process, and probes overtake them.",
       {},
       {.ingress = {[](Transit& t) { t.delay = is_write(t.packet.bth.opcode) ? 50ms : 0ms; }}}},
      {"coarse-timer", "Timers fire on a 100 ms tick.", {}, {.timer_tick = 100ms}},
      {"unsolicited-probes", "A reliability probe follows every request.", {}, probes_after_each_request()},
      {"eager-tail-resend",
       "The last packet of a request is sent again long before its timer.",
       {},
       resends_tails()},
      {"short-of-buffers", "Every fifth write gets NACK NO_PKT_BUFFER.", {}, runs_out_of_buffers()},
      {"initial-ack", "An unsolicited ACK of rq_psn - 1 comes first.", {}, acks_before_any_packet()},
      {"rqmsn-from-zero", "MSN starts at 1 and RQMSN at 0.", {}, counts_rqmsn_from_zero()},
      {"one-completion-a-poll", "Each poll returns at most one completion.", {}, one_completion_a_poll()},
      {"slow-timer", "Timers run twice as long as asked, which RC allows.", {}, on_connect([](Connection& c) {
         c.retry.timeout = static_cast<std::uint8_t>(std::min(c.retry.timeout + 1, 24));
       })},
      {"sends-cnps", "A CE mark also brings a RoCEv2 congestion notification.", {}, sends_cnps()},
  };
  for (const ReadingInfo& entry : all_readings()) {
    if (!Readings::first().has(entry.reading)) {
      variants.push_back({fmt::format("a{}-{}", raw(entry.point), entry.name),
                          fmt::format("Open point {}: {}.", to_string(entry.point), entry.meaning),
                          [reading = entry.reading](Settings& s) { s.readings.choose(reading); }});
    }
  }
  return variants;
}

}  // namespace

const std::vector<Variant>& all_variants() {
  static const std::vector<Variant> all = make_variants();
  return all;
}

}  // namespace mrc::devices
