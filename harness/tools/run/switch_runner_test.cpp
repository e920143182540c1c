#include <gmock/gmock.h>

#include "conformance/devices/models.hpp"
#include "conformance/devices/switch_models.hpp"
#include "harness/tools/run/runner.hpp"
#include "harness/tools/run/testing.hpp"

namespace mrc::runner {
namespace {

using devices::Crossing;
using devices::SwitchAlteration;
using ::testing::Contains;
using ::testing::ElementsAre;
using testing::exit_code;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;

const tester::Profile reference_switch = devices::default_profile("reference-switch");

RunResult run_switch(const SwitchAlteration& alteration, const std::string& filter = "*",
                     const tester::Profile& profile = reference_switch) {
  return run_suite(*make_virtual_switch_testbed(profile, alteration), profile,
                   select_cases(filter, Subject::a_switch), Seed{1});
}

std::map<std::string, Verdict> not_passed(const RunResult& result) {
  std::map<std::string, Verdict> verdicts;
  for (const CaseResult& one : result.cases) {
    if (one.verdict() != Verdict::pass) {
      verdicts.emplace(one.spec->id, one.verdict());
    }
  }
  return verdicts;
}

TEST(SwitchRunner, TheReferencePassesEverySwitchRowAndEachHasAMutant) {
  const RunResult result = run_switch({});
  EXPECT_THAT(not_passed(result), IsEmpty());
  int passed = 0;
  for (const Result::Row& row : to_result(result).requirements) {
    if (row.verdict == Verdict::pass) {
      ++passed;
      EXPECT_TRUE(std::ranges::count(devices::all_switch_mutants(), RequirementId::find(row.id).value(),
                                     &devices::SwitchMutant::requirement))
          << row.id;
    } else {
      EXPECT_EQ(row.verdict, Verdict::not_tested) << row.id;
    }
  }
  EXPECT_EQ(passed, 14);
}

TEST(SwitchRunnerSweep, ASwitchThatAgesOutABlockedQueueIsNotBlamed) {
  const auto waiting = std::make_shared<std::set<Buffer>>();
  SwitchAlteration ageing;
  ageing.ingress = [waiting](Crossing& c) { waiting->insert(c.frame); };
  // A port that has sent nothing while so many frames came was blocked.
  ageing.egress = [waiting, aged = std::set<Buffer>()](Crossing& c) mutable {
    if (waiting->size() > 40 && waiting->erase(c.original) != 0 && c.frame.size() > 200) {
      aged = std::exchange(*waiting, {});
    }
    waiting->erase(c.original);
    c.drop = aged.contains(c.original);
  };
  const RunResult run = run_switch(ageing, "switch.[tcd][roa][int]*");
  EXPECT_THAT(not_passed(run), ::testing::Each(Pair(::testing::_, Verdict::inconclusive)));
  EXPECT_THAT(to_result(run).row("UET-4.1-1").findings.at(0).message(), HasSubstr("ages out"));
}

TEST(SwitchRunnerSweep, AVariantIsLeftUnjudgedOnlyWhereItsLabCannotTell) {
  for (const devices::SwitchVariant& variant : devices::all_switch_variants()) {
    const std::string name(variant.name);
    auto verdicts =
        not_passed(run_switch(variant.alteration, "*", devices::default_profile("variant:" + name)));
    if (name == "switch-no-brake") {
      EXPECT_THAT(verdicts, ElementsAre(Pair("switch.ecn-lower-threshold", Verdict::not_applicable),
                                        Pair("switch.ecn-upper-threshold", Verdict::not_applicable)));
    } else if (name == "switch-last-hop-ecn-off") {
      EXPECT_THAT(verdicts, ElementsAre(Pair("switch.ecn-last-hop", Verdict::warn)));
    } else if (name == "switch-no-trimming") {
      EXPECT_THAT(verdicts,
                  ::testing::Each(Pair(::testing::AnyOf(HasSubstr("trim"), "explore.switch-lifetime"),
                                       Verdict::not_applicable)));
    } else {
      EXPECT_THAT(verdicts, IsEmpty()) << name;
    }
  }
}

TEST(SwitchRunner, AReadingFailsOnlyAgainstAPin) {
  const SwitchAlteration stale = devices::find_switch("variant:switch-stale-length").value();
  EXPECT_THAT(run_switch(stale, "switch.trim-ip-length").facts.readings_seen,
              ElementsAre(Reading::length_stale));
  tester::Profile pinned = reference_switch;
  pinned.as_switch->pins = {Reading::length_corrected};
  EXPECT_THAT(not_passed(run_switch(stale, "switch.trim-ip-length", pinned)),
              ElementsAre(Pair("switch.trim-ip-length", Verdict::warn)));
}

TEST(SwitchRunner, AMistakeInTheLabIsAnErrorAndNoVerdict) {
  const std::vector<std::pair<devices::CrossingHook, std::string>> faults{
      {[](Crossing& c) { c.drop = true; }, "came out nowhere"},
      {[](Crossing& c) { c.leave_by(tester::Output{1}); }, "came out on output 2 and not on output 1"},
      {[](Crossing& c) { c.set_dscp(Dscp{0}); }, "make it trust and keep the DSCP"},
      {[](Crossing& c) { c.drop = c.frame.size() > 1514; }, "raise the switch's MTU"},
      {[](Crossing& c) { c.frame.resize(c.frame.size() + 4); }, "kept the FCS"},
      {[](Crossing& c) { c.more.emplace_back(c.port, c.frame); }, "look for a mirror session"}};
  for (const auto& [fault, cause] : faults) {
    const RunResult result = run_switch({.egress = fault});
    EXPECT_THAT(result.error.value_or(""), HasSubstr(cause));
    EXPECT_THAT(not_passed(result), ::testing::AllOf(::testing::SizeIs(result.cases.size()),
                                                     ::testing::Each(Pair(::testing::_, Verdict::error))));
  }
}

TEST(SwitchRunner, ARareLossAmongManyFramesFailsNothing) {
  const auto lose = [count = std::make_shared<int>()](Crossing& c) { c.drop = ++*count % 150 == 0; };
  EXPECT_THAT(not_passed(run_switch({.egress = lose}, "switch.[eh][co][mp]*")), IsEmpty());
}

TEST(SwitchRunner, WhatARigCanNeverShowIsNotApplicable) {
  const auto expect_left_out = [](const SwitchAlteration& lab, const std::string& id) {
    EXPECT_THAT(not_passed(run_switch(lab, id)), ElementsAre(Pair(id, Verdict::not_applicable)));
  };
  expect_left_out(
      {.arrange = [](tester::Layout& l) { l.inputs.resize(1); }, .hold = switching::Hold::nothing},
      "switch.ecn-marks");
  expect_left_out({.arrange = [](tester::Layout& l) { l.outputs.resize(1); }}, "switch.ua-f3216");
}

TEST(SwitchRunner, MarkingIsRequiredWhateverTheProfileClaims) {
  tester::Profile unclaimed = reference_switch;
  unclaimed.as_switch->ecn.reset();
  const RunResult never =
      run_switch(devices::find_switch("mutant:switch-no-ecn").value(), "switch.ecn-*", unclaimed);
  EXPECT_THAT(not_passed(never), Contains(Pair("switch.ecn-marks", Verdict::fail)));
  EXPECT_EQ(exit_code(never), ExitCode::failed);

  const RunResult latched =
      run_switch(devices::find_switch("mutant:switch-marks-after-congestion").value(), "switch.ecn-marks");
  EXPECT_THAT(not_passed(latched), ElementsAre(Pair("switch.ecn-marks", Verdict::warn)));
  EXPECT_EQ(exit_code(latched), ExitCode::nothing_judged);
}

TEST(SwitchRunner, WhatWasNeverSetUpOrCongestedIsInconclusive) {
  const auto expect_undecided = [](const RunResult& result, const std::string& id) {
    EXPECT_THAT(not_passed(result), Contains(Pair(id, Verdict::inconclusive)));
    EXPECT_THAT(not_passed(result), ::testing::Each(Pair(::testing::_, Verdict::inconclusive)));
  };
  expect_undecided(run_switch({.configure = [](switching::SwitchConfig& s) { s.routing->sids.clear(); }}),
                   "switch.un-f3216");
  expect_undecided(run_switch({.configure =
                                   [](switching::SwitchConfig& s) {
                                     s.queues.data_bytes = s.queues.retransmission_bytes = 1U << 30U;
                                   }}),
                   "switch.trim-on-overflow");

  expect_undecided(run_switch({.arrange = [](tester::Layout& l) { l.sees_pause_frames = false; }}),
                   "switch.no-pause");
  expect_undecided(
      run_switch({.arrange = [](tester::Layout& l) { l.inputs.resize(1); }, .hold = switching::Hold::data}),
      "switch.trim-once");

  expect_undecided(run_switch({.egress = [](Crossing& c) { c.set_ecn(wire::Ecn::ce); }}, "switch.ecn-marks"),
                   "switch.ecn-marks");
  expect_undecided(run_switch({.configure = [](switching::SwitchConfig& s) { s.queues.data_bytes = 38'000; }},
                              "switch.ecn-marks"),
                   "switch.ecn-marks");
}

}  // namespace
}  // namespace mrc::runner
