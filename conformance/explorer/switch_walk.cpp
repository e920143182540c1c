#include "conformance/explorer/switch_walk.hpp"

#include <fmt/format.h>

#include "conformance/explorer/qp.hpp"
#include "conformance/explorer/sequence.hpp"
#include "conformance/explorer/steering.hpp"
#include "conformance/tester/congestion.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::explorer {
namespace {

using tester::Congestion;
using tester::Field;
using tester::Form;
using tester::ForwardedFrame;
using tester::Output;
using tester::SwitchBench;

Form form_of(const Step& step) {
  return Form{step.choices[DimensionId("form").index]};
}

Output output_of(const SwitchBench& bench, const Step& step) {
  return has(step, "output=last") ? bench.outputs().back() : Output{};
}

Steering steering_for(SwitchBench& bench, const Theme& theme) {
  const auto is_possible = [&](Choice choice) {
    return choice.dimension != DimensionId("form").index ||
           std::ranges::count(bench.forms(), Form{choice.value}) != 0;
  };
  return {theme, is_possible, Seed{bench.random().next()}};
}

Step draw(Steering& steering) {
  const Step step = steering.draw(Action::forward, Role::responder, State::in_order);
  steering.count(step, Role::responder, State::in_order);
  return step;
}

wire::Packet packet_for(SwitchBench& bench, const Step& step) {
  using enum wire::Opcode;
  const wire::Codepoints& points = bench.codepoints();
  wire::Packet packet = bench.packet(pick(step, "kind",
                                          {write_only, write_only, write_only, write_only_imm, probe, sack,
                                           nack, ack, endpoint_request, endpoint_response}),
                                     form_of(step), output_of(bench, step));
  if (is_write(packet.bth.opcode)) {
    const std::size_t pmtu = bench.profile().pmtu;
    bench.set_payload_size(packet, 0);
    const std::size_t headers = encoded_size(packet);
    const std::size_t to_trim =
        std::max<std::size_t>(bench.claims().trimming.value_or(tester::TrimClaim{}).bytes, headers + 4) -
        headers;
    bench.set_payload_size(
        packet,
        pick<std::size_t>(step, "payload", {pmtu, 0, 1, 3, to_trim - 4, to_trim, to_trim + 4, pmtu / 2 + 1}));
    packet.bth.rtx = has(step, "kind=resent");
    packet.ip.dscp =
        pick(step, "kind", {points.trimmable, points.trimmable_retx, points.no_trim, points.trimmable});
    packet.ip.ecn = pick(step, "ecn", {wire::Ecn::ect0, wire::Ecn::not_ect, wire::Ecn::ect1, wire::Ecn::ce});
  }
  set_path(packet, step);
  if (packet.outer) {
    packet.outer->ip.dscp = packet.ip.dscp;
    packet.outer->ip.ecn = packet.ip.ecn;
  }
  return packet;
}

std::string describe(const Step& step) {
  return fmt::format("a packet with the choices \"{}\"", to_text(Sequence{step}));
}

/// Marks have their own cases.
void check_forwarding(SwitchBench& bench, const ForwardedFrame& forwarded, const ForwardedFrame& plain,
                      const Step& step) {
  const bool is_data = bench.codepoints().is_data(dscp_of(*forwarded.sent));
  const RequirementId requirement = is_data ? RequirementId("MRC-7.5.5.1-4") : RequirementId("MRC-7.5.5.1-3");
  if (forwarded.arrived() && forwarded.is_cut()) {
    bench.check("UET-4.1-1", false,
                {"In an idle switch, " + describe(step), "whole", "trimmed", forwarded.frame()});
  } else if (bench.check_exit(requirement, forwarded, output_of(bench, step), describe(step))) {
    tester::Changes changes = forwarded.changes();
    changes.erase(Field::ecn);
    for (const auto& [field, usual] : plain.changes()) {
      changes.erase(field);
    }
    bench.check_unchanged(requirement, changes, forwarded, describe(step));
  }
}

const ForwardedFrame& pass_plain(SwitchBench& bench, Form form, Output output) {
  const ForwardedFrame& plain = bench.pass(bench.write(bench.codepoints().no_trim, form, output));
  if (!plain.arrived() || plain.out().plane != bench.layout().port_of(output)) {
    throw tester::Stop(Verdict::inconclusive,
                       fmt::format("Not even a plain write over {} comes through as it should", name(form)));
  }
  return plain;
}

void check_trims(SwitchBench& bench, const Congestion& congestion, const Step& step) {
  for (const ForwardedFrame* forwarded : congestion.trimmed()) {
    const Dscp dscp = forwarded->outermost().dscp;
    bench.check("UET-4.1-2", bench.codepoints().is_trimmed(dscp),
                {"DSCP after the trim of " + describe(step), "a trim mark", std::to_string(raw(dscp)),
                 forwarded->frame()});
    for (const auto& [field, change] : congestion.changes(*forwarded)) {
      if (field == Field::udp_length || field == Field::transport || field == Field::udp_ports) {
        bench.check_unchanged(
            field == Field::udp_length ? RequirementId("MRC-7.5.5.2-3") : RequirementId("UET-4.1-3"),
            {{field, change}}, *forwarded, describe(step));
      }
    }
  }
}

}  // namespace

