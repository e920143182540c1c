#include <gmock/gmock.h>

#include <future>

#include "harness/tools/interop/matrix.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::interop {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

config::Member built_in(const std::string& model) {
  return {model, devices::default_profile(model)};
}

/// All but the one that takes seconds.
PairResult pair_of(const config::Member& requestor, const config::Member& responder,
                   config::Join join = config::Join::model) {
  Plan plan{.seed = Seed{1}};
  for (const Scenario& scenario : all_scenarios()) {
    if (scenario.id != "large") {
      plan.scenarios.push_back(&scenario);
    }
  }
  PairResult result{};
  run_pair([&] { return make_virtual_pair({{requestor, responder}}, join); }, plan, result);
  return result;
}

/// With the reference, as the requestor and as the responder.
BySide<PairResult> both_roles(const std::string& model) {
  auto first =
      std::async(std::launch::async, [&] { return pair_of(built_in(model), built_in("reference")); });
  PairResult second = pair_of(built_in("reference"), built_in(model));
  return {{first.get(), std::move(second)}};
}

const Judgement& in(const PairResult& pair, std::string_view id) {
  return std::ranges::find(pair.scenarios, id, [](const ScenarioResult& one) { return one.scenario->id; })
      ->judgement;
}

ReadingsSeen reported_by(const std::string& model) {
  const tester::Profile profile = devices::default_profile(model);
  const runner::RunResult run =
      runner::run_suite(*testbed::make_virtual_testbed(profile), profile, runner::select_cases(), Seed{1},
                        {.keeps_all_frames = false}, {.effort = tester::brief});
  return readings_in(to_result(run));
}

TEST(Interop, TheReferencePassesEveryScenarioAndEachHarmHappens) {
  const PairResult pair = pair_of(built_in("reference"), built_in("reference"));
  EXPECT_THAT(pair.differences, IsEmpty());
  for (const ScenarioResult& result : pair.scenarios) {
    EXPECT_EQ(result.judgement.verdict, Verdict::pass)
        << result.scenario->id << ": " << result.judgement.reason;
    EXPECT_EQ(result.harmed.value_or(0) > 0, result.scenario->harm != Impairment::none)
        << result.scenario->id;
  }
}

TEST(Interop, APauseIsNotTakenForANewConnection) {
  const auto pair =
      make_virtual_pair({{built_in("mutant:rtx-never-set"), built_in("reference")}}, config::Join::model);
  pair->prepare(Seed{1});
  BySide<tester::DeviceInfo> devices;
  for (const Side side : both_sides) {
    devices[side] = testbed::identify(pair->agent(side), pair->members[side].profile);
  }
  const Scenario& scenario = *std::ranges::find(all_scenarios(), "tail-loss", &Scenario::id);
  Exercise exercise = carry_out(*pair, devices, scenario, Side::requestor, Seed{1});
  // As on a slow wire, each repeated PSN comes after a pause.
  std::set<std::uint32_t> sent;
  Duration delay{};
  for (tester::Record& record : exercise.traces[Side::requestor]) {
    if (whole_write(record, tester::Direction::from_device) != nullptr &&
        !sent.insert(raw(record.bth().psn)).second) {
      delay += std::chrono::milliseconds(2);
    }
    record.time += delay;
  }
  EXPECT_EQ(judge(exercise, pair->members, {}).reason, "The requestor breaks MRC-7.4.4-1.");
}

Judgement judged(const std::string& requestor, const std::string& responder, std::string_view scenario,
                 Seed seed) {
  PairResult pair{};
  run_pair(
      [&] { return make_virtual_pair({{built_in(requestor), built_in(responder)}}, config::Join::model); },
      {.scenarios = {&*std::ranges::find(all_scenarios(), scenario, &Scenario::id)}, .seed = seed}, pair);
  return pair.worst().judgement;
}

TEST(Interop, ARetryCounterThatServesAWholeQpIsNotSpentByTrims) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Judgement judgement = judged("variant:qp-retry-counter", "reference", "trimming", Seed{seed});
    EXPECT_EQ(judgement.verdict, Verdict::pass) << seed << ": " << judgement.reason;
  }
}

TEST(Interop, ARequestorThatNeedsItsProbesAnsweredClashesOnTheirPKey) {
  std::set<std::string> met;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Judgement judgement =
        judged("variant:strict-one-path", "variant:a12-provisioned", "loss", Seed{seed});
    EXPECT_TRUE(judgement.verdict == Verdict::pass || judgement.cause == Cause::open_point)
        << judgement.reason;
    met.insert(judgement.open_points.begin(), judgement.open_points.end());
  }
  EXPECT_THAT(met, ElementsAre("A12"));
}

