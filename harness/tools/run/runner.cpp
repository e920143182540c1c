#include "harness/tools/run/runner.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include "conformance/cases/cases.hpp"

#include "conformance/tester/copy_checks.hpp"
#include "conformance/tester/monitor_trace.hpp"
#include "harness/tools/run/preflight.hpp"
#include "harness/tools/run/trials.hpp"

namespace mrc::runner {
namespace {

using tester::Stop;

/// How many shorter sequences are tried. On a real wire each can take seconds.
constexpr int virtual_shrinks = 600;
constexpr int live_shrinks = 40;

/// The tester stands for the whole network, so its record is what the device itself would capture, unless its
/// port has lost frames.
void apply_rules(CaseResult& result, const tester::Bench& bench) {
  const tester::Addressing& hosts = bench.addressing();
  monitor::Monitor monitor({.codepoints = bench.profile().codepoints,
                            .readings = bench.profile().readings,
                            .at = hosts.device,
                            .complete = bench.is_complete(),
                            .device = hosts.device,
                            .active = true});
  auto reuse = bench.reuses().begin();
  monitor_trace(monitor, result.trace, [&](const tester::Record& record) {
    for (; reuse != bench.reuses().end() && reuse->frame <= record.number; ++reuse) {
      monitor.end_connection(hosts.device, hosts.tester, reuse->qpn);
    }
  });
  for (const monitor::RuleResult& rule_result : monitor.finish()) {
    enter(rule_result, result.rules);
  }
}

void run_once(const tester::Case& spec, tester::Bench& bench) {
  const FrameNumber start = bench.latest();
  try {
    std::get<tester::EndpointRun>(spec.run)(bench);
  } catch (const Stop& stop) {
    if (stop.verdict != Verdict::error) {
      check_originals(bench, start);
    }
    throw;
  }
  check_originals(bench, start);
}

void run_in_each_encapsulation(const tester::Case& spec, tester::Bench& bench) {
  const tester::DeviceFacts& facts = bench.facts();
  run_once(spec, bench);
  if (spec.runs == tester::Runs::once) {
    return;
  }
  for (const tester::Encapsulation form : std::span(facts.encapsulations).subspan(1)) {
    if (!facts.blocked.contains(form)) {
      bench.restart(form);
      run_once(spec, bench);
    }
  }
  if (!facts.blocked.empty()) {
    throw Stop(Verdict::inconclusive,
               fmt::format("Not even a small write works over {}", name(*facts.blocked.begin())),
               "responder.encapsulated");
  }
}

tester::Sequence steps_of(const CaseResult& result, Seed seed) {
  const bool drawn = result.spec->runs == tester::Runs::on_sequence && result.sequence.empty();
  return drawn ? tester::random_sequence(derive(seed, "sequence")) : result.sequence;
}

/// What preflight has found out, for each case.
struct Lab {
  Testbed& testbed;
  const tester::DeviceFacts& facts;
  const Doubts& doubts;
};

void attempt(const Lab& lab, Seed seed, CaseResult& result) {
  result = {.spec = result.spec, .sequence = result.sequence};
  tester::Bench bench(lab.testbed.prepare(seed), lab.facts, seed, steps_of(result, seed));
  record_attempt(
      bench, [&] { run_in_each_encapsulation(*result.spec, bench); }, result);
  apply_rules(result, bench);
  apply_doubts(lab.doubts, result);
}

/// A shorter sequence takes the place of the seed's only if it changes no verdict.
void shrink_failure(const Lab& lab, Seed seed, CaseResult& result) {
  const bool is_perfect = lab.testbed.wire() == Wire::perfect;
  const auto verdicts = [](const CaseResult& of) {
    std::map<RequirementId, Verdict> all;
    for (const Finding* finding : of.findings()) {
      all[finding->requirement] = std::max(all[finding->requirement], finding->verdict);
    }
    return all;
  };
  const auto fails_alike = [&, wanted = verdicts(result)](const tester::Sequence& sequence) {
    CaseResult shorter{.spec = result.spec, .sequence = sequence};
    // On a real wire one failure may be a lost frame's.
    for (int left = is_perfect ? 1 : 2; left > 0; --left) {
      attempt(lab, seed, shorter);
      if (verdicts(shorter) != wanted) {
        return false;
      }
    }
    check_link(lab.testbed, derive(seed, "link"), lab.facts);
    result = std::move(shorter);
    return true;
  };
  shrink(steps_of(result, seed), fails_alike, is_perfect ? virtual_shrinks : live_shrinks);
}

}  // namespace

std::vector<const tester::Case*> select_cases(const std::optional<std::string>& pattern, Subject subject) {
  const std::string glob = pattern.value_or("*");
  const auto matches = [&](std::string_view id) {
    return fnmatch(glob.c_str(), std::string(id).c_str(), 0) == 0;
  };
  std::vector<const tester::Case*> selected;
  for (const tester::Case& spec : cases::all_cases()) {
    const bool by_requirement =
        (glob.starts_with("MRC-") || glob.starts_with("UET-")) &&
        std::ranges::any_of(spec.covers, [&](RequirementId r) { return matches(r->id); });
    if (spec.is_for_switch() == (subject == Subject::a_switch) && (matches(spec.id) || by_requirement)) {
      selected.push_back(&spec);
    }
  }
  return selected;
}

RunResult run_suite(Testbed& testbed, const tester::Profile& profile,
                    const std::vector<const tester::Case*>& cases, Seed seed, const Progress& progress,
                    const RandomOptions& random) {
  if (profile.as_switch) {
    return run_switch_suite(testbed, profile, cases, seed, progress);
  }
  RunResult run{
      .environment = testbed.environment(),
      .seed = seed,
      .facts = {
          .profile = profile, .bare_cable = testbed.wire() != Wire::unknown, .first_psn = random.first_psn}};
  for (const tester::Case* spec : cases) {
    run.cases.push_back(
        {.spec = spec,
         .sequence = spec->runs == tester::Runs::on_sequence ? random.sequence : tester::Sequence()});
  }

  Doubts doubts;
  const Lab lab{testbed, run.facts, doubts};
  const auto each = [&](CaseResult& result, Seed own_seed) {
    run_case({.wire = testbed.wire(),
              .attempt = [&](CaseResult& into) { attempt(lab, own_seed, into); },
              .check_link = [&] { check_link(testbed, derive(own_seed, "link"), run.facts); },
              .find_path_fault =
                  [&](const tester::Trace& trace) {
                    return find_path_fault(testbed, derive(own_seed, "path"), run.facts, trace);
                  }},
             result);
    if (result.spec->runs == tester::Runs::on_sequence && random.shrink && random.sequence.empty() &&
        is_violation(result.verdict())) {
      shrink_failure(lab, own_seed, result);
    }
  };
  run_cases(
      run, progress,
      [&] { doubts = preflight(testbed, derive(seed, "preflight"), run.facts, run.checks, run.preflight); },
      each);
  if (run.complete()) {
    guard(run, [&] { testbed.close(); });
  }
  return run;
}

}  // namespace mrc::runner
