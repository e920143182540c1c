// ECN marking by a switch (9.3.1, 7.5.5.1).
#include "conformance/cases/switch/prelude.hpp"

namespace mrc::cases {
namespace {

const EcnClaim& need_ecn(const SwitchBench& bench) {
  SwitchBench::need(bench.claims().ecn.has_value(), "ECN thresholds");
  return *bench.claims().ecn;
}

void need_brake(const SwitchBench& bench) {
  if (bench.queue_pause() == nullptr) {
    throw Stop(Verdict::not_applicable, "A queue's depth is known only with a hook that blocks it");
  }
}

Packet write_with(SwitchBench& bench, Ecn ecn, Form form = Form::ipv6) {
  Packet packet = bench.write(bench.codepoints().trimmable, form);
  packet.ip.ecn = ecn;
  if (packet.outer) {
    packet.outer->ip.ecn = ecn;
  }
  return packet;
}

/// Whether any frame was marked. Ends the case if that says nothing about congestion.
bool has_marked(SwitchBench& bench, const Congestion& congestion) {
  if (is_ce(&congestion.idle())) {
    throw Stop(Verdict::inconclusive,
               fmt::format("Even the idle switch has marked frame {}", raw(congestion.idle().frame())));
  }
  if (std::ranges::any_of(congestion.whole(), is_ce)) {
    return true;
  }
  // With no thresholds claimed, a full queue is above any that could work.
  if (!bench.claims().ecn) {
    congestion.need_overflow();
    return false;
  }
  // A queue that overflows may still be shorter than its threshold.
  const std::uint64_t depth = bytes_of(congestion.held());
  if (depth <= need_ecn(bench).surely_above() + 2ULL * bench.profile().pmtu) {
    throw Stop(Verdict::inconclusive,
               "Nothing was marked, but the queue was not seen to pass switch.ecn.max_bytes: " +
                   (congestion.is_braked() ? fmt::format("it held {} bytes", depth)
                                           : "that takes a hook that blocks it"));
  }
  return false;
}

void expect_marks(SwitchBench& bench, RequirementId requirement, const Congestion& congestion,
                  std::string_view kind) {
  const bool marked = has_marked(bench, congestion);
  bench.check(
      requirement, marked,
      {fmt::format("CE marks on {} in a full queue", kind),
       "some, if marking goes by the depth of the moment and not a slow average",
       fmt::format("none on {} frames", congestion.whole().size()), congestion.whole().back()->frame()});
}

void marks_in(SwitchBench& bench, Form form, Ecn ecn) {
  const Congestion congestion(bench, {write_with(bench, ecn, form)});
  const std::string kind = fmt::format("ECT({}) packets over {}", ecn == Ecn::ect0 ? 0 : 1, name(form));
  expect_marks(bench, "MRC-9.3.1-3", congestion, kind);
  for (const ForwardedFrame* forwarded : congestion.whole()) {
    if (is_ce(forwarded)) {
      Changes changes = except(congestion.changes(*forwarded), {Field::ecn});
      // A mark on the inner header too does no harm, since the iCRC does not cover it.
      if (const auto& parsed = forwarded->out().parsed;
          parsed && *parsed && (*parsed)->icrc() == IcrcStatus::valid) {
        changes.erase(Field::inner_header);
      }
      bench.check_unchanged("MRC-9.3.1-3", changes, *forwarded,
                            fmt::format("a marked packet over {}", name(form)));
    }
  }
}

/// Marks that outlast the congestion tell a sender nothing.
void expect_marks_to_end(SwitchBench& bench) {
  bench.pause(bench.profile().timing.reply / 4);
  if (const ForwardedFrame* marked = wait_for_marks_to_end(bench, write_with(bench, Ecn::ect0))) {
    bench.check("MRC-9.3.1-10", false,
                {"ECN of a packet through the idle switch, hundreds of packets after congestion", "ECT(0)",
                 "CE", marked->frame()});
  }
}

/// 9.3.1 requires marking of every switch, whatever its profile claims.
void marks(SwitchBench& bench) {
  for (const Form form : plain_forms(bench)) {
    marks_in(bench, form, Ecn::ect0);
    expect_marks_to_end(bench);
  }
  marks_in(bench, Form::ipv6, Ecn::ect1);
}

void marks_srv6(SwitchBench& bench) {
  need_ecn(bench);
  const std::vector<Form> forms = bench.forms();
  SwitchBench::need(forms.back() > Form::ipv4, "SRv6");
  for (const Form form : std::span(forms).subspan(plain_forms(bench).size())) {
    marks_in(bench, form, Ecn::ect0);
  }
}

void each_class(SwitchBench& bench) {
  need_ecn(bench);
  for (const Dscp dscp : data_dscps(bench)) {
    expect_marks(bench, "MRC-7.5.5.1-4", Congestion(bench, {bench.write(dscp)}),
                 fmt::format("DSCP {}", raw(dscp)));
  }
}

/// A packet that is not ECN-capable or is marked already must stay so, in a queue that marks the others.
void expect_kept(SwitchBench& bench, Ecn ecn, std::string_view kind) {
  need_ecn(bench);
  for (const Form form : bench.forms()) {
    const Congestion congestion(bench, {write_with(bench, ecn, form)});
    for (const ForwardedFrame* forwarded : congestion.whole()) {
      bench.check_unchanged("MRC-9.3.1-3", only(forwarded->changes(), Field::ecn), *forwarded,
                            fmt::format("{} over {}", kind, name(form)));
    }
    // Marks that the tester has set say nothing of the queue.
    if (!has_marked(bench, Congestion(bench, {write_with(bench, Ecn::ect0, form)}))) {
      bench.undecided("MRC-9.3.1-3", "The switch does not mark at all", "switch.ecn-marks");
    } else if (congestion.whole().size() < Congestion::several) {
      bench.undecided("MRC-9.3.1-3",
                      fmt::format("Only {} frames came through whole", congestion.whole().size()));
    }
  }
}

void last_hop(SwitchBench& bench) {
  need_ecn(bench);
  const Output output = need_last_hop(bench);
  const Congestion congestion(
      bench, {.filler = bench.write(bench.codepoints().trimmable, Form::ipv6, output), .output = output});
  const bool marked = has_marked(bench, congestion);
  bench.check_reading("MRC-9.3.1-3", marked ? Reading::last_hop_marked : Reading::last_hop_unmarked,
                      "Marking on the last hop", congestion.whole().back()->frame());
  if (!marked) {
    bench.warn("MRC-9.3.1-3", {"Marking on the last hop", "marks, since 7.5.5.1 makes no exception",
                               "none (open point A16)", congestion.whole().back()->frame()});
  }
}

void lower_threshold(SwitchBench& bench) {
  const std::uint64_t limit = need_ecn(bench).surely_below();
  need_brake(bench);
  // Room is left for the small frames that follow the release.
  const std::uint64_t bytes = limit - std::min<std::uint64_t>(limit, 512);
  const Congestion congestion(bench, {.filler = write_with(bench, Ecn::ect0), .bytes = bytes});
  for (const ForwardedFrame* forwarded : congestion.whole()) {
    bench.check("MRC-9.3.1-10", !is_ce(forwarded),
                {fmt::format("ECN of a packet in a queue of less than {} bytes", limit), "ECT(0)", "CE",
                 forwarded->frame()});
  }
  const std::uint64_t depth = bytes_of(congestion.held());
  if (depth == 0 || 2 * depth < bytes) {
    bench.undecided("MRC-9.3.1-10",
                    fmt::format("The queue held {} bytes, which is not near switch.ecn.min_bytes", depth));
  }
}

/// The frames of `queue` that had more than `bytes` before them in it.
ForwardedFrames deeper_than(const ForwardedFrames& queue, std::uint64_t bytes) {
  auto first = queue.begin();
  for (std::uint64_t ahead = 0; first != queue.end() && ahead <= bytes; ++first) {
    ahead += (*first)->out().bytes.size();
  }
  return {first, queue.end()};
}

void upper_threshold(SwitchBench& bench) {
  const std::uint64_t limit = need_ecn(bench).surely_above();
  need_brake(bench);
  // A switch may look at the queue as a frame joins it or, as UET has it, as the frame leaves.
  ForwardedFrames joining;
  ForwardedFrames leaving;
  // So many frames show a switch that misses one mark in 16, but for once in 2,000 runs.
  constexpr std::size_t wanted = 128;
  constexpr std::ptrdiff_t in_the_port = 4;
  while (joining.size() < wanted) {
    ForwardedFrames held = Congestion(bench, {write_with(bench, Ecn::ect0)}).held();
    const std::uint64_t depth = bytes_of(held);
    // The first few may have waited in the port, beyond the queue that marks.
    held.erase(held.begin(), held.begin() + std::min<std::ptrdiff_t>(std::ssize(held), in_the_port));
    const ForwardedFrames deep = deeper_than(held, limit);
    if (deep.size() < Congestion::several) {
      throw Stop(Verdict::inconclusive,
                 fmt::format("The queue held {} bytes. It must hold {} frames beyond {} bytes", depth,
                             Congestion::several + in_the_port, limit));
    }
    std::ranges::copy(deep, std::back_inserter(joining));
    std::ranges::copy(deeper_than({held.rbegin(), held.rend()}, limit), std::back_inserter(leaving));
  }
  const auto on_joining = std::ranges::count_if(joining, is_ce);
  const auto on_leaving = std::ranges::count_if(leaving, is_ce);
  const std::string counts =
      fmt::format("{} of the {} that joined such a queue, and {} of the {} that left one", on_joining,
                  joining.size(), on_leaving, leaving.size());
  bench.note(fmt::format("With more than {} bytes queued, CE was on {}.", limit, counts));
  const ForwardedFrames& nearer = on_joining > on_leaving ? joining : leaving;
  const auto unmarked = std::ranges::find_if_not(nearer, is_ce);
  bench.check("MRC-9.3.1-10", unmarked == nearer.end(),
              {fmt::format("CE marks with more than {} bytes queued", limit),
               "on all that join the queue, or on all that leave it", "on " + counts,
               unmarked == nearer.end() ? std::nullopt : std::optional((*unmarked)->frame())});
}

}  // namespace

std::vector<Case> switch_ecn() {
  return {
      {"switch.ecn-marks",
       "A full queue marks ECT(0) and ECT(1), and changes nothing else.",
       {"MRC-9.3.1-3"},
       marks},
      {"switch.ecn-srv6",
       "A full queue marks the outermost header of SRv6 packets.",
       {"MRC-9.3.1-3"},
       marks_srv6},
      {"switch.ecn-each-class", "ECN is on for each data DSCP.", {"MRC-7.5.5.1-4"}, each_class},
      {"switch.ecn-not-ect",
       "A packet that is not ECN-capable is never marked.",
       {"MRC-9.3.1-3"},
       [](SwitchBench& bench) { expect_kept(bench, Ecn::not_ect, "a Not-ECT packet"); }},
      {"switch.ecn-keeps-ce",
       "The mark of an earlier switch stays.",
       {"MRC-9.3.1-3"},
       [](SwitchBench& bench) { expect_kept(bench, Ecn::ce, "a packet that came with CE"); }},
      {"switch.ecn-last-hop",
       "A port that faces a host marks, or has ECN off (open point A16).",
       {"MRC-9.3.1-3"},
       last_hop},
      {"switch.ecn-lower-threshold",
       "Nothing is marked below the lower threshold.",
       {"MRC-9.3.1-10"},
       lower_threshold},
      {"switch.ecn-upper-threshold",
       "Everything is marked above the upper threshold.",
       {"MRC-9.3.1-10"},
       upper_threshold,
       "The share that is marked between the thresholds."},
  };
}

}  // namespace mrc::cases