TEST(Interop, OnACableWhatNeedsHarmIsNotApplicable) {
  const PairResult pair =
      pair_of(built_in("reference"), built_in("variant:a7-msb-first"), config::Join::direct);
  EXPECT_EQ(pair.verdict(), Verdict::pass);
  EXPECT_EQ(in(pair, "loss").verdict, Verdict::not_applicable);
  EXPECT_EQ(in(pair, "psn-wrap").verdict, Verdict::pass);
}

TEST(Interop, ProfilesWithOtherDscpsAreAnErrorAndNoFailure) {
  config::Member odd = built_in("reference");
  odd.profile.codepoints.control = Dscp{7};
  const PairResult pair = pair_of(built_in("reference"), odd);
  EXPECT_EQ(pair.verdict(), Verdict::error);
  EXPECT_THAT(pair.error.value_or(""), HasSubstr("different DSCPs"));
}

TEST(Interop, AWaiverCoversOnlyItsOwnDevicesRuleAndOnlyIfTheDataMoved) {
  const auto waiver_of = [](const std::string& model, Side holder, const std::string& expires) {
    Members members{{built_in("reference"), built_in(model)}};
    members[holder].profile.waivers.push_back({.cases = "*", .reason = "ticket 7", .expires = expires});
    PairResult pair{};
    run_pair([&] { return make_virtual_pair(members, config::Join::model); }, {{&all_scenarios().front()}},
             pair);
    apply_waivers(pair, members, "2027-01-01T00:00:00Z");
    EXPECT_EQ(pair.verdict(), Verdict::fail);
    EXPECT_EQ(pair.worst().judgement.data_moved, model == "mutant:ack-credit-zero");
    EXPECT_EQ(Matrix{.pairs = {pair}}.exit_code(),
              pair.waiver().empty() ? ExitCode::failed : ExitCode::passed);
    EXPECT_EQ(pair.worst().judgement.reason.ends_with("expired on " + expires + "."), !expires.empty());
    return pair.waiver();
  };
  EXPECT_EQ(waiver_of("mutant:ack-credit-zero", Side::responder, ""), "ticket 7");
  EXPECT_EQ(waiver_of("mutant:ack-credit-zero", Side::responder, "2026-12-31"), "");
  EXPECT_EQ(waiver_of("mutant:ack-credit-zero", Side::requestor, ""), "");
  EXPECT_EQ(waiver_of("variant:a1-4791", Side::responder, ""), "");
}

TEST(InteropSweep, NoVariantIsBlamedAndItsClashesAreThoseThatItsReportPredicts) {
  const ReadingsSeen reference = reported_by("reference");
  EXPECT_THAT(predict({{reference, reference}}), IsEmpty());
  std::set<std::string> all_met;
  for (const devices::Variant& variant : devices::all_variants()) {
    auto readings = std::async(std::launch::async, reported_by, model_name(variant));
    std::set<std::string> met;
    for (const PairResult& pair : both_roles(model_name(variant))) {
      EXPECT_EQ(pair.error, std::nullopt) << variant.name;
      for (const auto& [scenario, judgement, harmed, elapsed, captures] : pair.scenarios) {
        // A responder that answers only on the other plane is legal, and cannot outlive the loss of either.
        const bool is_cut_off = scenario->harm == Impairment::plane &&
                                judgement.cause == Cause::undetermined && !judgement.findings.empty() &&
                                (judgement.findings.front().claim.what.ends_with("did not get through") ||
                                 variant.summary.find("replies-on-next-plane") != std::string::npos);
        // One that refuses packets for 2 ms is legal too, and outlasts the retries.
        const bool is_refused = judgement.cause == Cause::undetermined && !judgement.findings.empty() &&
                                judgement.findings.front().claim.what.ends_with("the requestor's retries");
        EXPECT_TRUE(judgement.verdict <= Verdict::pass || judgement.cause == Cause::open_point ||
                    is_cut_off || is_refused)
            << variant.name << ", " << scenario->id << ": " << judgement.reason;
        met.insert(judgement.open_points.begin(), judgement.open_points.end());
      }
    }
    all_met.insert(met.begin(), met.end());
    std::map<std::string, Outlook> predicted;
    for (const Difference& difference : predict({{reference, readings.get()}})) {
      predicted.emplace(to_string(difference.point), difference.outlook);
      // A port that differs hides every other clash.
      EXPECT_TRUE(difference.outlook != Outlook::clash || met.contains(to_string(difference.point)) ||
                  met.contains("A1"))
          << variant.name << " did not clash on " << to_string(difference.point);
    }
    for (const std::string& point : met) {
      EXPECT_NE(predicted[point], Outlook::unknown) << variant.name << " clashed unforeseen on " << point;
    }
  }
  EXPECT_THAT(all_met, ElementsAre("A1", "A11", "A7"));
}

