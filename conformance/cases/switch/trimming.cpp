// When a switch trims, and what it leaves (7.5.3, 7.5.5.2; UET 4.1).
#include "conformance/cases/switch/prelude.hpp"

namespace mrc::cases {
namespace {

using TrimCheck = std::function<void(const Congestion&, const ForwardedFrame&, const std::string& what)>;

/// Overflows a queue, and hands each trimmed frame to `check`.
void for_each_trim(SwitchBench& bench, const CongestionPlan& plan, Form form, const TrimCheck& check) {
  const Congestion congestion(bench, plan);
  congestion.need_overflow();
  if (congestion.trimmed().empty()) {
    throw Stop(Verdict::inconclusive, fmt::format("No trimmed packet over {} could be examined", name(form)),
               "switch.trim-on-overflow");
  }
  for (const ForwardedFrame* forwarded : congestion.trimmed()) {
    check(congestion, *forwarded,
          fmt::format("a packet trimmed over {}{}", name(form),
                      plan.output == Output{} ? "" : " on the last hop"));
  }
}

void for_each_trim(SwitchBench& bench, Output output, const std::vector<Form>& forms,
                   const TrimCheck& check) {
  need_trimming(bench);
  for (const Form form : forms) {
    for_each_trim(bench,
                  {.filler = bench.write(bench.codepoints().trimmable, form, output), .output = output}, form,
                  check);
  }
}

/// In every form, and in the plain ones on the last hop too, where a switch takes another path to its mark.
void for_each_trim(SwitchBench& bench, const TrimCheck& check) {
  for_each_trim(bench, {}, bench.forms(), check);
  if (const std::optional<Output> output = last_hop_of(bench)) {
    for_each_trim(bench, *output, plain_forms(bench), check);
  }
}

void on_overflow(SwitchBench& bench) {
  const auto expect_trims = [&](Dscp dscp, Form form) {
    const Congestion congestion(bench, {bench.write(dscp, form)});
    congestion.need_overflow();
    // Some may be lost as well, since the queue for trimmed packets has an end too.
    bench.check(
        "UET-4.1-1", !congestion.trimmed().empty() || !congestion.stubs().empty(),
        {fmt::format("Packets with DSCP {} over {} that meet a full queue", raw(dscp), name(form)), "trimmed",
         fmt::format("{} lost and none trimmed", congestion.lost()), congestion.filler().back()->frame()});
  };
  const bool retransmissions = need_trimming(bench).retransmissions;
  for (const Form form : bench.forms()) {
    expect_trims(bench.codepoints().trimmable, form);
  }
  if (retransmissions) {
    expect_trims(bench.codepoints().trimmable_retx, Form::ipv6);
  }
}

void not_when_idle(SwitchBench& bench) {
  need_trimming(bench);
  for (const Form form : bench.forms()) {
    const std::size_t earlier_strays = bench.strays().size();
    const ForwardedFrames forwarded_frames =
        bench.pass(std::vector(2 * Congestion::several, bench.write(bench.codepoints().trimmable, form)));
    const std::string what = fmt::format("A trimmable packet over {} in an idle switch", name(form));
    for (const Record* stray : std::span(bench.strays()).subspan(earlier_strays)) {
      // The tester's host may send frames of its own from the same address.
      const Dscp dscp = dscp_of(*stray);
      if ((dscp == bench.codepoints().trimmable || bench.codepoints().is_trimmed(dscp)) &&
          stray->bytes.size() < bench.profile().pmtu) {
        bench.fail("UET-4.1-1", {what, "whole", "cut inside its headers", stray->number});
      }
    }
    need_any_arrival(forwarded_frames, name(form));
    for (const ForwardedFrame* forwarded : forwarded_frames) {
      if (forwarded->arrived()) {
        bench.check("UET-4.1-1",
                    !forwarded->is_cut() && !bench.codepoints().is_trimmed(forwarded->outermost().dscp),
                    {what, "whole", "trimmed", forwarded->frame()});
      }
    }
  }
}

void only_trimmable(SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  const bool retransmissions = need_trimming(bench).retransmissions;
  for (const Form form : plain_forms(bench)) {
    for (const Dscp dscp : data_dscps(bench)) {
      if (dscp == points.trimmable ||
          (dscp == points.trimmable_retx && dscp != points.no_trim && retransmissions)) {
        continue;
      }
      const Congestion congestion(bench, {bench.write(dscp, form)});
      congestion.need_overflow();
      const std::size_t count = congestion.trimmed().size() + congestion.stubs().size();
      bench.check("UET-4.1-1", count == 0,
                  {fmt::format("Packets with DSCP {} over {} that meet a full queue", raw(dscp), name(form)),
                   "dropped", fmt::format("{} trimmed", count),
                   (congestion.trimmed().empty() ? congestion.filler().back() : congestion.trimmed().front())
                       ->frame()});
    }
  }
}

TrimCheck expect_mark(SwitchBench& bench, Dscp mark) {
  return [&bench, mark](const Congestion& /*congestion*/, const ForwardedFrame& forwarded,
                        const std::string& what) {
    bench.check_equal("UET-4.1-2", "DSCP of " + what, mark, forwarded.outermost().dscp, forwarded.frame());
  };
}

void mark(SwitchBench& bench) {
  for_each_trim(bench, {}, bench.forms(), expect_mark(bench, bench.codepoints().trimmed));
}

void last_hop_mark(SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  need_trimming(bench);
  SwitchBench::need(points.trimmed_lasthop != points.trimmed, "dscp.trimmed_lasthop");
  for_each_trim(bench, need_last_hop(bench), bench.forms(), expect_mark(bench, points.trimmed_lasthop));
}

void size(SwitchBench& bench) {
  const TrimClaim& claim = need_trimming(bench);
  std::set<std::size_t> seen;
  // Whether an outer header that is about to go counts in the size is nowhere said.
  std::vector<Form> forms = bench.forms();
  std::erase(forms, Form::decapsulated);
  for_each_trim(
      bench, {}, forms,
      [&](const Congestion& /*congestion*/, const ForwardedFrame& forwarded, const std::string& what) {
        const std::size_t bytes = forwarded.out().bytes.size();
        seen.insert(bytes);
        bench.check(
            "UET-4.1-2",
            bytes + claim.tolerance_bytes >= claim.bytes && bytes <= claim.bytes + claim.tolerance_bytes,
            {"Size, without the FCS, of " + what,
             fmt::format("{} +/- {} bytes (the profile's)", claim.bytes, claim.tolerance_bytes),
             std::to_string(bytes), forwarded.frame()});
      });
  bench.note(fmt::format("Trimmed frames had {} bytes, without the FCS. The profile says {}.",
                         fmt::join(seen, " or "), claim.bytes));
}

void ip_length(SwitchBench& bench) {
  for_each_trim(
      bench, [&](const Congestion& congestion, const ForwardedFrame& forwarded, const std::string& what) {
        const Changes changes = congestion.changes(forwarded);
        const std::size_t end = forwarded.head().offsets.outer_end;
        const std::size_t bytes = forwarded.out().bytes.size();
        bench.check_unchanged("UET-4.1-2", only(changes, Field::ip_checksum), forwarded, what);
        if (end != bytes && changes.contains(Field::ip_length)) {
          bench.check(
              "UET-4.1-2", false,
              {"The end, by its IP length, of " + what, fmt::format("byte {}, or where it was before", bytes),
               fmt::format("byte {}", end), forwarded.frame()});
        } else if (forwarded.is_cut()) {
          bench.check_reading("UET-4.1-2", end == bytes ? Reading::length_corrected : Reading::length_stale,
                              "IP length of " + what, forwarded.frame());
        }
      });
}

void headers(SwitchBench& bench) {
  need_trimming(bench);
  constexpr std::size_t needed = Bth::size + Meth::size + Tseth::size;
  for (const Form form : bench.forms()) {
    const Congestion congestion(bench, {bench.write(bench.codepoints().trimmable, form)});
    congestion.need_overflow();
    const std::string what = fmt::format("What is left of a packet trimmed over {}", name(form));
    constexpr std::string_view expected = "all of its headers up to the TSETH";
    for (const Record* stub : congestion.stubs()) {
      bench.check("MRC-7.5.3-7", false,
                  {what, std::string(expected),
                   fmt::format("{} bytes, without its own BTH", stub->bytes.size()), stub->number});
    }
    for (const ForwardedFrame* forwarded : congestion.trimmed()) {
      const std::size_t left = forwarded->out().bytes.size() - forwarded->head().offsets.bth;
      bench.check("MRC-7.5.3-7", left >= needed,
                  {what, std::string(expected), fmt::format("{} of the {} bytes after UDP", left, needed),
                   forwarded->frame()});
      bench.check_unchanged("MRC-7.5.3-7", only(congestion.changes(*forwarded), Field::headers), *forwarded,
                            "a trimmed packet");
    }
    if (congestion.trimmed().empty() && congestion.stubs().empty()) {
      bench.undecided("MRC-7.5.3-7", fmt::format("Nothing was trimmed over {}", name(form)));
    }
  }
}

void udp_length_kept(SwitchBench& bench) {
  for_each_trim(
      bench, [&](const Congestion& /*congestion*/, const ForwardedFrame& forwarded, const std::string& what) {
        bench.check_unchanged("MRC-7.5.5.2-3", only(forwarded.changes(), Field::udp_length), forwarded, what);
      });
}

void in_transit(SwitchBench& bench) {
  need_trimming(bench);
  for (const Form form : plain_forms(bench)) {
    for (const Dscp dscp : {bench.codepoints().trimmed, bench.codepoints().trimmed_lasthop}) {
      const ForwardedFrame& forwarded = bench.pass(trimmed_upstream(bench, dscp, form));
      const std::string what = fmt::format("a packet over {} that an earlier switch has trimmed", name(form));
      // With a true length it must come through, or it is not the length that the switch minds.
      Packet control = trimmed_upstream(bench, dscp, form);
      control.udp.stated_length.reset();
      need_any_arrival({&forwarded, &bench.pass(control)}, fmt::format("DSCP {}", raw(dscp)));
      if (bench.check_exit("MRC-7.5.5.2-3", forwarded, {}, what)) {
        bench.check_unchanged("MRC-7.5.5.2-3", only(forwarded.changes(), Field::udp_length), forwarded, what);
      }
    }
  }
}

void bytes_kept(SwitchBench& bench) {
  for_each_trim(
      bench, [&](const Congestion& congestion, const ForwardedFrame& forwarded, const std::string& what) {
        // These have cases of their own.
        bench.check_unchanged(
            "UET-4.1-3",
            except(congestion.changes(forwarded), {Field::headers, Field::dscp, Field::ecn, Field::ip_length,
                                                   Field::ip_checksum, Field::udp_length, Field::size}),
            forwarded, what);
      });
}

void ecn_kept(SwitchBench& bench) {
  need_trimming(bench);
  for (const Form form : plain_forms(bench)) {
    for (const Ecn ecn : {Ecn::ect0, Ecn::ce}) {
      Packet filler = bench.write(bench.codepoints().trimmable, form);
      filler.ip.ecn = ecn;
      for_each_trim(
          bench, {filler}, form,
          [&](const Congestion& congestion, const ForwardedFrame& forwarded, const std::string& what) {
            bench.check_unchanged("UET-4.1-3", only(congestion.changes(forwarded), Field::ecn), forwarded,
                                  what);
          });
    }
  }
}

void only_once(SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  need_trimming(bench);
  const auto expect_uncut = [&](const ForwardedFrames& forwarded_frames, std::string_view when) {
    for (const ForwardedFrame* forwarded : forwarded_frames) {
      if (forwarded->arrived()) {
        bench.check_unchanged("UET-4.1-3", only(forwarded->changes(), Field::size), *forwarded,
                              fmt::format("a packet that was trimmed already, {}", when));
      }
    }
  };
  for (const Output output : std::set{Output{}, last_hop_of(bench).value_or(Output{})}) {
    const Packet trimmed = trimmed_upstream(bench, points.trimmed, Form::ipv6, output);
    expect_uncut({&bench.pass(trimmed)}, "in an idle switch");
    const Congestion behind_data(bench, {bench.write(points.trimmable, Form::ipv6, output),
                                         std::vector(Congestion::several, trimmed), output});
    expect_uncut(behind_data.extras(), "when the data queue is full");

    flood_class(bench, "UET-4.1-3", {.filler = trimmed, .output = output}, [&](const Congestion& congestion) {
      expect_uncut(congestion.filler(), "in a flood of its own class");
    });
    behind_data.need_overflow();
  }
}

void across_decapsulation(SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  need_trimming(bench);
  SwitchBench::need(bench.forms().back() == Form::decapsulated, "decapsulation");
  // A switch upstream has cut the frame and marked its outer header. The inner one knows of neither.
  Packet packet = bench.write(points.trimmable, Form::decapsulated);
  need_any_arrival({&bench.pass(packet)}, "the rig's srv6.decap");
  const ForwardedFrame& forwarded = bench.inject(packet, {}, points.trimmed);
  bench.await(std::array{&forwarded});
  const std::string what = "a packet that was trimmed before decapsulation";
  if (!bench.check_exit("UET-4.1-2", forwarded, {}, what)) {
    return;
  }
  const Dscp dscp = forwarded.outermost().dscp;
  if (bench.check("UET-4.1-2", points.is_trimmed(dscp) || dscp == points.trimmable,
                  {"DSCP of " + what, fmt::format("{} or {}", raw(points.trimmed), raw(points.trimmable)),
                   std::to_string(raw(dscp)), forwarded.frame()})) {
    bench.check_reading("UET-4.1-2", points.is_trimmed(dscp) ? Reading::mark_carried : Reading::mark_lost,
                        "The trim mark across decapsulation", forwarded.frame());
  }
}

}  // namespace

std::vector<Case> switch_trimming() {
  return {
      {"switch.trim-on-overflow",
       "A full queue trims each trimmable DSCP, under every encapsulation.",
       {"UET-4.1-1"},
       on_overflow},
      {"switch.trim-not-when-idle",
       "Nothing is trimmed without congestion.",
       {"UET-4.1-1"},
       not_when_idle,
       "How full a queue must be."},
      {"switch.trim-only-trimmable",
       "A full queue drops the DSCPs that are not trimmable.",
       {"UET-4.1-1"},
       only_trimmable,
       "DSCPs that the profile does not name."},
      {"switch.trim-mark",
       "A trimmed packet gets DSCP_TRIMMED in its outermost header.",
       {"UET-4.1-2"},
       mark},
      {"switch.trim-last-hop",
       "On a port that faces a host it gets the last-hop code point.",
       {"UET-4.1-2"},
       last_hop_mark},
      {"switch.trim-size", "A trimmed frame has the size that the profile gives.", {"UET-4.1-2"}, size},
      {"switch.trim-ip-length",
       "Its IP length is corrected or stale (open point A13), and its IPv4 checksum right.",
       {"UET-4.1-2"},
       ip_length},
      {"switch.trim-headers",
       "It keeps every header up to the TSETH, under every encapsulation.",
       {"MRC-7.5.3-7"},
       headers},
      {"switch.trim-udp-length",
       "It keeps its UDP length, under every encapsulation.",
       {"MRC-7.5.5.2-3"},
       udp_length_kept},
      {"switch.trim-in-transit",
       "A packet that an earlier switch has trimmed comes through with its UDP length.",
       {"MRC-7.5.5.2-3"},
       in_transit},
      {"switch.trim-bytes-kept", "The rest of what is kept is unchanged.", {"UET-4.1-3"}, bytes_kept},
      {"switch.trim-ecn", "Trimming neither sets nor clears an ECN mark.", {"UET-4.1-3"}, ecn_kept},
      {"switch.trim-once", "A trimmed packet is not trimmed again.", {"UET-4.1-3"}, only_once},
      {"switch.trim-decapsulation",
       "A trimmed packet survives decapsulation, with its mark or without (open point A14).",
       {"UET-4.1-2"},
       across_decapsulation},
  };
}

}  // namespace mrc::cases