void explore_fields(SwitchBench& bench) {
  constexpr int batches = 30;
  constexpr int batch_size = 16;
  const Theme theme{.role = Role::responder, .weights = "g1", .oddity = 0.5};
  Steering steering = steering_for(bench, theme);
  std::map<std::pair<Form, Output>, const ForwardedFrame*> plains;
  for (int batch = 0; batch < batches; ++batch) {
    Sequence steps;
    std::vector<wire::Packet> packets;
    while (steps.size() < batch_size) {
      packets.push_back(packet_for(bench, steps.emplace_back(draw(steering))));
    }
    const tester::ForwardedFrames forwarded = bench.pass(packets);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const ForwardedFrame*& plain = plains[{form_of(steps[i]), output_of(bench, steps[i])}];
      plain = plain != nullptr ? plain : &pass_plain(bench, form_of(steps[i]), output_of(bench, steps[i]));
      // One that was lost gets another try, since the cable may have lost it.
      check_forwarding(bench, forwarded[i]->arrived() ? *forwarded[i] : bench.pass(packets[i]), *plain,
                       steps[i]);
    }
    if (!std::ranges::all_of(forwarded, &ForwardedFrame::arrived) && batch >= 2) {
      break;
    }
  }
  bench.note(fmt::format("The packets reached {}.", steering.coverage()));
}

void explore_lifetime(SwitchBench& bench) {
  constexpr int most_rounds = 24;
  SwitchBench::need(bench.claims().trimming.has_value(), "trimming");
  const Theme theme{.role = Role::responder, .weights = "g1", .oddity = 0.5};
  Steering steering = steering_for(bench, theme);
  const std::uint64_t queue = bench.claims().queue_bytes;
  const wire::Packet plain = bench.write(bench.codepoints().trimmable);
  const Congestion first(bench, {plain});
  first.need_overflow();

  std::uint64_t trimmed = bytes_of(first.trimmed());
  const auto is_whole_when_idle = [&] {
    const ForwardedFrame& idle = bench.pass(plain);
    return !idle.arrived() ||
           bench.check(
               "UET-4.1-1", !idle.is_cut(),
               {fmt::format("A trimmable packet in an idle switch, after {} bytes of trimmed ones", trimmed),
                "whole", "trimmed", idle.frame()});
  };
  for (int round = 0; round < most_rounds && trimmed < queue &&
                      bench.trace().size() < tester::Recorder::max_frames / 4 && is_whole_when_idle();
       ++round) {
    const Step step =
        with(with(with(draw(steering), "output=first"),
                  bench.random().chance(0.5) ? Choice("kind=trimmable") : Choice("kind=immediate")),
             bench.random().chance(0.5) ? Choice("payload=full") : Choice("payload=half"));
    try {
      const Congestion congestion(bench,
                                  {.filler = packet_for(bench, step),
                                   .bytes = first.is_braked() ? std::optional(3 * queue) : std::nullopt});
      check_trims(bench, congestion, step);
      trimmed += bytes_of(congestion.trimmed());
    } catch (const tester::Stop&) {
      // A queue that has leaked away never seems to drain.
      if (is_whole_when_idle()) {
        throw;
      }
      return;
    }
  }
  bench.note(
      fmt::format("The switch sent {} bytes of trimmed packets, and its queue holds {}.", trimmed, queue));
  if (is_whole_when_idle() && first.held().size() >= Congestion::several) {
    const Congestion last(bench, {plain});
    bench.check(
        "UET-4.1-1", last.held().size() >= first.held().size() / 2,
        {fmt::format("Whole packets that a blocked queue takes, after {} bytes of trimmed ones", trimmed),
         fmt::format("about {}, as at first", first.held().size()), std::to_string(last.held().size()),
         last.filler().back()->frame()});
  }
}

}  // namespace mrc::explorer
