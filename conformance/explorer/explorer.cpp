#include "conformance/explorer/explorer.hpp"

#include <fmt/format.h>

#include "conformance/explorer/walk.hpp"

namespace mrc::explorer {
namespace {

/// A device that has cost so many QPs has shown enough, and each may have cost seconds.
constexpr std::size_t most_qps_lost = 12;

class Explorer {
 public:
  Explorer(tester::Bench& bench, const Theme& theme, const std::optional<NsccConfig>& steady, Seed seed)
      : bench_(bench),
        theme_(theme),
        role_(theme.role.value_or(Role::responder)),
        walk_(bench, role_, steady),
        steering_(theme, [&](Choice choice) { return is_possible(bench, choice); }, seed) {}

  void run() {
    const tester::Effort& effort = bench_.facts().effort;
    if (effort.wraps && theme_.wraps) {
      take_counters_round();
    }
    for (const Choice habit : {Choice("habit=none"), Choice("habit=bits"), Choice("habit=mpr")}) {
      if (theme_.role == Role::requestor && is_among(Action::bad, theme_.scenes)) {
        take(with(with({Action::open}, "start=calm"), habit));
        take({Action::close});
      }
    }
    for (const auto& [scene, role] : steering_.scenes()) {
      role_ = role;
      take(scene.action == Action::control ? with(with({Action::open}, "evs=own"), "start=calm")
                                           : Step{Action::open});
      take(scene);
      take({Action::close});
    }
    if (is_among(Action::operation, theme_.scenes)) {
      take({Action::operation});
      take(with({Action::operation}, "op=port_status"));
    }

    const Instant start = bench_.now();
    const std::size_t lost = walk_.qps_lost();
    const std::size_t steps =
        bench_.sequence().size() + static_cast<std::size_t>(effort.share * static_cast<double>(theme_.steps));
    while (bench_.sequence().size() < steps && walk_.qps_lost() - lost < most_qps_lost &&
           bench_.trace().size() < tester::Recorder::max_frames / 2 &&
           (!effort.time || bench_.now() - start < *effort.time)) {
      take_next(steps - bench_.sequence().size());
    }
    walk_.finish();
    bench_.note(fmt::format("{} steps on {} QPs reached {}.", bench_.sequence().size(), walk_.qps_made(),
                            steering_.coverage()));
  }

 private:
  State state() const { return walk_.has_selection() ? walk_.state(role_) : State::in_order; }
  Step draw(Action action) { return steering_.draw(action, role_, state()); }

  void take(const Step& step) {
    steering_.count(step, role_, state());
    bench_.sequence().push_back(step);
    first_frames_.push_back(bench_.next_frame());
    const std::size_t lost = walk_.qps_lost();
    walk_.take(step);
    for (const Choice choice : walk_.take_refused()) {
      steering_.forbid(choice);
    }
    if (const std::optional<FrameNumber> blamed = bench_.monitor().take_blamed();
        blamed && walk_.qps_lost() > lost) {
      const auto after = std::ranges::upper_bound(first_frames_, *blamed);
      steering_.avoid(after != first_frames_.begin()
                          ? bench_.sequence()[static_cast<std::size_t>(after - first_frames_.begin()) - 1]
                          : step);
    }
  }

  void take_counters_round() {
    take({Action::open});
    take({Action::volume});
    Step large{Action::open};
    large.choices[DimensionId("pmtu").index] =
        static_cast<std::uint8_t>(std::countr_zero(bench_.profile().pmtu / 256));
    take(with(large, "cc=steady"));
    take(with({Action::volume}, "counter=bytes"));
    std::ranges::fill(first_frames_, FrameNumber{});
  }

  /// A message and a few fates, each with the same choices every time.
  void take_refrain() {
    Random& random = steering_.random();
    Sequence refrain{with(draw(steering_.draw_action(role_, state(), "wi")), "length=given")};
    refrain.front().amount = random.chance(0.7) ? 8 : 300;
    if (random.chance(0.5)) {
      refrain.insert(refrain.begin(), {Action::write, 8});
      refrain.push_back({Action::overtake, 1});
    }
    for (std::uint32_t left = 1 + random.below(2); left > 0; --left) {
      refrain.push_back(draw(steering_.draw_action(role_, state(), "scltdpb")));
    }
    const Step delivery = draw(Action::deliver);
    const std::size_t made = walk_.qps_made();
    for (std::uint32_t left = theme_.refrain * (random.chance(0.1) ? 7 : 1);
         left > 0 && walk_.has_selection() && walk_.qps_made() == made; --left) {
      for (const Step& step : refrain) {
        take(step);
      }
      while (walk_.has_selection() && walk_.backlog(role_) > 0 && bench_.sequence().size() < most_steps) {
        take(delivery);
      }
    }
  }

  void take_next(std::size_t steps_left) {
    constexpr std::size_t long_backlog = 150;
    Random& random = steering_.random();
    const std::size_t open = walk_.open_qps();
    if (open < std::min(theme_.qps, walk_.most_qps())) {
      take(draw(Action::open));
    } else if (!walk_.has_selection() || (open > 1 && random.chance(0.25))) {
      take({Action::select, random.below(static_cast<std::uint32_t>(open))});
    } else if (walk_.age() > theme_.lifetime / 2 && random.below(theme_.lifetime / 2) == 0) {
      take(draw(Action::close));
    } else if (theme_.refrain > 0 && steps_left > std::size_t{8} * theme_.refrain &&
               random.below(theme_.refrain * 2) == 0) {
      take_refrain();
    } else {
      if (!theme_.role && random.chance(0.2)) {
        role_ = role_ == Role::responder ? Role::requestor : Role::responder;
      }
      const std::size_t backlog = walk_.backlog(role_);
      const std::string_view letters =
          backlog == 0 ? "widpbfemnz" : (backlog > long_backlog ? "scltoa" : all_actions);
      const Action action = steering_.draw_action(role_, state(), letters);
      // Filling a window can take thousands of frames, and must leave some for the other steps.
      if (action != Action::fill || bench_.trace().size() < 3 * bench_.sequence().size() + 4000) {
        take(draw(action));
      }
    }
  }

  tester::Bench& bench_;
  const Theme& theme_;
  Role role_;
  Walk walk_;
  Steering steering_;
  std::vector<FrameNumber> first_frames_;  ///< Of each step.
};

}  // namespace

void follow(tester::Bench& bench, Role role, const Sequence& steps, const std::optional<NsccConfig>& steady) {
  Walk walk(bench, role, steady);
  for (const Step& step : steps) {
    if (step.action != Action::select) {
      bench.remark("step " + to_text({step}));
    }
    walk.take(step);
  }
  walk.finish();
}

void explore(tester::Bench& bench, const Theme& theme, const std::optional<NsccConfig>& steady) {
  // The steps have a generator of their own, so that taking them again gives the same frames.
  const Seed seed{bench.random().next() + bench.facts().effort.round};
  if (bench.sequence().empty()) {
    Explorer(bench, theme, steady, seed).run();
  } else {
    follow(bench, theme.role.value_or(Role::responder), bench.sequence(), steady);
  }
}

}  // namespace mrc::explorer
