#include "harness/runner/runner.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include "conformance/cases/cases.hpp"
#include "conformance/rules/watch.hpp"
#include "harness/runner/preflight.hpp"

namespace mrc::runner {
namespace {

using bench::Stop;

/// On a real wire a case that was INCONCLUSIVE, through jitter or a lost frame, gets this many tries.
constexpr int live_tries = 3;
/// On a real wire a failure must recur this many times.
constexpr int live_repeats = 2;

/// How many shorter sequences are tried. On a real wire each can take seconds.
constexpr int virtual_shrinks = 600;
constexpr int live_shrinks = 40;

bool has_violation(const Ledger& ledger) {
  return std::ranges::any_of(ledger.findings(),
                             [](const Finding& finding) { return is_violation(finding.verdict); });
}

/// Whether the very same check of `requirement` failed in both.
bool recurs(RequirementId requirement, const Ledger& first, const Ledger& second) {
  const auto same = [&](const Finding& a, const Finding& b) {
    return a.requirement == requirement && b.requirement == requirement && is_violation(a.verdict) &&
           is_violation(b.verdict) && a.claim.what == b.claim.what;
  };
  return std::ranges::find_first_of(first.findings(), second.findings(), same) != first.findings().end();
}

/// The tester stands for the whole network, so its record is what the device itself would capture.
void apply_rules(CaseResult& result, const bench::Knowledge& knowledge, const IpAddress& device) {
  const bench::Profile& profile = knowledge.profile;
  rules::Watch watch({.codepoints = profile.codepoints,
                      .readings = profile.readings,
                      .at = device,
                      .complete = true,
                      .device = device,
                      .active = true});
  for (const bench::Record& record : result.trace) {
    if (!record.parsed) {
      continue;
    }
    rules::Sighting seen{.origin = {record.number}, .time = record.time, .interface = raw(record.plane)};
    if (*record.parsed) {
      seen.parsed = **record.parsed;
      seen.trimmed = seen.parsed.is_trimmed();
    } else {
      seen.parsed.packet = {wire::parse_envelope(record.bytes)->envelope, {.opcode = record.opcode}};
      seen.error = record.parsed->error();
    }
    watch.handle(seen);
  }
  // A cable can lose a frame. So what rests on a complete record counts as the case's own check, which must
  // recur.
  for (const rules::Conclusion& conclusion : watch.finish()) {
    enter(conclusion, conclusion.rule->needs.complete ? result.checks : result.rules);
  }
}

void run_in_each_encapsulation(const bench::Case& spec, bench::Bench& bench,
                               const bench::Knowledge& knowledge) {
  spec.run(bench);
  if (spec.runs == bench::Runs::once) {
    return;
  }
  for (const bench::Encapsulation form : std::span(knowledge.encapsulations).subspan(1)) {
    if (!knowledge.blocked.contains(form)) {
      bench.restart(form);
      spec.run(bench);
    }
  }
  if (!knowledge.blocked.empty()) {
    throw Stop(
        Verdict::inconclusive,
        fmt::format(
            "Not even a small write works over {}; see responder.encapsulated and requestor.srv6-entropy",
            name(*knowledge.blocked.begin())));
  }
}

bench::Sequence steps_of(const CaseResult& result, Seed seed) {
  const bool drawn = result.spec->runs == bench::Runs::on_sequence && result.sequence.empty();
  return drawn ? bench::random_sequence(derive(seed, "sequence")) : result.sequence;
}

/// Runs the case once. If the rig breaks or the user interrupts, `result` keeps the frames so far.
void attempt(Stage& stage, const bench::Knowledge& knowledge, Seed seed, CaseResult& result) {
  result = {.spec = result.spec, .sequence = result.sequence};
  const bench::Fixture& fixture = stage.prepare(seed);
  const Instant start = fixture.clock.now();
  bench::Bench bench(fixture, knowledge, seed, steps_of(result, seed));
  std::optional<Stop> stop;
  try {
    run_in_each_encapsulation(*result.spec, bench, knowledge);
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
  bench.check_ports();
  result.elapsed = fixture.clock.now() - start;
  result.checks = bench.conclude(result.spec->covers, stop);
  result.readings = bench.observed();
  apply_rules(result, knowledge, fixture.addressing.device);
}

void run_case(Stage& stage, const bench::Knowledge& knowledge, Seed seed, CaseResult& result) {
  const bool live = stage.environment() == Environment::live;
  int tries = 0;
  do {
    attempt(stage, knowledge, seed, result);
    // A dead link looks like a device that fails to answer, or that lacks a feature.
    if (result.checks.worst() != Verdict::pass) {
      check_link(stage, derive(seed, "link"), knowledge);
    }
  } while (live && result.verdict() == Verdict::inconclusive && ++tries < live_tries);

  // A frame lost on the cable looks like a defect too, but the same one is not lost three times.
  for (int repeat = 0; live && repeat < live_repeats && has_violation(result.checks); ++repeat) {
    CaseResult again{.spec = result.spec, .sequence = result.sequence};
    attempt(stage, knowledge, seed, again);
    check_link(stage, derive(seed, "link"), knowledge);
    for (const RequirementId requirement : result.checks.requirements()) {
      if (!recurs(requirement, result.checks, again.checks)) {
        result.checks.withdraw(requirement, "It did not happen again when the case was repeated");
      }
    }
  }
}

/// In a long case, rare loss can fail the same check three times, each time through another frame. `lossy` is
/// measured once in a run, when it is first needed.
void discount_rare_loss(Stage& stage, const bench::Knowledge& knowledge, Seed seed,
                        std::optional<bool>& lossy, CaseResult& result) {
  constexpr std::size_t short_case = 50;
  if (stage.environment() != Environment::live || result.trace.size() <= short_case ||
      !has_violation(result.checks)) {
    return;
  }
  if (!lossy) {
    lossy = is_lossy(stage, derive(seed, "loss"), knowledge);
  }
  for (const RequirementId requirement :
       *lossy ? result.checks.requirements() : std::vector<RequirementId>()) {
    result.checks.withdraw(requirement, "The link loses a frame now and then");
  }
}

/// A shorter sequence takes the place of the seed's only if it changes no verdict.
void shrink_failure(Stage& stage, const bench::Knowledge& knowledge, Seed seed, CaseResult& result) {
  const auto verdicts = [](const CaseResult& of) {
    std::map<RequirementId, Verdict> all;
    for (const Finding* finding : of.findings()) {
      all[finding->requirement] = std::max(all[finding->requirement], finding->verdict);
    }
    return all;
  };
  const auto fails_alike = [&, wanted = verdicts(result)](const bench::Sequence& sequence) {
    CaseResult shorter{.spec = result.spec, .sequence = sequence};
    attempt(stage, knowledge, seed, shorter);
    if (verdicts(shorter) != wanted) {
      return false;
    }
    check_link(stage, derive(seed, "link"), knowledge);
    result = std::move(shorter);
    return true;
  };
  shrink(steps_of(result, seed), fails_alike,
         stage.environment() == Environment::live ? live_shrinks : virtual_shrinks);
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

std::vector<const bench::Case*> select_cases(const std::optional<std::string>& pattern) {
  const std::string glob = pattern.value_or("*");
  const auto matches = [&](std::string_view id) {
    return fnmatch(glob.c_str(), std::string(id).c_str(), 0) == 0;
  };
  std::vector<const bench::Case*> selected;
  for (const bench::Case& spec : cases::all_cases()) {
    if (matches(spec.id) ||
        (glob.starts_with("MRC-") &&
         std::ranges::any_of(spec.covers, [&](RequirementId r) { return matches(r->id); }))) {
      selected.push_back(&spec);
    }
  }
  return selected;
}

RunResult run_suite(Stage& stage, const bench::Profile& profile, const std::vector<const bench::Case*>& cases,
                    Seed seed, const Progress& progress, const RandomOptions& random) {
  RunResult run{.environment = stage.environment(), .seed = seed, .knowledge = {profile}};
  for (const bench::Case* spec : cases) {
    run.cases.push_back(
        {.spec = spec,
         .sequence = spec->runs == bench::Runs::on_sequence ? random.sequence : bench::Sequence()});
  }

  std::size_t done = 0;
  std::optional<bool> lossy;
  try {
    preflight(stage, derive(seed, "preflight"), run.knowledge, run.checkup, run.preflight);
    for (; done < cases.size(); ++done) {
      if (progress.starting) {
        progress.starting(*cases[done], done, cases.size());
      }
      CaseResult& result = run.cases[done];
      const Seed own_seed = derive(seed, result.spec->id);
      run_case(stage, run.knowledge, own_seed, result);
      discount_rare_loss(stage, run.knowledge, seed, lossy, result);
      if (result.spec->runs == bench::Runs::on_sequence && random.shrink && random.sequence.empty() &&
          is_violation(result.verdict())) {
        shrink_failure(stage, run.knowledge, own_seed, result);
      }
      if (progress.finished) {
        progress.finished(result);
      }
    }
    stage.close();
  } catch (const bench::Interrupted&) {
    run.interrupted = true;
  } catch (const bench::RigError& error) {
    run.error = error.what();
  } catch (const Refused& refusal) {
    run.error = fmt::format("the agent refused to reset the device: {}", refusal.what());
  }
  for (; done < cases.size(); ++done) {
    abandon(run.cases[done], run.error);
  }
  return run;
}

}  // namespace mrc::runner
