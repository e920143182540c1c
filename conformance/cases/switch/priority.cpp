#include "conformance/cases/switch/priority.hpp"

#include "conformance/cases/switch/prelude.hpp"

namespace mrc::cases {
namespace {

constexpr std::ptrdiff_t enough_probes = Congestion::several / 2;

/// Whether it came out before some frames of data that had gone in before it, by the same input.
bool overtakes(const Congestion& congestion, const ForwardedFrame& probe) {
  return probe.arrived() && std::ranges::count_if(congestion.whole(), [&](const ForwardedFrame* data) {
                              return data->sent->plane == probe.sent->plane &&
                                     data->sent->number < probe.sent->number &&
                                     data->out().number > probe.out().number;
                            }) >= enough_probes;
}

/// Whether it had to wait for the link together with data. Without a pause, that is known if the queue was
/// refusing data when it came.
bool contended(const Congestion& congestion, const ForwardedFrame& probe) {
  if (congestion.is_braked()) {
    return !probe.arrived() || congestion.was_held(probe);
  }
  return std::ranges::any_of(congestion.filler(), [&](const ForwardedFrame* data) {
    const std::int64_t distance = std::int64_t{raw(data->sent->number)} - raw(probe.sent->number);
    return std::abs(distance) <= 4 && (!data->arrived() || congestion.is_trimmed(*data));
  });
}

/// Returns whether every opcode could be judged.
bool judge(SwitchBench& bench, RequirementId requirement, const Congestion& congestion,
           std::string_view which) {
  std::map<Opcode, ForwardedFrames> kinds;
  for (const ForwardedFrame* probe :
       congestion.extras().empty() ? congestion.trimmed() : congestion.extras()) {
    ForwardedFrames& kind = kinds[probe->sent->opcode];
    if (contended(congestion, *probe)) {
      kind.push_back(probe);
    }
  }
  bool judged = !kinds.empty();
  for (auto& [opcode, probes] : kinds) {
    if (std::ssize(probes) < enough_probes) {
      judged = false;
      continue;
    }
    const auto behind =
        std::ranges::partition(probes, [&](const ForwardedFrame* p) { return overtakes(congestion, *p); });
    bench.check(
        requirement, 2 * behind.size() < probes.size(),
        {fmt::format("{} packets {} that wait for a link together with data", to_string(opcode), which),
         "most leave ahead of it",
         fmt::format("{} of {} left behind it, or not at all", behind.size(), probes.size()),
         behind.empty() ? std::nullopt : std::optional(behind.front()->frame())});
  }
  return judged;
}

}  // namespace

void expect_priority(SwitchBench& bench, RequirementId requirement, CongestionPlan plan,
                     std::string_view which) {
  const Congestion first(bench, plan);
  first.need_overflow();
  if (judge(bench, requirement, first, which)) {
    return;
  }
  plan.from_two_inputs = true;
  if (first.is_braked() && bench.layout().inputs.size() > 1) {
    if (const Congestion second(bench, plan);
        second.overflowed() && judge(bench, requirement, second, which)) {
      return;
    }
  }
  bench.undecided(
      requirement,
      fmt::format(
          "No packets {} were seen to wait for the link together with data. That takes a hook that blocks "
          "the whole port, or two inputs that can congest it",
          which));
}

}  // namespace mrc::cases
