#include "harness/tools/interop/matrix.hpp"

#include <fmt/format.h>

#include "conformance/result/exit_code.hpp"
#include "harness/config/shell_word.hpp"
#include "harness/testbed/trace_capture.hpp"
#include "harness/testbed/waivers.hpp"

namespace mrc::interop {
namespace {

using tester::Stop;

/// A network has one set of code points, and a switch could serve only one of the two.
void check_codepoints(const Members& members) {
  const auto values = [](const config::Member& member) {
    const wire::Codepoints& points = member.profile.codepoints;
    return std::tuple{points.no_trim, points.trimmable, points.trimmable_retx,
                      points.trimmed, points.control,   member.profile.p_key};
  };
  if (values(members.front()) != values(members.back())) {
    throw tester::RigError(fmt::format(
        "the profiles of {} and {} have different DSCPs or P_Keys; set the devices alike, and their profiles",
        members.front().name, members.back().name));
  }
}

std::vector<Difference> survey(Pair& testbed, const BySide<tester::DeviceInfo>& devices, Seed seed) {
  BySide<ReadingsSeen> readings_seen;
  int unanswered = 0;
  for (const Side sender : both_sides) {
    try {
      const Exercise exercise =
          carry_out(testbed, devices, survey_scenario(), sender, derive(seed, name(sender)));
      learn(exercise, testbed.members, readings_seen);
      const bool is_silent = std::ranges::count(exercise.traces[sender], tester::Direction::to_device,
                                                &tester::Record::direction) == 0;
      unanswered += exercise.symptom && exercise.symptom->kind == Symptom::Kind::stall && is_silent ? 1 : 0;
    } catch (const Stop&) {
      continue;  // Each scenario will stop for the same reason, and say it.
    }
  }
  std::vector<Difference> differences = predict(readings_seen);
  std::erase_if(differences, [](const Difference& one) { return one.outlook == Outlook::unknown; });
  const bool explained = std::ranges::any_of(differences, [](const Difference& one) {
    return one.outlook == Outlook::clash && one.reach == Reach::everything;
  });
  if (unanswered == 2 && !explained && testbed.environment() == Environment::live) {
    throw tester::RigError(
        "no write is answered, in either direction; check the cables, the addresses and the routes, and each "
        "device with mrc doctor");
  }
  return differences;
}

/// No loss of frames can excuse it, so once is enough.
bool is_corruption(const Exercise& exercise) {
  return exercise.symptom && exercise.symptom->kind != Symptom::Kind::stall &&
         exercise.symptom->kind != Symptom::Kind::rejected;
}

/// Why the exercise proves nothing, if so.
std::string doubt_about(const Exercise& exercise, const Scenario& scenario, const Judgement& judgement,
                        Sight sight) {
  if (is_violation(judgement.verdict)) {
    return exercise.lost == 0 || is_corruption(exercise)
               ? ""
               : fmt::format("The tester's ports lost {} frames, so this is not held against the devices. {}",
                             exercise.lost, judgement.reason);
  }
  const tester::Trace& trace = exercise.traces[Side::requestor];
  if (sight != Sight::nothing && trace.empty()) {
    return "The data arrived, but none of its frames passed the tester";
  }
  if (exercise.harmed == 0) {
    return "The network found no frame to harm";
  }
  const auto has_outer = [](const tester::Record& r) {
    return whole_write(r, tester::Direction::from_device) != nullptr && r.packet().outer;
  };
  return sight == Sight::everything && is_srv6(scenario.format) && std::ranges::none_of(trace, has_outer)
             ? "No write had an outer header"
             : "";
}

std::string capture_of(const Pair& testbed, const ScenarioResult& result, const tester::Trace& trace,
                       Side side, const Plan& plan) {
  std::multimap<FrameNumber, std::string> comments;
  for (const Finding& finding : result.judgement.findings) {
    if (side_of(finding) == side && finding.claim.frame) {
      comments.emplace(
          *finding.claim.frame,
          (finding.requirement ? fmt::format("{}: ", finding.requirement->id) : "") + finding.claim.what);
    }
  }
  const std::size_t most_whole = plan.keeps_all_frames ? 5000 : 50;
  return testbed::to_pcapng(
      fmt::format(
          "{} from {} to {}, seed {}, {}, {}", result.scenario->id, testbed.members.front().name,
          testbed.members.back().name, raw(plan.seed), name(testbed.environment()),
          testbed.sight == Sight::mirrored ? "from a mirror" : fmt::format("as the {} saw it", name(side))),
      trace, comments, {}, trace.size() > most_whole ? 200 : 0);
}

void run_scenario(Pair& testbed, const Plan& plan, const PairResult& pair, ScenarioResult& result) {
  const Scenario& scenario = *result.scenario;
  const auto attempt = [&] {
    return carry_out(testbed, pair.devices, scenario, Side::requestor, derive(plan.seed, scenario.id));
  };
  const Exercise exercise = attempt();
  Judgement judgement = judge(exercise, testbed.members, pair.differences);
  std::string doubt = doubt_about(exercise, scenario, judgement, testbed.sight);
  // A frame lost on a real wire can look like a defect, but not three times alike.
  constexpr int repeats = 2;
  for (int i = 0; i < repeats && testbed.environment() == Environment::live && doubt.empty() &&
                  is_violation(judgement.verdict) && !is_corruption(exercise);
       ++i) {
    const Judgement again = judge(attempt(), testbed.members, pair.differences);
    if (again.verdict != judgement.verdict) {
      doubt = "It did not end alike when the scenario was repeated. The first time: " + judgement.reason;
    } else if (again.cause != judgement.cause && judgement.cause != Cause::undetermined) {
      judgement.cause = Cause::undetermined;
      judgement.reason += " A repeat had another cause, so no side is blamed.";
    }
  }
  result.judgement =
      doubt.empty() ? std::move(judgement) : Judgement{.verdict = Verdict::inconclusive, .reason = doubt};
  result.harmed = exercise.harmed;
  result.elapsed = exercise.elapsed;
  for (const Side side : both_sides) {
    if (!exercise.traces[side].empty() &&
        (plan.keeps_all_frames || result.judgement.verdict != Verdict::pass)) {
      result.captures[side] = capture_of(testbed, result, exercise.traces[side], side, plan);
    }
  }
}

void run_scenarios(Pair& testbed, const Plan& plan, PairResult& pair) {
  check_codepoints(testbed.members);
  testbed.prepare(plan.seed);
  for (const Side side : both_sides) {
    pair.devices[side] = testbed::identify(testbed.agent(side), testbed.members[side].profile);
    testbed::learn_mprs(testbed.agent(side), testbed.members[other(side)].address, pair.devices[side]);
    testbed::check_memory_calls(testbed.agent(side));
  }
  pair.differences = survey(testbed, pair.devices, derive(plan.seed, "survey"));
  bool hopeless = false;
  for (ScenarioResult& result : pair.scenarios) {
    if (hopeless) {
      result.judgement.reason = "Not even one small write works.";
      continue;
    }
    if (plan.starting) {
      plan.starting(*result.scenario);
    }
    try {
      run_scenario(testbed, plan, pair, result);
    } catch (const Stop& stop) {
      result.judgement = {.verdict = stop.verdict, .reason = stop.what()};
    } catch (const Refused& refusal) {
      result.judgement = {.verdict = Verdict::error,
                          .reason = fmt::format("A device refused a step: {}", refusal.what())};
    }
    // A broken rule leaves room for more to find, if the data arrived.
    hopeless = result.scenario == &all_scenarios().front() && result.judgement.verdict == Verdict::fail &&
               result.elapsed == Duration::zero();
  }
  testbed.prepare(plan.seed);
}

}  // namespace

const ScenarioResult& PairResult::worst() const {
  const auto kind = [](const ScenarioResult& one) {
    return std::tie(one.judgement.verdict, one.judgement.cause, one.judgement.open_points);
  };
  return *std::ranges::max_element(scenarios, {}, [&](const ScenarioResult& one) {
    return std::pair(one.judgement.verdict, std::ranges::count(scenarios, kind(one), kind));
  });
}

Verdict PairResult::verdict() const {
  const Verdict verdict = std::max(worst().judgement.verdict, error ? Verdict::error : Verdict::not_tested);
  const bool unfinished = std::ranges::any_of(
      scenarios, [](const ScenarioResult& one) { return one.judgement.verdict == Verdict::not_tested; });
  return verdict == Verdict::pass && unfinished ? Verdict::inconclusive : verdict;
}

std::string PairResult::waiver() const {
  const bool is_covered = std::ranges::all_of(scenarios, [&](const ScenarioResult& one) {
    return one.judgement.verdict != verdict() || !one.judgement.waiver.empty();
  });
  return is_covered && worst().judgement.verdict == verdict() ? worst().judgement.waiver : "";
}

void apply_waivers(PairResult& pair, const Members& members, std::string_view started) {
  for (ScenarioResult& result : pair.scenarios) {
    Judgement& judgement = result.judgement;
    bool is_covered = judgement.data_moved.value_or(false);
    for (Finding& finding : judgement.findings) {
      const Side side = side_of(finding);
      const testbed::Waivers waivers(members[side].profile, pair.devices[side].firmware, started);
      finding.source.waiver = finding.requirement ? waivers.reason_for(finding, result.scenario->id) : "";
      if (const std::string day = waivers.expiry_for(finding, result.scenario->id);
          finding.requirement && finding.source.waiver.empty() && !day.empty()) {
        judgement.reason += fmt::format(" The waiver of {} expired on {}.", finding.requirement->id, day);
      }
      if (finding.verdict == judgement.verdict) {
        is_covered = is_covered && !finding.source.waiver.empty();
        judgement.waiver = is_covered ? finding.source.waiver : "";
      }
    }
  }
}

void run_pair(const std::function<std::unique_ptr<Pair>()>& make_pair_testbed, const Plan& plan,
              PairResult& result) {
  result.scenarios.resize(plan.scenarios.size());
  std::ranges::transform(plan.scenarios, result.scenarios.begin(),
                         [](const Scenario* scenario) { return ScenarioResult{scenario}; });
  try {
    run_scenarios(*make_pair_testbed(), plan, result);
  } catch (const tester::RigError& error) {
    result.error = error.what();
  } catch (const Refused& refusal) {
    result.error = fmt::format("a device refused a plain set-up step: {}", refusal.what());
  }
}

ExitCode Matrix::exit_code() const {
  const auto any = [&](Verdict verdict) {
    return std::ranges::any_of(pairs, [&](const PairResult& pair) {
      return pair.verdict() == verdict || std::ranges::any_of(pair.scenarios, [&](const ScenarioResult& one) {
               return one.judgement.verdict == verdict;
             });
    });
  };
  const bool fails = std::ranges::any_of(
      pairs, [](const PairResult& pair) { return pair.verdict() == Verdict::fail && pair.waiver().empty(); });
  // A pair that is waived may also have broken its rig.
  const bool broke =
      std::ranges::any_of(pairs, [](const PairResult& pair) { return pair.error.has_value(); });
  return mrc::exit_code_of({.failed = fails,
                            .broke = interrupted || broke || any(Verdict::error),
                            .passed = any(Verdict::pass) || any(Verdict::warn) || any(Verdict::fail)});
}

std::string Matrix::rerun(const PairResult& pair, const Scenario& scenario) const {
  std::vector<std::string> words = invocation.command;
  const std::string& requestor = lab.members[pair.members.front()].name;
  const std::string& responder = lab.members[pair.members.back()].name;
  words.insert(words.end(), {"--requestor", requestor, "--responder", responder, "--filter",
                             std::string(scenario.id), "--seed", std::to_string(raw(seed))});
  return config::shell_line(words);
}

std::string capture_path(const PairResult& pair, const Scenario& scenario, Side side) {
  return fmt::format("{}/{}-{}.{}.{}.pcapng", captures_folder, pair.members.front() + 1,
                     pair.members.back() + 1, scenario.id, name(side));
}

}  // namespace mrc::interop
