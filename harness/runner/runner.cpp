#include "harness/runner/runner.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include "conformance/cases/cases.hpp"

#include "conformance/bench/copy_checks.hpp"
#include "harness/runner/preflight.hpp"
#include "harness/runner/trials.hpp"
#include "harness/runner/watching.hpp"

namespace mrc::runner {
namespace {

using bench::Stop;

/// How many shorter sequences are tried. On a real wire each can take seconds.
constexpr int virtual_shrinks = 600;
constexpr int live_shrinks = 40;

/// The tester stands for the whole network, so its record is what the device itself would capture, unless its
/// port has lost frames.
void apply_rules(CaseResult& result, const bench::Bench& bench) {
  const bench::Addressing& hosts = bench.addressing();
  rules::Watch watch({.codepoints = bench.profile().codepoints,
                      .readings = bench.profile().readings,
                      .at = hosts.device,
                      .complete = bench.is_complete(),
                      .device = hosts.device,
                      .active = true});
  auto reuse = bench.reuses().begin();
  watch_trace(watch, result.trace, [&](const bench::Record& record) {
    for (; reuse != bench.reuses().end() && reuse->frame <= record.number; ++reuse) {
      watch.end_connection(hosts.device, hosts.tester, reuse->qpn);
    }
  });
  for (const rules::Conclusion& conclusion : watch.finish()) {
    enter(conclusion, result.rules);
  }
}

void run_once(const bench::Case& spec, bench::Bench& bench) {
  const FrameNumber start = bench.latest();
  try {
    std::get<bench::EndpointRun>(spec.run)(bench);
  } catch (const Stop& stop) {
    if (stop.verdict != Verdict::error) {
      check_originals(bench, start);
    }
    throw;
  }
  check_originals(bench, start);
}

void run_in_each_encapsulation(const bench::Case& spec, bench::Bench& bench) {
  const bench::Knowledge& knowledge = bench.knowledge();
  run_once(spec, bench);
  if (spec.runs == bench::Runs::once) {
    return;
  }
  for (const bench::Encapsulation form : std::span(knowledge.encapsulations).subspan(1)) {
    if (!knowledge.blocked.contains(form)) {
      bench.restart(form);
      run_once(spec, bench);
    }
  }
  if (!knowledge.blocked.empty()) {
    throw Stop(Verdict::inconclusive,
               fmt::format("Not even a small write works over {}", name(*knowledge.blocked.begin())),
               "responder.encapsulated");
  }
}

bench::Sequence steps_of(const CaseResult& result, Seed seed) {
  const bool drawn = result.spec->runs == bench::Runs::on_sequence && result.sequence.empty();
  return drawn ? bench::random_sequence(derive(seed, "sequence")) : result.sequence;
}

/// What preflight has found out, for each case.
struct Lab {
  Stage& stage;
  const bench::Knowledge& knowledge;
  const Doubts& doubts;
};

void attempt(const Lab& lab, Seed seed, CaseResult& result) {
  result = {.spec = result.spec, .sequence = result.sequence};
  bench::Bench bench(lab.stage.prepare(seed), lab.knowledge, seed, steps_of(result, seed));
  record_attempt(
      bench, [&] { run_in_each_encapsulation(*result.spec, bench); }, result);
  apply_rules(result, bench);
  apply_doubts(lab.doubts, result);
}

/// A shorter sequence takes the place of the seed's only if it changes no verdict.
void shrink_failure(const Lab& lab, Seed seed, CaseResult& result) {
  const bool is_perfect = lab.stage.wire() == Wire::perfect;
  const auto verdicts = [](const CaseResult& of) {
    std::map<RequirementId, Verdict> all;
    for (const Finding* finding : of.findings()) {
      all[finding->requirement] = std::max(all[finding->requirement], finding->verdict);
    }
    return all;
  };
  const auto fails_alike = [&, wanted = verdicts(result)](const bench::Sequence& sequence) {
    CaseResult shorter{.spec = result.spec, .sequence = sequence};
    // On a real wire one failure may be a lost frame's.
    for (int left = is_perfect ? 1 : 2; left > 0; --left) {
      attempt(lab, seed, shorter);
      if (verdicts(shorter) != wanted) {
        return false;
      }
    }
    check_link(lab.stage, derive(seed, "link"), lab.knowledge);
    result = std::move(shorter);
    return true;
  };
  shrink(steps_of(result, seed), fails_alike, is_perfect ? virtual_shrinks : live_shrinks);
}

}  // namespace

std::vector<const bench::Case*> select_cases(const std::optional<std::string>& pattern, Subject subject) {
  const std::string glob = pattern.value_or("*");
  const auto matches = [&](std::string_view id) {
    return fnmatch(glob.c_str(), std::string(id).c_str(), 0) == 0;
  };
  std::vector<const bench::Case*> selected;
  for (const bench::Case& spec : cases::all_cases()) {
    const bool by_requirement =
        (glob.starts_with("MRC-") || glob.starts_with("UET-")) &&
        std::ranges::any_of(spec.covers, [&](RequirementId r) { return matches(r->id); });
    if (spec.is_for_switch() == (subject == Subject::a_switch) && (matches(spec.id) || by_requirement)) {
      selected.push_back(&spec);
    }
  }
  return selected;
}

RunResult run_suite(Stage& stage, const bench::Profile& profile, const std::vector<const bench::Case*>& cases,
                    Seed seed, const Progress& progress, const RandomOptions& random) {
  RunResult run{
      .environment = stage.environment(),
      .seed = seed,
      .knowledge = {
          .profile = profile, .bare_cable = stage.wire() != Wire::unknown, .first_psn = random.first_psn}};
  for (const bench::Case* spec : cases) {
    run.cases.push_back(
        {.spec = spec,
         .sequence = spec->runs == bench::Runs::on_sequence ? random.sequence : bench::Sequence()});
  }

  Doubts doubts;
  const Lab lab{stage, run.knowledge, doubts};
  const auto each = [&](CaseResult& result, Seed own_seed) {
    run_case({.wire = stage.wire(),
              .attempt = [&](CaseResult& into) { attempt(lab, own_seed, into); },
              .check_link = [&] { check_link(stage, derive(own_seed, "link"), run.knowledge); },
              .find_path_fault =
                  [&](const bench::Trace& trace) {
                    return find_path_fault(stage, derive(own_seed, "path"), run.knowledge, trace);
                  }},
             result);
    if (result.spec->runs == bench::Runs::on_sequence && random.shrink && random.sequence.empty() &&
        is_violation(result.verdict())) {
      shrink_failure(lab, own_seed, result);
    }
  };
  run_cases(
      run, progress,
      [&] {
        doubts = preflight(stage, derive(seed, "preflight"), run.knowledge, run.checkup, run.preflight);
      },
      each);
  if (run.complete()) {
    guard(run, [&] { stage.close(); });
  }
  return run;
}

}  // namespace mrc::runner
