// uSIDs in a switch (9.3.5): the NEXT-CSID flavour of RFC 9800, section 4.1, on End and End.X of RFC 8986.
#include "conformance/cases/switch/prelude.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/ip_frame.hpp"

namespace mrc::cases {
namespace {

using Usids = std::vector<Usid>;

/// An outer header as a packet has it before or after the switch.
struct Stack {
  Usids container;
  std::vector<Usids> segments = {};  ///< In wire order: the last to be visited first.
  std::uint8_t segments_left = 0;
  std::uint8_t hop_limit = 64;
};

Usids operator+(Usids head, const Usids& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// One of the switch's uSIDs in one container format, and a way on from it.
class Hop {
 public:
  /// Ends the case as INCONCLUSIVE unless the switch routes the next uSID and acts on its own in some way.
  Hop(SwitchBench& bench, UsidFormat format, Srv6Feature behaviour, Output output, Form inner = Form::ipv6)
      : bench_(bench),
        block_(bench.block(format)),
        output_(output),
        label_(fmt::format("{} in {}", name(behaviour), name(format))) {
    const std::vector<OutputHost>& outputs = bench.layout().outputs;
    const bool adjacency = behaviour == Srv6Feature::ua;
    own = adjacency ? SwitchBench::given(outputs[raw(output)].adjacency, "outputs.adjacency")
                    : SwitchBench::given(bench.layout().node, "srv6.node");
    // After a uA the next uSID is one that a look-up would send elsewhere.
    const auto routed = static_cast<Output>((raw(output) + (adjacency ? 1U : 0U)) % outputs.size());
    next = SwitchBench::given(outputs[raw(routed)].usid, "outputs.usid");
    inner_ = bench.write(bench.codepoints().trimmable, inner, output);
    // It is shorter than a trim, which is not what is tested here.
    bench.set_payload_size(inner_, 16);

    const ForwardedFrame& transit = send({{next}});
    if (!transit.arrived() || transit.out().plane != bench.layout().port_of(routed)) {
      throw Stop(Verdict::inconclusive, fmt::format("The switch does not route {} to {}, as the rig says",
                                                    to_string(block_.container({next})),
                                                    bench.layout().label(bench.layout().port_of(routed))));
    }
    ordinary_ = except(transit.changes(), {Field::hop_limit, Field::inner_header, Field::transport});
    need_any_arrival(bench.pass({build({{own, next}}), build({{own, next}, {{own, next}}}),
                                 build({{own}, {{next}, {own}}, 1})}),
                     to_string(block_.container({own})));
  }

  /// The uSIDs of other switches, so many that with `used` more the container has `length`, or is full.
  Usids others(std::size_t used, std::size_t length = SIZE_MAX) {
    Usids usids(std::min(length, capacity()) - used);
    std::ranges::generate(usids, [&] { return static_cast<Usid>(1 + bench_.random().below(0xFFFF)); });
    return usids;
  }
  std::size_t capacity() const { return (16 - block_.size()) / UsidBlock::usid_size; }

  const ForwardedFrame& send(const Stack& stack) { return bench_.pass(build(stack)); }

  /// Returns the passage if it left by the right port. The hop limit is left to the caller.
  const ForwardedFrame* expect(RequirementId requirement, const Stack& before, Stack after,
                               std::string_view kind) {
    const ForwardedFrame& forwarded = send(before);
    const std::string what = fmt::format("{} ({})", kind, label_);
    if (!bench_.check_exit(requirement, forwarded, output_, what)) {
      return nullptr;
    }
    // With the PSP flavour, the switch that takes the last segment removes the SRH (RFC 8986, 4.16.1).
    const std::optional<Srv6> outer = forwarded.head().envelope.outer;
    if (before.segments_left == 1 && after.segments_left == 0 && outer && !outer->srh) {
      after.segments.clear();
    }
    Changes changes = forwarded.changes([&](Buffer& frame) {
      Packet packet = build(after);
      packet.bth = forwarded.sent->bth();
      frame = encode(packet);
    });
    discount(changes, ordinary_);
    bench_.check_unchanged(requirement, except(changes, {Field::hop_limit, Field::ecn}), forwarded, what);
    return &forwarded;
  }

  Packet build(const Stack& stack) {
    std::vector<IpAddress> segments(stack.segments.size());
    std::ranges::transform(stack.segments, segments.begin(),
                           [&](const Usids& usids) { return block_.container(usids); });
    Packet packet = inner_;
    bench_.encapsulate(packet, block_.container(stack.container), segments, stack.segments_left);
    packet.outer->ip.ttl = stack.hop_limit;
    return packet;
  }
  const std::string& label() const { return label_; }

  Usid own{};
  Usid next{};

 private:
  SwitchBench& bench_;
  const UsidBlock& block_;
  Output output_;
  std::string label_;
  Packet inner_;
  Changes ordinary_;  ///< What the switch does to the headers of an SRv6 packet that it only routes.
};

/// Runs `body` for uN and uA in each format, as far as the profile claims them and `also`.
void for_each_hop(SwitchBench& bench, std::optional<Srv6Feature> also,
                  const std::function<void(Hop&)>& body) {
  bool any = false;
  for (const auto& [format, features] : bench.claims().srv6) {
    for (const Srv6Feature behaviour : {Srv6Feature::un, Srv6Feature::ua}) {
      if (features.contains(behaviour) && features.contains(also.value_or(behaviour))) {
        Hop hop(bench, format, behaviour, {});
        body(hop);
        any = true;
      }
    }
  }
  SwitchBench::need(any, also ? "SRH" : "uN or uA");
}

SwitchRun shifts(UsidFormat format, Srv6Feature behaviour) {
  return [=](SwitchBench& bench) {
    SwitchBench::need(bench.claims().has(format, behaviour),
                      fmt::format("{} in {}", name(behaviour), name(format)));
    if (behaviour == Srv6Feature::ua && bench.outputs().size() < 2) {
      throw Stop(Verdict::not_applicable,
                 "With only one output, a uA's choice of port cannot be told from a look-up");
    }
    for (const Output output : bench.outputs()) {
      for (const Form inner : plain_forms(bench)) {
        Hop hop(bench, format, behaviour, output, inner);
        const Usids rest = Usids{hop.next} + hop.others(2, 4);
        hop.expect("MRC-9.3.5-2", {Usids{hop.own} + rest}, {rest},
                   fmt::format("a packet with {} inside and no SRH", name(inner)));
      }
    }
  };
}

void last_usid(SwitchBench& bench) {
  for_each_hop(bench, std::nullopt, [](Hop& hop) {
    for (std::size_t length = 2; length <= hop.capacity(); ++length) {
      const Usids rest = Usids{hop.next} + hop.others(2, length);
      hop.expect("MRC-9.3.5-2", {Usids{hop.own} + rest}, {rest},
                 fmt::format("a container of {} uSIDs", length));
    }
  });
}

void un_then_ua(SwitchBench& bench) {
  bool any = false;
  for (const auto& [format, features] : bench.claims().srv6) {
    if (features.contains(Srv6Feature::un) && features.contains(Srv6Feature::ua)) {
      const Usid node = Hop(bench, format, Srv6Feature::un, {}).own;
      Hop hop(bench, format, Srv6Feature::ua, {});
      const Usids rest = Usids{hop.next} + hop.others(3);
      hop.expect("MRC-9.3.5-2", {Usids{node, hop.own} + rest}, {rest},
                 "a container with the switch's uN first");
      any = true;
    }
  }
  SwitchBench::need(any, "format with both uN and uA");
}

void srh_kept(SwitchBench& bench) {
  for_each_hop(bench, Srv6Feature::srh, [](Hop& hop) {
    const Usids whole{hop.own, hop.next};
    const Usids later = hop.others(0);
    hop.expect("MRC-9.3.5-2", {whole, {whole}}, {{hop.next}, {whole}},
               "a packet whose SRH is a copy of its container");
    hop.expect("MRC-9.3.5-2", {whole, {later}, 1}, {{hop.next}, {later}, 1},
               "a packet with a container to come");
  });
}

void promotion(SwitchBench& bench) {
  for_each_hop(bench, Srv6Feature::srh, [](Hop& hop) {
    const Usids first = hop.others(1) + Usids{hop.own};
    const Usids second = Usids{hop.next} + hop.others(1);
    const Usids third = hop.others(0, 2);
    hop.expect("MRC-9.3.5-3", {{hop.own}, {second, first}, 1}, {second, {second, first}, 0},
               "a packet whose SRH has both containers");
    // A reduced SRH leaves out the first container (RFC 8754, 4.1.1). An EV of 256 bits gives this form.
    hop.expect("MRC-9.3.5-3", {{hop.own}, {second}, 1}, {second, {second}, 0},
               "a packet whose SRH has only the second container");
    hop.expect("MRC-9.3.5-3", {{hop.own}, {third, second}, 2}, {second, {third, second}, 1},
               "a packet with two containers to come");
  });
}

void hop_limit(SwitchBench& bench) {
  for_each_hop(bench, std::nullopt, [&](Hop& hop) {
    const Usids usids{hop.own, hop.next};
    const ForwardedFrame& spent = bench.inject(hop.build({.container = usids, .hop_limit = 1}));
    bool answered = true;
    for (const std::uint8_t limit : {std::uint8_t{2}, std::uint8_t{64}, std::uint8_t{255}}) {
      const ForwardedFrame* forwarded =
          hop.expect("MRC-9.3.5-2", {.container = usids, .hop_limit = limit}, {{hop.next}},
                     fmt::format("a packet with hop limit {}", limit));
      answered = answered && forwarded != nullptr;
      if (forwarded != nullptr) {
        bench.check_equal("MRC-9.3.5-2", fmt::format("Hop limit after {}, from {}", hop.label(), limit),
                          limit - 1, forwarded->outermost().ttl, forwarded->frame());
      }
    }
    bench.settle();
    if (answered) {
      bench.check("MRC-9.3.5-2", !spent.arrived(),
                  {fmt::format("A packet with hop limit 1 ({})", hop.label()), "dropped", "forwarded",
                   spent.frame()});
    }
  });
}

void decapsulates(SwitchBench& bench) {
  SwitchBench::need(bench.forms().back() == Form::decapsulated, "decapsulation");
  Packet bare = bench.write(bench.codepoints().trimmable, Form::decapsulated);
  bench.set_payload_size(bare, 16);
  Packet plain = bare;
  plain.outer.reset();
  Packet with_srh = plain;
  bench.encapsulate(with_srh, bare.outer->ip.dst, {bare.outer->ip.dst});
  const bool takes_srh =
      bench.claims().has(*bench.claims().format_with(Srv6Feature::decapsulation), Srv6Feature::srh);

  const ForwardedFrame& routed = bench.pass(plain);
  const ForwardedFrames forwarded_frames = bench.pass({bare, with_srh});
  need_any_arrival({&routed}, to_string(plain.ip.dst));
  need_any_arrival(forwarded_frames, to_string(bare.outer->ip.dst));
  for (std::size_t i = 0; i < (takes_srh ? 2U : 1U); ++i) {
    const std::string what =
        fmt::format("a packet {} an SRH whose last uSID is the switch's", i == 0 ? "without" : "with");
    if (bench.check_exit("MRC-9.3.5-2", *forwarded_frames[i], {}, what)) {
      Changes changes =
          forwarded_frames[i]->changes([](Buffer& frame) { IpFrame::of(frame)->decapsulate(); });
      discount(changes, routed.changes());
      bench.check_unchanged("MRC-9.3.5-2", except(changes, {Field::hop_limit, Field::ecn}),
                            *forwarded_frames[i], what);
    }
  }

  // No row of the catalogue asks for this, though a lost mark hides congestion from the sender.
  Packet marked = bare;
  marked.outer->ip.ecn = Ecn::ce;
  const ForwardedFrame& forwarded = bench.pass(marked);
  const std::string_view fate = forwarded.arrived() && is_ce(&forwarded)
                                    ? "is carried to the inner header, as RFC 6040 asks"
                                    : "is lost, against RFC 6040";
  bench.note(fmt::format("On decapsulation, CE in the outer header {} (frame {}). This is not judged.", fate,
                         raw(forwarded.frame())));
}

}  // namespace

std::vector<Case> switch_srv6() {
  using enum UsidFormat;
  using enum Srv6Feature;
  return {
      {"switch.un-f3216",
       "A uN shifts a container with a 32-bit block, and the next uSID is looked up.",
       {"MRC-9.3.5-2"},
       shifts(f3216, un)},
      {"switch.un-f1616",
       "A uN shifts a container with a 16-bit block, and the next uSID is looked up.",
       {"MRC-9.3.5-2"},
       shifts(f1616, un)},
      {"switch.ua-f3216",
       "A uA shifts a container with a 32-bit block, and chooses the port itself.",
       {"MRC-9.3.5-2"},
       shifts(f3216, ua)},
      {"switch.ua-f1616",
       "A uA shifts a container with a 16-bit block, and chooses the port itself.",
       {"MRC-9.3.5-2"},
       shifts(f1616, ua)},
      {"switch.last-usid",
       "The last uSID moves up and zeros follow it, in containers of every length.",
       {"MRC-9.3.5-2"},
       last_usid},
      {"switch.un-then-ua",
       "A uN that reveals the switch's own uA is shifted out with it.",
       {"MRC-9.3.5-2"},
       un_then_ua},
      {"switch.srh-kept", "While the container lasts, the SRH is left alone.", {"MRC-9.3.5-2"}, srh_kept},
      {"switch.srh-promotion",
       "After the container's last uSID, the next container comes from the SRH.",
       {"MRC-9.3.5-3"},
       promotion},
      {"switch.hop-limit",
       "A shift costs one hop, and a packet with none left is dropped.",
       {"MRC-9.3.5-2"},
       hop_limit,
       "The ICMP message for the dropped packet."},
      {"switch.decapsulation",
       "At the last uSID of a path, the inner packet goes on unchanged.",
       {"MRC-9.3.5-2"},
       decapsulates},
  };
}

}  // namespace mrc::cases