TEST(InteropSweep, TheReferenceIsNeverBlamedForAMutantAndEveryScenarioCanFail) {
  std::set<std::string_view> failed;
  std::size_t blamed = 0;
  for (const devices::Mutant& mutant : devices::all_mutants()) {
    const BySide<PairResult> pairs = both_roles(model_name(mutant));
    for (const Side role : both_sides) {
      blamed += pairs[role].worst().judgement.cause == static_cast<Cause>(role) ? 1U : 0U;
      for (const auto& [scenario, judgement, harmed, elapsed, captures] : pairs[role].scenarios) {
        EXPECT_THAT(judgement.cause,
                    ::testing::AnyOf(std::nullopt, static_cast<Cause>(role), Cause::undetermined))
            << mutant.name << " as " << name(role) << ", " << scenario->id << ": " << judgement.reason;
        if (judgement.verdict == Verdict::fail) {
          failed.insert(scenario->id);
        }
      }
    }
  }
  EXPECT_GE(blamed, 70U);
  EXPECT_EQ(failed.size(), all_scenarios().size() - 1);
}

/// An agent whose replies `spoil` changes, on one side of a pair of references.
class LyingPair : public Pair, tester::Agent {
 public:
  explicit LyingPair(std::function<void(tester::Reply&)> spoil)
      : LyingPair(make_virtual_pair({{built_in("reference"), built_in("reference")}}, config::Join::direct),
                  std::move(spoil)) {}

  Environment environment() const override { return inner_->environment(); }
  const tester::Fixture& prepare(Seed seed) override {
    fixture_.emplace(inner_->prepare(seed)).agents.back() = this;
    return *fixture_;
  }
  tester::Reply execute(const tester::Call& call) override {
    tester::Reply reply = inner_->agent(Side::responder).execute(call);
    spoil_(reply);
    return reply;
  }

 private:
  LyingPair(std::unique_ptr<Pair> inner, std::function<void(tester::Reply&)> spoil)
      : Pair(inner->members, config::Join::real_switch), inner_(std::move(inner)), spoil_(std::move(spoil)) {
    sight = Sight::nothing;
  }

  std::unique_ptr<Pair> inner_;
  std::function<void(tester::Reply&)> spoil_;
};

TEST(Interop, MemoryAndCompletionsDecideEvenWhereNoFrameIsSeen) {
  const auto reason = [](const std::function<void(tester::Reply&)>& spoil) {
    PairResult pair{};
    run_pair([&] { return std::make_unique<LyingPair>(spoil); }, {{&all_scenarios().at(3)}}, pair);
    EXPECT_EQ(pair.worst().judgement.cause, Cause::undetermined);
    return pair.worst().judgement.reason;
  };
  const auto flip = [](std::size_t at) {
    return [at](tester::Reply& reply) {
      if (auto* memory = std::get_if<tester::Data>(&reply); memory != nullptr && memory->data.size() > 4) {
        memory->data.at(at) ^= 2U;
      }
    };
  };
  const auto on_poll = [](const std::function<void(tester::Polled&)>& change) {
    return [change](tester::Reply& reply) {
      if (auto* polled = std::get_if<tester::Polled>(&reply); polled != nullptr && polled->snapshot) {
        change(*polled);
      }
    };
  };
  EXPECT_THAT(reason(flip(70)), HasSubstr("byte 6 of its 20000 is wrong"));
  EXPECT_THAT(reason(flip(63)), HasSubstr("outside the requests"));
  EXPECT_THAT(reason(on_poll([](tester::Polled& p) { p.snapshot->at(70) ^= 2U; })),
              HasSubstr("before the data of request 0"));
  EXPECT_THAT(reason(on_poll([](tester::Polled& p) { p.completions.clear(); })),
              HasSubstr("not every WriteIMM"));
  EXPECT_THAT(reason(on_poll([](tester::Polled& p) { ++p.completions[0].id; })), HasSubstr("out of turn"));
}

}  // namespace
}  // namespace mrc::interop
