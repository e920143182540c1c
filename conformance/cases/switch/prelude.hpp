// What the files of switch cases share. Private to this folder.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/cases/cases.hpp"
#include "conformance/tester/congestion.hpp"
#include "reference/wire/text.hpp"

namespace mrc::cases {

using namespace tester;
using namespace wire;

/// IPv6, and IPv4 if the rig has it.
inline std::vector<Form> plain_forms(const SwitchBench& bench) {
  std::vector<Form> forms = bench.forms();
  std::erase_if(forms, [](Form form) { return form > Form::ipv4; });
  return forms;
}

inline std::set<Dscp> data_dscps(const SwitchBench& bench) {
  const Codepoints& points = bench.codepoints();
  return {points.no_trim, points.trimmable, points.trimmable_retx};
}

inline const TrimClaim& need_trimming(const SwitchBench& bench) {
  SwitchBench::need(bench.claims().trimming.has_value(), "trimming");
  return *bench.claims().trimming;
}

inline std::optional<Output> last_hop_of(const SwitchBench& bench) {
  const std::vector<OutputHost>& outputs = bench.layout().outputs;
  const auto found = std::ranges::find(outputs, true, &OutputHost::last_hop);
  return found == outputs.end() ? std::nullopt : std::optional(static_cast<Output>(found - outputs.begin()));
}

inline Output need_last_hop(const SwitchBench& bench) {
  return SwitchBench::given(last_hop_of(bench), "output with last_hop = true");
}

/// A route that is missing looks like a switch that drops, so silence alone fails nobody.
inline void need_any_arrival(const ForwardedFrames& forwarded_frames, std::string_view what) {
  if (std::ranges::none_of(forwarded_frames, &ForwardedFrame::arrived)) {
    throw Stop(
        Verdict::inconclusive,
        fmt::format("Nothing for {} comes through the switch; check its set-up against the rig", what));
  }
}

/// What a switch upstream, which keeps more than this one, would leave of a full write.
inline Packet trimmed_upstream(SwitchBench& bench, Dscp mark, Form form = Form::ipv6, Output output = {}) {
  Packet packet = bench.write(mark, form, output);
  packet.udp.stated_length = udp_length(packet);
  bench.set_payload_size(packet, std::size_t{bench.claims().trimming.value_or(TrimClaim{}).bytes} / 4 * 4);
  return packet;
}

/// Overflows the queue of a class that a pause may leave running, and hands each try to `check`.
inline void flood_class(SwitchBench& bench, RequirementId requirement, CongestionPlan plan,
                        const std::function<void(const Congestion&)>& check) {
  for (bool again = true; again; plan.from_two_inputs = true) {
    const Congestion congestion(bench, plan);
    check(congestion);
    if (congestion.filler().size() >= congestion.whole().size() + Congestion::several) {
      return;
    }
    again = congestion.is_braked() && bench.layout().inputs.size() > 1;
  }
  bench.undecided(requirement, fmt::format("The queue of DSCP {} was not seen to overflow. That takes a hook "
                                           "that blocks the whole port, or two inputs that can congest it",
                                           raw(plan.filler.ip.dscp)));
}

/// The changes to one field, and those to all but some.
inline Changes only(Changes changes, Field field) {
  std::erase_if(changes, [&](const auto& entry) { return entry.first != field; });
  return changes;
}
inline Changes except(Changes changes, std::initializer_list<Field> fields) {
  for (const Field field : fields) {
    changes.erase(field);
  }
  return changes;
}

}  // namespace mrc::cases
