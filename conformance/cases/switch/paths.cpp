// How a switch chooses among next hops by a packet's EV: ECMP (9.3.3) and structured EVs (9.1, 9.3.4).
#include "conformance/cases/switch/prelude.hpp"
#include "conformance/cases/uniformity.hpp"
#include "reference/wire/feedback.hpp"

namespace mrc::cases {
namespace {

/// A fair hash fails the spread once in so many runs.
constexpr double significance = 1e-6;
constexpr std::size_t evs_for_each_output = 256;

void need_outputs(const SwitchBench& bench) {
  if (bench.layout().outputs.size() < 2) {
    throw Stop(Verdict::not_applicable, "The rig has only one output");
  }
}

Packet small_write(SwitchBench& bench, const IpAddress& destination) {
  Packet packet = bench.packet(Opcode::write_only, destination.is_v4() ? Form::ipv4 : Form::ipv6);
  bench.set_payload_size(packet, 0);
  packet.ip.dst = destination;
  return packet;
}

std::vector<IpAddress> ecmp_destinations(const SwitchBench& bench, HashInput input) {
  SwitchBench::need(bench.claims().ecmp.contains(input), fmt::format("ECMP by {}", name(input)));
  need_outputs(bench);
  std::vector destinations{SwitchBench::given(bench.layout().ecmp_ipv6, "routes.ecmp_ipv6")};
  if (input == HashInput::udp_port && bench.layout().ecmp_ipv4) {
    destinations.push_back(*bench.layout().ecmp_ipv4);
  }
  return destinations;
}

/// Packets that differ in this field alone. Its values are drawn, since a linear hash spreads a run of
/// consecutive ones perfectly.
std::vector<Packet> flows(SwitchBench& bench, const IpAddress& destination, HashInput input,
                          std::size_t count) {
  Packet packet = small_write(bench, destination);
  std::vector<Packet> packets;
  for (std::set<std::uint32_t> used; packets.size() < count;) {
    const bool by_port = input == HashInput::udp_port;
    const std::uint32_t value =
        by_port ? random_source_port(bench.random()) : 1 + bench.random().below(0xFFFF);
    if (used.insert(value).second) {
      Entropy entropy = entropy_of(packet);
      (by_port ? entropy.udp_port : entropy.flow_label) = static_cast<std::uint16_t>(value);
      set_entropy(packet, entropy);
      packets.push_back(packet);
    }
  }
  return packets;
}

/// Empty, with a violation, unless it left once and by an output.
std::optional<std::size_t> output_of(SwitchBench& bench, const ForwardedFrame& forwarded) {
  const std::size_t inputs = bench.layout().inputs.size();
  if (forwarded.copies.size() == 1 && raw(forwarded.out().plane) >= inputs) {
    return raw(forwarded.out().plane) - inputs;
  }
  bench.check("MRC-9.3.3-1", false,
              {"Copies of a packet for the ECMP route", "one, at an output",
               forwarded.arrived() ? fmt::format("{}, first at {}", forwarded.copies.size(),
                                                 bench.layout().label(forwarded.out().plane))
                                   : "none",
               forwarded.frame()});
  return std::nullopt;
}

void spread(SwitchBench& bench, HashInput input) {
  for (const IpAddress& destination : ecmp_destinations(bench, input)) {
    std::vector<std::size_t> counts(bench.layout().outputs.size());
    const ForwardedFrames forwarded_frames =
        bench.pass(flows(bench, destination, input, evs_for_each_output * counts.size()));
    need_any_arrival(forwarded_frames, to_string(destination));
    for (const ForwardedFrame* forwarded : forwarded_frames) {
      if (const std::optional<std::size_t> output = output_of(bench, *forwarded)) {
        ++counts[*output];
      }
    }
    if (std::ranges::max(counts) == 0) {
      return;
    }
    const Uniformity fit = test_uniformity(counts);
    const std::string what = fmt::format("Spread of {} values of {} to {}", forwarded_frames.size(),
                                         name(input), to_string(destination));
    const std::string figures =
        fmt::format("{} (chi-squared {:.1f}, p = {:.2g})", fmt::join(counts, ", "), fit.chi_squared, fit.p);
    bench.note(fmt::format("{}: {}.", what, figures));
    bench.check(
        "MRC-9.3.3-1", fit.p >= significance,
        {what, fmt::format("even, with p >= {}", significance), figures, forwarded_frames.back()->frame()});
  }
}

/// The same EV on a packet that differs in all that an endpoint may vary.
Packet varied(SwitchBench& bench, const Packet& first, std::size_t round) {
  constexpr std::array opcodes{Opcode::write_first, Opcode::write_last_imm, Opcode::probe,
                               Opcode::write_middle};
  Packet packet =
      bench.packet(opcodes.at(round % opcodes.size()), first.ip.src.is_v4() ? Form::ipv4 : Form::ipv6);
  packet.ip.dst = first.ip.dst;
  packet.bth.rtx = round == 3;
  packet.ip.dscp = packet.bth.rtx ? bench.codepoints().trimmable_retx : packet.ip.dscp;
  packet.ip.ecn = round == 1 ? Ecn::ce : Ecn::ect0;
  set_entropy(packet, entropy_of(first));
  return packet;
}

void stability(SwitchBench& bench, HashInput input) {
  for (const IpAddress& destination : ecmp_destinations(bench, input)) {
    const std::vector<Packet> firsts = flows(bench, destination, input, 32);
    const ForwardedFrames before = bench.pass(firsts);
    need_any_arrival(before, to_string(destination));
    for (std::size_t round = 0; round < 4; ++round) {
      // A switch that balances flowlets moves a flow only after a gap. The order changes too, so that one
      // that deals packets out in turn cannot seem stable.
      bench.settle();
      for (std::size_t step = 0; step < firsts.size(); ++step) {
        const std::size_t i = bench.random().below(static_cast<std::uint32_t>(firsts.size()));
        const ForwardedFrame& again = bench.pass(varied(bench, firsts[i], round));
        const std::optional<std::size_t> was = output_of(bench, *before[i]);
        if (!was || !output_of(bench, again)) {
          return;
        }
        bench.check_exit("MRC-9.3.3-1", again, static_cast<Output>(*was),
                         fmt::format("a later packet with the same EV to {}", to_string(destination)));
      }
    }
  }
}

/// Sends a packet like `model` for each hop value and each of `others`, which gives the EV's other bits.
void expect_hops(SwitchBench& bench, const Packet& model, const std::vector<std::uint64_t>& others) {
  SwitchBench::need(bench.claims().hop_field.has_value(), "structured EVs");
  need_outputs(bench);
  const HopField& field = *bench.claims().hop_field;
  const IpAddress& destination = SwitchBench::given(bench.layout().structured, "routes.structured");
  std::vector<Packet> packets;
  std::vector<std::pair<Output, std::uint16_t>> wanted;
  for (const Output output : bench.outputs()) {
    for (const std::uint16_t value : bench.layout().outputs[raw(output)].hop_values) {
      for (const std::uint64_t bits : others) {
        const std::uint64_t ev = (bits & ~std::uint64_t{field.mask()}) | std::uint64_t{value}
                                                                             << field.shift();
        // A switch may filter source port 0.
        if (static_cast<std::uint16_t>(ev) == 0) {
          continue;
        }
        Packet& packet = packets.emplace_back(model);
        packet.ip.dst = destination;
        // The flow label's top four bits lie above the EV.
        packet.ip.flow_label = static_cast<std::uint32_t>(ev >> 16U & 0xFFFFFU);
        packet.udp.sport = static_cast<std::uint16_t>(ev);
        wanted.emplace_back(output, value);
      }
    }
  }
  const ForwardedFrames forwarded_frames = bench.pass(packets);
  need_any_arrival(forwarded_frames, to_string(destination));
  for (std::size_t i = 0; i < forwarded_frames.size(); ++i) {
    const std::string what = fmt::format("a {} with DSCP {} and hop value {}", to_string(model.bth.opcode),
                                         raw(model.ip.dscp), wanted[i].second);
    if (bench.check_exit("MRC-9.1-2", *forwarded_frames[i], wanted[i].first, what)) {
      // The next switch needs its own field, and the responder reflects them all.
      const Changes changes = forwarded_frames[i]->changes();
      for (const Field part : {Field::flow_label, Field::udp_ports}) {
        bench.check_unchanged("MRC-9.1-2", only(changes, part), *forwarded_frames[i],
                              "a packet with a structured EV");
      }
    }
  }
}

void hop_field(SwitchBench& bench) {
  std::vector<std::uint64_t> others(16);
  std::ranges::generate(others, [&] { return bench.random().next() & UINT32_MAX; });
  Packet trimmed = trimmed_upstream(bench, bench.codepoints().trimmed);
  // Whether a false length gets through is another case's question.
  trimmed.udp.stated_length.reset();
  for (const Packet& model : {small_write(bench, {}), bench.packet(Opcode::sack),
                              bench.packet(Opcode::endpoint_request), trimmed}) {
    expect_hops(bench, model, others);
  }
}

void hop_field_alone(SwitchBench& bench) {
  constexpr std::uint64_t label_and_port = (1ULL << 36U) - 1;
  std::vector<std::uint64_t> others;
  for (std::uint64_t bit = 1; bit < label_and_port; bit <<= 1U) {
    // Bit 15 keeps the source port from being 0, unless it is in the hop field.
    others.insert(others.end(), {bit | 0x8000U, label_and_port & ~bit});
  }
  expect_hops(bench, small_write(bench, {}), others);
}

}  // namespace

std::vector<Case> switch_paths() {
  constexpr std::string_view briefly = "Stability over more than a fraction of a second, or under load.";
  return {
      {"switch.ecmp-port-spread",
       "UDP source ports spread evenly over all next hops.",
       {"MRC-9.3.3-1"},
       [](SwitchBench& bench) { spread(bench, HashInput::udp_port); }},
      {"switch.ecmp-label-spread",
       "Flow labels spread evenly over all next hops.",
       {"MRC-9.3.3-1"},
       [](SwitchBench& bench) { spread(bench, HashInput::flow_label); }},
      {"switch.ecmp-port-stable",
       "A UDP source port keeps its next hop, whatever else a packet has.",
       {"MRC-9.3.3-1"},
       [](SwitchBench& bench) { stability(bench, HashInput::udp_port); },
       briefly},
      {"switch.ecmp-label-stable",
       "A flow label keeps its next hop, whatever else a packet has.",
       {"MRC-9.3.3-1"},
       [](SwitchBench& bench) { stability(bench, HashInput::flow_label); },
       briefly},
      {"switch.hop-field",
       "The hop field chooses the port of data, control and trimmed packets, and the EV is kept.",
       {"MRC-9.1-2"},
       hop_field,
       "Structured EVs over IPv4, and hop values that the rig does not list."},
      {"switch.hop-field-alone",
       "No other bit of the flow label or the source port changes the port.",
       {"MRC-9.1-2"},
       hop_field_alone},
  };
}

}  // namespace mrc::cases
