// The traffic classes of a switch: what each carries unharmed, and which goes first (7.5.5.1).
#include "conformance/cases/switch/prelude.hpp"
#include "conformance/cases/switch/priority.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::cases {
namespace {

/// Table 7-8.
constexpr std::array responder_control{Opcode::sack, Opcode::nack, Opcode::ack};

void expect_intact(SwitchBench& bench, RequirementId requirement, const Packet& packet,
                   std::string_view kind) {
  const ForwardedFrame& forwarded = bench.pass(packet);
  const std::string what = fmt::format("{} over {}", kind, packet.ip.src.is_v4() ? "IPv4" : "IPv6");
  // The iCRC is the last of the content, and nothing that it covers may differ. Marks have their own cases.
  if (bench.check_exit(requirement, forwarded, {}, what)) {
    bench.check_unchanged(requirement, except(forwarded.changes(), {Field::hop_limit, Field::ecn}), forwarded,
                          what);
  }
}

void data_intact(SwitchBench& bench) {
  for (const Form form : plain_forms(bench)) {
    for (const Dscp dscp : data_dscps(bench)) {
      for (const std::uint32_t size : {0U, 1U, 255U, bench.profile().pmtu}) {
        Packet packet = bench.packet(size == 1 ? Opcode::write_only_imm : Opcode::write_only, form);
        packet.ip.dscp = dscp;
        bench.set_payload_size(packet, size);
        expect_intact(bench, "MRC-7.5.5.1-4", packet, "a write");
      }
    }
    expect_intact(bench, "MRC-7.5.5.1-4", bench.packet(Opcode::probe, form), "a reliability probe");
  }
}

/// Data that overflows its queue, and then control packets of each kind.
CongestionPlan control_behind_data(SwitchBench& bench, Form form = Form::ipv6) {
  SwitchBench::need(bench.claims().control_class, "class of its own for control traffic");
  CongestionPlan plan{bench.write(bench.codepoints().trimmable, form)};
  for (std::size_t i = 0; i < responder_control.size() * Congestion::several; ++i) {
    plan.extras.push_back(bench.packet(responder_control.at(i % responder_control.size()), form));
  }
  return plan;
}

void control_not_dropped(SwitchBench& bench) {
  for (const Form form : bench.forms()) {
    const Congestion congestion(bench, control_behind_data(bench, form));
    congestion.need_overflow();
    for (const ForwardedFrame* control : congestion.extras()) {
      bench.check_exit("MRC-7.5.5.1-3", *control, {},
                       fmt::format("a control packet over {} that meets a full data queue", name(form)));
    }
  }
}

void control_not_trimmed(SwitchBench& bench) {
  need_trimming(bench);
  const auto expect_whole = [&](const Congestion& congestion, const ForwardedFrames& forwarded_frames,
                                std::string_view when) {
    for (const ForwardedFrame* control : forwarded_frames) {
      if (control->arrived()) {
        bench.check(
            "MRC-7.5.5.1-3", !congestion.is_trimmed(*control),
            {fmt::format("A packet with the control DSCP, {}", when), "whole", "trimmed", control->frame()});
      }
    }
  };
  const Congestion behind_data(bench, control_behind_data(bench));
  expect_whole(behind_data, behind_data.extras(), "when the data queue is full");
  // No control packet is longer than a trim, so writes stand in for them.
  flood_class(bench, "MRC-7.5.5.1-3", {bench.write(bench.codepoints().control)},
              [&](const Congestion& congestion) {
                expect_whole(congestion, congestion.filler(), "in a flood of its own class");
              });
  behind_data.need_overflow();
}

void control_priority(SwitchBench& bench) {
  for (const Form form : bench.forms()) {
    expect_priority(bench, "MRC-7.5.5.1-3", control_behind_data(bench, form),
                    fmt::format("over {}", name(form)));
  }
}

void trim_priority(SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  for (const Dscp dscp :
       std::set{points.trimmable,
                need_trimming(bench).retransmissions ? points.trimmable_retx : points.trimmable}) {
    expect_priority(bench, "UET-4.1-4", {bench.write(dscp)}, fmt::format("trimmed from DSCP {}", raw(dscp)));
  }
  // This data is not trimmed, so it leaves the queue for trimmed packets to those that come in.
  for (const Form form : plain_forms(bench)) {
    expect_priority(bench, "UET-4.1-4",
                    {bench.write(points.no_trim, form),
                     std::vector(Congestion::several, trimmed_upstream(bench, points.trimmed, form))},
                    fmt::format("over {}, trimmed by an earlier switch", name(form)));
  }
}

/// IEEE 802.3 pause and priority flow control, whatever time they ask for.
bool is_pause(const Record& record) {
  constexpr std::uint16_t mac_control = 0x8808;
  return record.direction == Direction::from_device && record.bytes.size() >= ether::size &&
         ether::Type::load(record.bytes.data()) == mac_control;
}

void no_pause(SwitchBench& bench) {
  for (const Dscp dscp : data_dscps(bench)) {
    const Congestion congestion(bench, {bench.write(dscp)});
    if (const auto pause = std::ranges::find_if(bench.trace(), is_pause); pause != bench.trace().end()) {
      bench.fail("MRC-7.5.5.1-4",
                 {"Pause frames when a data queue fills", "none",
                  fmt::format("one on {}, with DSCP {}", bench.layout().label(pause->plane), raw(dscp)),
                  pause->number});
    }
    congestion.need_overflow();
  }
  if (bench.layout().sees_pause_frames) {
    bench.check("MRC-7.5.5.1-4", true, {});
  } else {
    bench.undecided("MRC-7.5.5.1-4",
                    "No pause frame was seen, but most NICs hide them. If the tester's does not, put "
                    "sees_pause_frames = true in the rig");
  }
}

}  // namespace

std::vector<Case> switch_classes() {
  constexpr std::string_view any_share = "Strict priority is not told from a large share of the link.";
  return {
      {"switch.data-intact",
       "Writes and probes of each data DSCP come through with their headers and iCRC.",
       {"MRC-7.5.5.1-4"},
       data_intact},
      scripted("switch.control-intact"),
      scripted("switch.nack-length"),
      {"switch.control-not-dropped",
       "Control packets survive a full data queue.",
       {"MRC-7.5.5.1-3"},
       control_not_dropped,
       "Early drop that starts only when the control queue is deep."},
      {"switch.control-not-trimmed",
       "Packets with the control DSCP are never trimmed.",
       {"MRC-7.5.5.1-3"},
       control_not_trimmed},
      {"switch.control-priority",
       "Control packets overtake queued data.",
       {"MRC-7.5.5.1-3"},
       control_priority,
       any_share},
      {"switch.trim-priority",
       "Trimmed packets overtake queued data.",
       {"UET-4.1-4"},
       trim_priority,
       any_share},
      {"switch.no-pause",
       "A full data queue loses or trims frames, and pauses no sender.",
       {"MRC-7.5.5.1-4"},
       no_pause},
  };
}

}  // namespace mrc::cases
