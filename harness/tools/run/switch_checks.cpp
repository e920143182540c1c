#include "harness/tools/run/switch_checks.hpp"

#include <fmt/format.h>

namespace mrc::runner {
namespace {

using namespace tester;

/// A switch may lose the first packets for a neighbour, while it resolves it.
const ForwardedFrame& insist_on(SwitchBench& bench, const wire::Packet& packet, Plane input = {}) {
  constexpr int tries = 4;
  for (int attempt = 1;; ++attempt) {
    const ForwardedFrame& forwarded = bench.inject(packet, input);
    if (bench.await(std::array{&forwarded}) || attempt == tries) {
      return forwarded;
    }
  }
}

wire::Packet small(SwitchBench& bench, wire::Packet packet) {
  bench.set_payload_size(packet, 0);
  return packet;
}

void check_route(SwitchBench& bench, Plane input, Output output, Form form) {
  const Layout& layout = bench.layout();
  const wire::Packet packet = small(bench, bench.write(bench.codepoints().no_trim, form, output));
  const ForwardedFrame& forwarded = insist_on(bench, packet, input);
  const std::string way =
      fmt::format("a packet for {}, sent on {},", to_string(packet.ip.dst), layout.label(input));
  if (!forwarded.arrived() || forwarded.out().plane != layout.port_of(output)) {
    throw Fault(
        fmt::format("{} came out {} and not on {}: check the cables, and the switch's addresses and routes",
                    way, forwarded.arrived() ? "on " + layout.label(forwarded.out().plane) : "nowhere",
                    layout.label(layout.port_of(output))),
        "");
  }
  if (forwarded.changes().contains(Field::size) && !forwarded.is_cut()) {
    throw Fault(fmt::format("{} came out longer, as if the tester's port kept the FCS", way),
                "ethtool -K INTERFACE rx-fcs off");
  }
}

void check_copies(SwitchBench& bench) {
  ForwardedFrames forwarded_frames;
  for (const Output output : bench.outputs()) {
    forwarded_frames.push_back(
        &bench.pass(small(bench, bench.write(bench.codepoints().no_trim, Form::ipv6, output))));
  }
  bench.settle();
  for (const ForwardedFrame* forwarded : forwarded_frames) {
    if (forwarded->copies.size() > 1) {
      throw Fault(
          fmt::format(
              "a packet came out on {} and again on {}: look for a mirror session, or a VLAN that floods",
              bench.layout().label(forwarded->out().plane),
              bench.layout().label(forwarded->copies.back()->plane)),
          "");
    }
  }
}

std::string check_dscps(SwitchBench& bench) {
  const wire::Codepoints& points = bench.codepoints();
  for (const Dscp dscp : {points.no_trim, points.trimmable, points.trimmable_retx, points.control}) {
    const wire::Packet packet = small(bench, bench.write(dscp));
    const ForwardedFrame& forwarded = insist_on(bench, packet);
    // A trim mark, or a loss, is for the cases to judge.
    if (forwarded.arrived() && forwarded.outermost().dscp != dscp &&
        !points.is_trimmed(forwarded.outermost().dscp)) {
      throw Fault(fmt::format("the switch turns DSCP {} into {}: make it trust and keep the DSCP", raw(dscp),
                              raw(forwarded.outermost().dscp)),
                  "");
    }
  }
  return "the switch keeps each DSCP";
}

std::string check_mtu(SwitchBench& bench) {
  std::size_t longest = 0;
  for (const Output output : bench.outputs()) {
    wire::Packet packet = bench.packet(wire::Opcode::write_last_imm, Form::ipv6, output);
    packet.ip.dscp = bench.codepoints().no_trim;
    if (bench.claims().has_srv6()) {
      bench.encapsulate(packet, packet.ip.dst, {packet.ip.dst, packet.ip.dst});
    }
    for (std::size_t input = 0; input < bench.layout().inputs.size(); ++input) {
      const ForwardedFrame& forwarded = insist_on(bench, packet, static_cast<Plane>(input));
      longest = forwarded.sent->bytes.size();
      // If a short one with these headers is lost too, the length is not the cause.
      if (!forwarded.arrived() &&
          insist_on(bench, small(bench, packet), static_cast<Plane>(input)).arrived()) {
        throw Fault(fmt::format("a frame of {} bytes does not get from {} to {}: raise the switch's MTU, or "
                                "lower the profile's pmtu",
                                longest, bench.layout().label(static_cast<Plane>(input)),
                                bench.layout().label(bench.layout().port_of(output))),
                    "");
      }
    }
  }
  return fmt::format("frames of {} bytes are not too long for the switch", longest);
}

}  // namespace

void check_routes(SwitchBench& bench) {
  for (const Output output : bench.outputs()) {
    for (std::size_t input = 0; input < bench.layout().inputs.size(); ++input) {
      check_route(bench, static_cast<Plane>(input), output, Form::ipv6);
      if (bench.layout().inputs.front().ipv4) {
        check_route(bench, static_cast<Plane>(input), output, Form::ipv4);
      }
    }
  }
}

void check_switch(SwitchBench& bench, RigChecks& checks) {
  checks.examine("routes", "", [&] {
    check_routes(bench);
    check_copies(bench);
    return "each input reaches each output, once";
  });
  checks.examine("dscp", "", [&] { return check_dscps(bench); });
  checks.examine("path-mtu", "", [&] { return check_mtu(bench); });
  if (bench.queue_pause() == nullptr && bench.layout().inputs.size() < 2) {
    checks.add({"congestion", "", Health::warning,
                "the rig has neither the hooks block and release nor two inputs, so the cases that need "
                "congestion are INCONCLUSIVE"});
  }
}

}  // namespace mrc::runner
