#include "harness/tools/run/trials.hpp"

#include <fmt/format.h>

#include <deque>
#include <ranges>

namespace mrc::runner {
namespace {

using tester::Stop;

/// A case that is undecided, through jitter or a lost frame, gets this many tries.
constexpr int tries_to_decide = 3;
/// A circumstantial failure counts when it has happened so often, and the case gets so many tries to show
/// that.
constexpr int recurrences = 3;
constexpr int tries_to_recur = 10;

bool has_violation(const CaseResult& result, Evidence evidence) {
  return std::ranges::any_of(result.findings(), [&](const Finding* finding) {
    return is_violation(finding->verdict) && finding->claim.evidence == evidence;
  });
}

bool is_undecided(const CaseResult& result) {
  return (result.verdict() == Verdict::inconclusive || result.verdict() == Verdict::error) &&
         !has_violation(result, Evidence::circumstantial) && !has_violation(result, Evidence::conclusive);
}

/// Whether the very same check failed in `other`.
bool recurs(const Finding& finding, const CaseResult& other) {
  return std::ranges::any_of(other.findings(), [&](const Finding* again) {
    return again->requirement == finding.requirement && is_violation(again->verdict) &&
           again->claim.what == finding.claim.what;
  });
}

CaseResult try_once(const Trials& trials, const CaseResult& like) {
  CaseResult again{.spec = like.spec, .sequence = like.sequence};
  trials.attempt(again);
  if (again.verdict() != Verdict::pass) {
    trials.check_link();
  }
  return again;
}

/// A later pass does not make up for a silence: a device that stalls now and then is not sound.
void try_to_decide(const Trials& trials, CaseResult& result) {
  for (int tries = 2; tries <= tries_to_decide && is_undecided(result); ++tries) {
    CaseResult again = try_once(trials, result);
    if (result.met_silence && again.verdict() < Verdict::inconclusive) {
      for (Finding* finding : result.open_findings()) {
        finding->claim.what += fmt::format(
            ". That happened in {} of {} tries, so a frame was lost or the device stalls now and then",
            tries - 1, tries);
      }
      return;
    }
    if (!result.met_silence || again.met_silence || !is_undecided(again)) {
      result = std::move(again);
    }
  }
}

/// Withdraws the circumstantial failures, unless the path is sound under the case's load.
bool is_path_cleared(const Trials& trials, CaseResult& result) {
  const std::optional<std::string> fault =
      trials.find_path_fault ? trials.find_path_fault(result.trace) : std::nullopt;
  for (Finding* finding : result.open_findings()) {
    if (fault && finding->is_circumstantial()) {
      finding->withdraw("Tested after this case, " + *fault,
                        "To decide, mend the path, or cable the device directly");
    }
  }
  return !fault;
}

using Recurrences = std::map<Finding*, int>;

/// How often each circumstantial failure of `one` has happened, in it and in the `others`.
Recurrences recurrences_of(CaseResult& one, const std::deque<CaseResult>& others) {
  Recurrences times;
  for (Finding* finding : one.open_findings()) {
    if (finding->is_circumstantial()) {
      times[finding] = 1 + static_cast<int>(std::ranges::count_if(
                               others, [&](const CaseResult& other) { return recurs(*finding, other); }));
    }
  }
  return times;
}

bool any_recurs(const Recurrences& times) {
  return std::ranges::any_of(times | std::views::values, [](int count) { return count >= recurrences; });
}

/// A lost frame looks like a defect too, but does not strike the same check again and again on a sound path.
void confirm_failures(const Trials& trials, CaseResult& result) {
  std::deque<CaseResult> others;
  Recurrences times = recurrences_of(result, others);
  if (times.empty() || !is_path_cleared(trials, result)) {
    return;
  }
  int tries = 1;
  for (; tries < tries_to_recur && std::ranges::min(times | std::views::values) < recurrences; ++tries) {
    CaseResult again = try_once(trials, result);
    if (has_violation(again, Evidence::conclusive) && !has_violation(result, Evidence::conclusive)) {
      result = std::move(again);
      confirm_failures(trials, result);
      return;
    }
    if (has_violation(again, Evidence::circumstantial)) {
      others.push_back(std::move(again));
    }
    times = recurrences_of(result, others);
    // A race decides at which check a stall shows, and the first try may have met a rare one.
    if (!any_recurs(times) && !others.empty() && !has_violation(result, Evidence::conclusive)) {
      std::swap(result, others.back());
      if (!any_recurs(recurrences_of(result, others))) {
        std::swap(result, others.back());
      }
      times = recurrences_of(result, others);
    }
  }
  // A failure that comes and goes needs a path that is still sound.
  if (tries > recurrences && any_recurs(times) && !is_path_cleared(trials, result)) {
    return;
  }
  for (const auto& [finding, count] : times) {
    if (count >= recurrences && (count == tries || trials.find_path_fault)) {
      finding->claim.observed += fmt::format(" (in {} of {} tries)", count, tries);
    } else {
      finding->withdraw(
          fmt::format("It happened in only {} of {} tries and a lost frame could explain it", count, tries),
          "A race in the device could too; to decide, run the case with more seeds");
    }
  }
}

/// The specification sets no time for a reply, so a device may be slower than the time scale has foreseen. It
/// does set the timer's.
void confirm_more_slowly(const Trials& trials, CaseResult& result) {
  std::vector<Finding*> doubted = result.open_findings();
  std::erase_if(doubted, [](const Finding* finding) { return !finding->is_circumstantial(); });
  if (doubted.empty()) {
    return;
  }
  CaseResult again{.spec = result.spec, .sequence = result.sequence};
  trials.attempt_slower(again);
  const std::vector<const Finding*> later = again.findings();
  const Duration unit = trials.scale.slower(benefit_of_doubt).unit();
  for (Finding* finding : doubted) {
    if (std::ranges::any_of(later, [&](const Finding* other) {
          return other->requirement == finding->requirement && is_violation(other->verdict);
        })) {
      continue;
    }
    if (finding->requirement == RequirementId("MRC-7.4.1-1")) {
      finding->claim.observed +=
          fmt::format(" (but not with timeouts that are {} times as long)", benefit_of_doubt);
    } else {
      finding->withdraw(
          fmt::format("It did not happen at a time scale of {}", to_string(unit)),
          fmt::format("The device may have a race, or only be slow; for the second, add --scale-us {:g}",
                      static_cast<double>(unit.count()) / 1e3));
    }
  }
}

/// Another case helps the reader only if it has found something, or was left out.
void point_to_causes(RunResult& run) {
  for (CaseResult& result : run.cases) {
    for (Finding* finding : result.open_findings()) {
      const auto other =
          std::ranges::find(run.cases, finding->see, [](const CaseResult& c) { return c.spec->id; });
      if (!finding->see.empty() && (other == run.cases.end() || other->checks.worst() > Verdict::pass)) {
        finding->claim.what += fmt::format("; see {}", finding->see);
      }
    }
  }
}

/// Forgets the verdicts of a case that did not reach a trustworthy end, and keeps its frames.
void abandon(CaseResult& result, const std::optional<std::string>& error) {
  result = {.spec = result.spec, .trace = std::move(result.trace)};
  if (error) {
    for (const RequirementId requirement : result.spec->covers) {
      result.checks.add_reason(requirement, Verdict::error, "The rig broke: " + *error);
    }
  }
}

}  // namespace

void record_attempt(tester::Recorder& bench, const std::function<void()>& body, CaseResult& result) {
  const Instant start = bench.now();
  std::optional<Stop> stop;
  try {
    body();
  } catch (const Stop& early) {
    stop = early;
  } catch (const Refused& refusal) {
    stop = Stop(Verdict::error, fmt::format("The device refused a set-up step: {}", refusal.what()));
  } catch (const std::logic_error& bug) {
    stop = Stop(Verdict::error, fmt::format("The tester broke, which is a bug in the suite: {}", bug.what()));
  } catch (...) {
    result.trace = bench.take_trace();
    throw;
  }
  result.trace = bench.take_trace();
  result.journal = bench.take_journal();
  bench.check_ports();
  result.elapsed = bench.now() - start;
  result.checks = bench.conclude(result.spec->covers, stop);
  result.readings = bench.observed();
  result.notes = bench.notes();
  result.met_silence = stop && stop->is_silence && !bench.has_doubt();
}

void run_case(const Trials& trials, CaseResult& result) {
  trials.attempt(result);
  // A dead link looks like a device that fails to answer, or that lacks a feature.
  if (result.verdict() != Verdict::pass) {
    trials.check_link();
  }
  if (trials.wire != Wire::perfect) {
    try_to_decide(trials, result);
    confirm_failures(trials, result);
  } else if (!trials.scale.is_slowest()) {
    confirm_more_slowly(trials, result);
  }
}

tester::DeviceFacts slowed_down(tester::DeviceFacts facts) {
  facts.profile.timing = {facts.profile.timing.scale.slower(benefit_of_doubt)};
  if (facts.parked_timeout != RetryPolicy::max_timeout) {
    facts.parked_timeout = parked_timeout_at(facts.profile.timing.scale);
    facts.skip_time *= benefit_of_doubt;
  }
  if (facts.shorter_skip_time) {
    *facts.shorter_skip_time *= benefit_of_doubt;
  }
  return facts;
}

void guard(RunResult& run, const std::function<void()>& body) {
  try {
    body();
  } catch (const tester::Interrupted&) {
    run.interrupted = true;
  } catch (const tester::RigError& error) {
    run.error = run.error.value_or(error.what());
  } catch (const Refused& refusal) {
    run.error = run.error.value_or(fmt::format("the agent refused to reset the device: {}", refusal.what()));
  }
}

void run_cases(RunResult& run, const Progress& progress, const std::function<void()>& preflight,
               const std::function<void(CaseResult&, Seed)>& each) {
  std::size_t done = 0;
  guard(run, [&] {
    preflight();
    put_in_order(run.preflight);
    for (bool is_over = false; done < run.cases.size() && !is_over; ++done) {
      CaseResult& result = run.cases[done];
      if (progress.starting) {
        progress.starting(*result.spec, done, run.cases.size());
      }
      const tester::Case* spec = result.spec;
      const tester::Sequence given = result.sequence;
      std::uint32_t runs = 0;
      std::uint32_t failures = 0;
      for (; runs < progress.repeats && !is_over; ++runs) {
        CaseResult later{.spec = spec, .sequence = given};
        // The first goes where an interrupt can find its frames.
        CaseResult& one = runs == 0 ? result : later;
        each(one, spec->seed_in(Seed{raw(run.seed) + runs}));
        one.round = runs;
        failures += one.verdict() == Verdict::fail ? 1U : 0U;
        is_over = progress.is_last && progress.is_last(run, one);
        if (later.verdict() > result.verdict()) {
          result = std::move(later);
        }
      }
      result.runs = runs;
      result.failures = failures;
      result.put_in_order();
      if (progress.finished) {
        progress.finished(run, result);
      }
      if (!progress.keeps_all_frames && result.findings().empty()) {
        result.trace.clear();
        result.journal = {};
      }
    }
  });
  for (; done < run.cases.size(); ++done) {
    abandon(run.cases[done], run.error);
  }
  point_to_causes(run);
}

}  // namespace mrc::runner
