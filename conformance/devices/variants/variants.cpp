// Legal devices that differ from the reference. None may fail a case.
#include "conformance/devices/variants/variants.hpp"

#include <bit>

#include <fmt/format.h>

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
    t.delay = t.scale.of(2ms);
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
      t.extra.emplace_back(probe, t.scale.of(10us));
    }
  });
}

Alteration resends_tails() {
  return on_egress<Write>([](Transit& t, Write& /*write*/) {
    if (ends_message(t.packet.bth.opcode) && !t.packet.bth.rtx) {
      Packet again = t.packet;
      again.bth.rtx = true;
      t.extra.emplace_back(again, t.scale.of(100us));
    }
  });
}

/// A write for which `is_short(transit)` holds is dropped, and gets this NACK.
Alteration refuses(NackReason reason, auto is_short) {
  return on_ingress<Write>([=](Transit& t, Write& /*write*/) mutable {
    if (t.sound && is_short(t)) {
      Neth nack{.nack_reason = reason,
                .entropy = reflect(entropy_of(t.packet), Reading::label_high),
                .nack_psn = t.packet.bth.psn,
                .tx_timestamp = request_timestamp(t.packet).value_or(0)};
      set_pdcids(nack, t.qp.connection.peer_qpn, t.qp.qpn, Reading::requestor_first);
      Packet& reply = t.replies.emplace_back(t.reply(Opcode::nack));
      reply.bth.rtx = t.packet.bth.rtx;
      reply.body = nack;
      t.drop = true;
    }
  });
}

Alteration runs_out_of_buffers() {
  return refuses(NackReason::no_packet_buffer,
                 [seen = 0](const Transit& /*t*/) mutable { return ++seen % 5 == 3; });
}

