// run_suite() for a switch.
#include <fmt/core.h>

#include "harness/runner/switch_checks.hpp"
#include "harness/runner/trials.hpp"

namespace mrc::runner {
namespace {

/// A rig check can be flooded like a case, and has no verdict to put that in.
void as_rig_check(const std::function<void()>& body) {
  try {
    body();
  } catch (const bench::Stop& stop) {
    throw bench::RigError(stop.what());
  }
}

void preflight(SwitchStage& stage, RunResult& run) {
  const bench::Profile& profile = run.knowledge.profile;
  const std::string version = stage.open(profile, run.checkup);
  run.knowledge.device = {.name = profile.model.value_or(profile.name),
                          .firmware = version.empty() ? "unknown" : version,
                          .kind = profile.model ? bench::DeviceKind::software : profile.as_switch->kind};
  const Seed seed = derive(run.seed, "preflight");
  bench::SwitchBench bench(stage.prepare(seed), profile, seed);
  for (std::size_t port = 0; port < bench.layout().size(); ++port) {
    run.ports.push_back(bench.layout().label(static_cast<Plane>(port)));
  }
  for (const auto& [form, encapsulation] :
       {std::pair{bench::Form::srv6, bench::Encapsulation::srv6},
        std::pair{bench::Form::srv6_srh, bench::Encapsulation::srv6_srh}}) {
    if (std::ranges::count(bench.forms(), form) != 0) {
      run.knowledge.encapsulations.push_back(encapsulation);
    }
  }
  try {
    as_rig_check([&] { check_switch(bench, run.checkup); });
  } catch (...) {
    run.preflight = bench.take_trace();
    throw;
  }
  run.preflight = bench.take_trace();
}

void run_one(SwitchStage& stage, RunResult& run, CaseResult& result, Seed seed) {
  const bench::Profile& profile = run.knowledge.profile;
  const auto attempt = [&](CaseResult& into) {
    into = {.spec = into.spec};
    bench::SwitchBench bench(stage.prepare(seed), profile, seed);
    record_attempt(
        bench, [&] { std::get<bench::SwitchRun>(into.spec->run)(bench); }, into);

    run.knowledge.habits.insert(bench.habits().begin(), bench.habits().end());
  };
  const auto check_link = [&] {
    bench::SwitchBench bench(stage.prepare(seed), profile, derive(seed, "link"));
    as_rig_check([&] { check_routes(bench); });
  };
  // The path is the device, and only cables lead to it.
  run_case({run.environment == Environment::live ? Wire::bare_cable : Wire::perfect, attempt, check_link},
           result);
  if (result.trace.empty()) {
    return;
  }
  // Counters are evidence for the reader, and no verdict rests on them.
  try {
    result.counters = stage.counters();
  } catch (const bench::RigError& error) {
    result.notes.push_back(fmt::format("There are no counters, since {}.", error.what()));
  }
}

}  // namespace

RunResult run_suite(SwitchStage& stage, const bench::Profile& profile,
                    const std::vector<const bench::Case*>& cases, Seed seed, const Progress& progress) {
  RunResult run{.environment = stage.environment(), .seed = seed, .knowledge = {profile}};
  for (const bench::Case* spec : cases) {
    run.cases.push_back({.spec = spec});
  }
  // A switch that may be left blocked or changed is news, whatever else has gone wrong.
  const auto close = [&] {
    guard(run, [&] {
      try {
        stage.close();
      } catch (const bench::RigError& error) {
        run.checkup.add({"cleanup", "", Health::warning,
                         fmt::format("the switch may not be as it was found: {}", error.what())});
        throw;
      }
    });
  };
  try {
    run_cases(
        run, progress, [&] { preflight(stage, run); },
        [&](CaseResult& result, Seed own) { run_one(stage, run, result, own); });
  } catch (...) {
    close();
    throw;
  }
  close();
  return run;
}

}  // namespace mrc::runner