Alteration fetches_bitmap_late() {
  return refuses(NackReason::no_bitmap, [ready = std::map<Qpn, Instant>()](const Transit& t) mutable {
    return t.ahead() > 0 &&
           t.now < ready.try_emplace(t.qp.connection.peer_qpn, t.now + t.scale.of(2ms)).first->second;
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
    if (t.sound && t.qp.arrived.empty()) {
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
           const auto before = [&] {
             return std::count_if(t.qp.arrived.begin(), t.qp.arrived.lower_bound(t.position()),
                                  [](const auto& entry) { return entry.second.immediate.has_value(); });
           };
           if (write.immdt && t.ahead() == 0 && write.meth.rqmsn != Msn() + before()) {
             write.immdt->value = 0;
           }
         });
}

Alteration one_completion_a_poll() {
  return on_result<tester::Polled>(
      [waiting = std::map<Qpn, std::deque<Completion>>()](const QpFacts& qp, tester::Polled& polled) mutable {
        std::deque<Completion>& queue = waiting[qp.qpn];
        queue.insert(queue.end(), polled.completions.begin(), polled.completions.end());
        polled.completions.clear();
        if (!queue.empty()) {
          polled.completions.push_back(queue.front());
          queue.pop_front();
        }
      });
}

/// The agent, or the device, lacks these.
Alteration lacks(std::vector<tester::Capability> capabilities) {
  return on_result<tester::DeviceInfo>(
      [absent = std::move(capabilities)](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
        std::erase_if(device.capabilities,
                      [&](tester::Capability one) { return std::ranges::count(absent, one) != 0; });
      });
}

/// As an agent that knows only the basic calls.
Alteration has_basic_agent() {
  return on_result<tester::DeviceInfo>([](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
           std::erase_if(device.capabilities,
                         [](tester::Capability one) { return one > tester::Capability::service_time; });
           device.controller.reset();
         }) +
         on_connect([](Connection& connection) {
           connection.dynamic_mpr = connection.peer_service_time = false;
           connection.ev_profile.reset();
           connection.nscc.reset();
         });
}

/// As a library that can set neither retry counts nor capabilities, has no controller, and shows one port.
Alteration has_early_api(std::uint8_t linear, std::uint8_t exponential) {
  return has_basic_agent() +
         on_result<tester::DeviceInfo>([](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
           device.capabilities.clear();
           device.controller.emplace();
           device.lacks = {tester::retry_counts, tester::capability_flags, tester::whole_controller,
                           tester::nscc_query};
         }) +
         on_connect([=](Connection& connection) {
           if (!connection.peer_trim_nack) {
             throw Refused("a QP cannot be told about its peer's capabilities");
           }
           connection.retry = {connection.retry.timeout, linear, exponential};
           connection.peer_service_time = true;
         });
}

/// The device's windows are 512 packets times a power of two, though it offers every multiple of 128.
Alteration has_doubling_windows(bool refuses_others) {
  return on_connect([=](Connection& connection) {
    for (std::uint8_t* mpr : {&connection.mpr, &connection.mpr_dest}) {
      const std::uint8_t own = std::bit_ceil(std::max<std::uint8_t>(*mpr, 4));
      if (own != *mpr && refuses_others) {
        throw Refused("the window is not 512 times a power of two");
      }
      *mpr = own;
    }
  });
}

Alteration replies_on_next_plane() {
  return {.egress = {[](Transit& t) {
            const auto next = static_cast<Plane>((raw(t.plane) + 1U) % t.planes);
            const bool is_reply = t.packet.as<Aeth>() != nullptr || t.packet.as<Sack>() != nullptr ||
                                  t.packet.as<Neth>() != nullptr;
            t.plane = is_reply && t.ports_up[raw(next)] ? next : t.plane;
          }}};
}

/// The SRH lists the first container too, or without a second container is a copy of it (9.2).
Alteration sends_full_srh() {
  return {.egress = {[](Transit& t) {
            if (std::optional<Srv6>& outer = t.packet.outer) {
              const Bytes second = outer->srh ? outer->srh->segments : Bytes();
              t.scratch.assign(second.begin(), second.end());
              t.scratch.insert(t.scratch.end(), outer->ip.dst.octets().begin(), outer->ip.dst.octets().end());
              outer->srh = {.segments_left = static_cast<std::uint8_t>(outer->srh ? 1 : 0),
                            .segments = t.scratch};
            }
          }}};
}

/// The text decides these open points, but not so clearly that the other reading fails.
std::vector<RequirementId> warnings_for(Reading reading) {
  switch (reading) {
    case Reading::mpr_static:
      return {"MRC-7.5.4-1"};
    case Reading::eeth_32:
      return {"MRC-7.5.6.2-1"};
    case Reading::ev_probes_ignored:
      return {"MRC-7.4.7-1"};
    default:
      return {};
  }
}

/// Those that differ by a setting of the reference.
std::vector<Variant> configured_variants() {
  return {
      {"sack-every-packet",
       "Every packet gets a SACK.",
       [](Settings& s) { s.sack_threshold = 0; },
       {},
       "threshold"},
      {"sack-only-on-demand",
       "The SACK threshold is never reached.",
       [](Settings& s) { s.sack_threshold = 1U << 23U; },
       {},
       "threshold"},
      {"no-timestamps", "Writes have no TSETH.", [](Settings& s) { s.timestamps = false; }},
      {"no-trim-nack", "Trimmed packets get no NACK, and the device says so.",
       [](Settings& s) { s.trim_nack = false; }},
      {"no-probes", "The requestor sends no reliability probes.", [](Settings& s) { s.probes = false; }},
      {"no-immediates",
       "The WriteIMM limit is 0.",
       [](Settings& s) { s.max_wimm = 0; },
       {},
       "limits",
       {"MRC-11.1-1"}},
      {"small-limits",
       "The most on offer is one MPR unit and three WriteIMMs.",
       [](Settings& s) {
         s.max_mpr = 1;
         s.max_wimm = 3;
       },
       {},
       "limits",
       {"MRC-11.1-1"}},
      {"two-paths", "A QP sprays over two EVs.", [](Settings& s) { s.ev_profile.count = 2; }, {}, "paths"},
      {"one-path", "A QP has one EV.", [](Settings& s) { s.ev_profile.count = 1; }, {}, "paths"},
      {"one-packet-window",
       "The default congestion window holds one packet.",
       [](Settings& s) { s.fixed_window = 1; },
       {},
       "pace"},
      {"overshoot-window", "A packet leaves while any of the congestion window is free.",
       [](Settings& s) { s.overshoot_window = true; }},
      {"fixed-window",
       "By default NSCC is off, and the window is 256 KiB.",
       [](Settings& s) { s.fixed_window = 256 * 1024; },
       {},
       "pace"},
      {"no-dynamic-mpr", "The device has no dynamic MPR.", [](Settings& s) { s.dynamic_mpr = false; }},
      {"service-time",
       "Replies account for a service time of 1.5 us.",
       [](Settings& s) {
         s.service_time = true;
         s.port_time = 1500ns;
       },
       {.egress = {[](Transit& t) { t.delay += 1500ns; }}},
       "service"},
      {"no-service-time",
       "Replies do not account for service time.",
       [](Settings& s) { s.service_time = false; },
       {},
       "service"},
      {"no-port-status", "Peers are not told when a port goes down.",
       [](Settings& s) { s.port_status = false; }},
      {"ports-from-zero", "The first port is bit 0 of port_status_mask.",
       [](Settings& s) { s.first_port_number = 0; }},
      {"lowest-free-numbers", "A new QPN or key is the lowest that is free, so each is used again.",
       [](Settings& s) { s.lowest_free_numbers = true; }},
      {"strict-two-paths",
       "A QP has two EVs, and sends on neither while they are in SKIP or ASSUMED_BAD.",
       [](Settings& s) {
         s.ev_profile.count = 2;
         s.strict_evs = true;
       },
       {},
       "paths"},
      {"strict-one-path",
       "A QP has one EV, and sends nothing while that is in SKIP or ASSUMED_BAD.",
       [](Settings& s) {
         s.ev_profile.count = 1;
         s.strict_evs = true;
       },
       {},
       "paths"},
      {"qp-retry-counter", "One retry counter serves all packets of a QP.",
       [](Settings& s) { s.qp_retry_counter = true; }},
      {"few-outstanding",
       "No more than 48 PSNs are outstanding, whatever the range.",
       [](Settings& s) { s.max_outstanding = 48; },
       {},
       "pace"},
      {"short-of-range",
       "No more than 200 PSNs are outstanding, so only the smallest range is filled.",
       [](Settings& s) { s.max_outstanding = 200; },
       {},
       "pace"},
      {"one-request-at-a-time",
       "A request is begun only when the one before has completed.",
       [](Settings& s) { s.max_requests = 1; },
       {},
       "pace"},
      {"ignores-timestamps",
       "Writes have no TSETH, and tx_timestamp is ignored, service time included (8.4).",
       [](Settings& s) { s.timestamps = false; },
       on_connect([](Connection& c) { c.peer_service_time = false; })},
      {"a5-every-nack", "Open points A3 and A5: NACK PSN_OOR_WINDOW has its request's UDP length too.",
       [](Settings& s) {
         s.readings.choose(Reading::window_nack);
         s.readings.choose(Reading::copied_nack_length);
       }},
      {"a8-outer-label", "Open point A8: under SRv6 the outer flow label is reflected.",
       [](Settings& s) { s.readings.choose(Reading::outer_label); }},
      {"a9-control-probes", "Open point A9: reliability probes travel in the control class.",
       [](Settings& s) { s.readings.choose(Reading::probes_as_control); }},
      {"a9-answers-in-kind", "Open point A9: the answer to an EV probe has the probe's DSCP.",
       [](Settings& s) { s.readings.choose(Reading::answers_as_data); }},
      {"a12-provisioned",
       "Open point A12: control packets have a P_Key of their own.",
       [](Settings& s) { s.control_p_key = 0x7001; },
       {},
       "A12"},
      {"a15-bit-set", "Open point A15: the bitmap's bit for rq_psn - 1 is 1.",
       [](Settings& s) { s.readings.choose(Reading::first_bit_set); }},
      {"a1-4791", "Open point A1: the UDP port is RoCEv2's.",
       [](Settings& s) { s.udp_port = roce_udp_port; }},
  };
}

/// Those that differ by hooks. One that assumes the first reading of an open point is in that point's group.
std::vector<Variant> altered_variants() {
  using enum tester::Capability;
  return {
      {"coalesced-acks", "ACKs wait 2 ms, and only the newest is sent.", {}, coalesces_acks()},
      {"bitmap-after-cack",
       "The bitmap always starts at ePSN.",
       {},
       anchors_bitmap([](const Sack& /*sack*/) { return 1; }),
       "A7"},
      {"bitmap-around-trigger",
       "The bitmap is centred on the triggering packet.",
       {},
       anchors_bitmap([](const Sack& sack) { return sack.pr ? 0 : sack.ack_psn_offset - 32; }),
       "A7"},
      {"slow-replies",
       "Everything leaves 50 ms late.",
       {},
       {.egress = {[](Transit& t) { t.delay = t.scale.of(50ms); }}},
       std::string(alone)},
      {"slow-data-path",
       "Writes take 50 ms to process, and probes overtake them.",
       {},
       {.ingress = {[](Transit& t) { t.delay = is_write(t.packet.bth.opcode) ? t.scale.of(50ms) : 0ms; }}},
       "pace"},
      {"coarse-timer", "Timers fire on a 100 ms tick.", {}, {.timer_tick = 100ms}, "timer"},
      {"unsolicited-probes",
       "A reliability probe follows every request.",
       {},
       probes_after_each_request(),
       "A12"},
      {"eager-tail-resend",
       "The last packet of a request is sent again long before its timer.",
       {},
       resends_tails(),
       "timer"},
      {"short-of-buffers",
       "Every fifth write gets NACK NO_PKT_BUFFER.",
       {},
       runs_out_of_buffers(),
       std::string(alone)},
      {"late-bitmap",
       "A QP gets its bitmap 2 ms after it first needs one, and until then sends NACK NO_BITMAP.",
       {},
       fetches_bitmap_late(),
       std::string(alone)},
      {"initial-ack", "An unsolicited ACK of rq_psn - 1 comes first.", {}, acks_before_any_packet()},
      {"rqmsn-from-zero", "MSN starts at 1 and RQMSN at 0.", {}, counts_rqmsn_from_zero(), "A11"},
      {"one-completion-a-poll", "Each poll returns at most one completion.", {}, one_completion_a_poll()},
      {"slow-timer",
       "Timers run twice as long as asked, which RC allows.",
       {},
       on_connect([](Connection& c) {
         c.retry.timeout = static_cast<std::uint8_t>(std::min(c.retry.timeout + 1, 24));
       }),
       "timer"},
      {"sends-cnps", "A CE mark also brings a RoCEv2 congestion notification.", {}, sends_cnps()},
      {"basic-agent", "The agent has none of the controller's calls.", {}, has_basic_agent(), "agent"},
      {"no-cc-query",
       "The agent cannot ask which congestion control the device has.",
       {},
       lacks({nscc}) + on_result<tester::DeviceInfo>([](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
         device.lacks.emplace_back(tester::nscc_query);
       }),
       "agent"},
      {"early-api",
       "The API sets no retry counts and no capabilities. The device retries 7 times.",
       {},
       has_early_api(7, 0),
       "agent"},
      {"early-api-backing-off",
       "The API sets no retry counts and no capabilities. The device retries 3 times and then backs off for "
       "ever.",
       {},
       has_early_api(3, RetryPolicy::forever),
       "agent"},
      {"doubling-windows",
       "Only windows of 512 times a power of two are taken.",
       {},
       has_doubling_windows(/*refuses_others=*/true),
       "limits",
       {"MRC-11.1-1"}},
      {"rounded-windows",
       "Other windows than those are silently rounded up.",
       {},
       has_doubling_windows(/*refuses_others=*/false),
       "limits",
       {"MRC-11.1-1"}},
      {"no-explicit-evs", "EV profiles can only be generated.", {}, lacks({explicit_ev}), "agent"},
      {"ecmp-only",
       "There are no structured EVs and no SRv6.",
       {},
       lacks({structured_ev, srv6, srv6_srh}),
       "agent"},
      {"few-controls",
       "The controller cannot probe, disable a port or set the UDP port.",
       {},
       lacks({ev_probe, port_control, udp_port}),
       "agent"},
      {"replies-on-next-plane",
       "Replies leave on another plane than their requests came on.",
       {},
       replies_on_next_plane()},
      {"full-srh",
       "Every SRv6 packet has an SRH, which lists the first container too.",
       {},
       sends_full_srh()},
      {"no-penalty",
       "rcv_cwnd_pen is ignored, which 8.2 allows.",
       {},
       on_ingress<Sack>([](Transit& /*t*/, Sack& sack) { sack.rcv_cwnd_pen = 0; })},
      {"a14-outer-only",
       "Open point A14: behind an outer header, the inner DSCP is not looked at.",
       {},
       on_ingress<Trimmed>([](Transit& t, Trimmed& /*body*/) {
         t.packet.ip.dscp = t.packet.outer ? t.codepoints.trimmable : t.packet.ip.dscp;
       })},
      {"a13-corrected-only",
       "Open point A13: a trimmed packet with a stale IP length is dropped.",
       {},
       {.ingress = {[](Transit& t) { t.drop = t.drop || t.stale_length; }}}},
  };
}

}  // namespace

const std::vector<Variant>& single_variants() {
  static const std::vector<Variant> all = [] {
    std::vector<Variant> variants = configured_variants();
    std::ranges::move(altered_variants(), std::back_inserter(variants));
    std::ranges::move(hardware_variants(), std::back_inserter(variants));
    for (const ReadingInfo& entry : pinnable_readings()) {
      if (!Readings::first().has(entry.reading)) {
        variants.push_back({fmt::format("a{}-{}", number_of(entry.point), entry.name),
                            fmt::format("Open point {}: {}.", to_string(entry.point), entry.meaning),
                            [reading = entry.reading](Settings& s) { s.readings.choose(reading); },
                            {},
                            to_string(entry.point),
                            warnings_for(entry.reading)});
      }
    }
    return variants;
  }();
  return all;
}

}  // namespace mrc::devices
