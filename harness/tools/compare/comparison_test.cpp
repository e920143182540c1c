#include "harness/tools/compare/comparison.hpp"

#include <gmock/gmock.h>

#include "harness/config/built_in_scenarios.hpp"
#include "harness/config/scenario_file.hpp"

namespace mrc::compare {
namespace {

using namespace std::chrono_literals;

fabric::Scenario load(const std::string& name) {
  return config::parse_scenario(config::find_scenario(name).text, name, UINT64_MAX);
}

std::vector<Entrant> race(const fabric::Scenario& scenario, const std::vector<Seed>& seeds = {Seed{1}}) {
  return compare(scenario, seeds, [](Protocol, Seed) { return true; }).value().entrants;
}

TEST(Comparison, OverheadsAreThoseOfTheHeaders) {
  fabric::Scenario scenario = load("uec-one");
  scenario.workloads[0].bytes = std::uint64_t{100} * 4096;
  const std::vector<Entrant> entrants = race(scenario);
  // Ethernet with its FCS, preamble and gap, IPv6, UDP, and the CRC.
  const double common = 38 + 40 + 8 + 4;
  const std::array headers{common + 36, common + 56, common + 12 + 16 / 100.0};
  for (std::size_t i = 0; i < headers.size(); ++i) {
    const Figures& figures = entrants[i].runs[0].figures;
    EXPECT_NEAR(figures.header_overhead.value(), 100 * headers.at(i) / 4096, 1e-6) << i;
    EXPECT_THAT(figures.control_overhead.value(), testing::AllOf(testing::Gt(0.5), testing::Lt(1.5)));
    EXPECT_EQ(figures.recovery, std::nullopt);
    EXPECT_NEAR(figures.goodput.value() * figures.tail_completion.value(), 0.8 * 4096, 1e-6);
  }
}

TEST(Comparison, TheMedianOfAnEvenNumberIsBetweenTheMiddleTwo) {
  Entrant entrant;
  for (const double goodput : {4.0, 1.0, 10.0, 2.0}) {
    entrant.runs.push_back({.figures = {.goodput = goodput}});
  }
  EXPECT_EQ(entrant.spread(*std::ranges::find(metrics, &Figures::goodput, &Metric::member)).value().median,
            3.0);

  fabric::Scenario scenario = load("uec-one");
  scenario.workloads.push_back(scenario.workloads.at(0));
  scenario.workloads[1].bytes = 1;
  const Figures both = race(scenario).at(0).runs.at(0).figures;
  EXPECT_GT(both.median_completion.value(), both.tail_completion.value() / 2);
}

TEST(Comparison, TheBaselineRecoversALostTailAfterItsTimeout) {
  fabric::Scenario scenario = load("uec-one");
  scenario.workloads[0].bytes = 100;
  scenario.faults.push_back({{{.host = 8}}, {.count = 1}});
  const std::vector<Entrant> entrants = race(scenario);
  const double timeout_us = static_cast<double>(ack_timeout(scenario.connection.retry.timeout).count()) / 1e3;
  EXPECT_NEAR(entrants[2].runs[0].figures.recovery.value(), timeout_us, 0.01);
  EXPECT_LT(entrants[0].runs[0].figures.recovery.value(), timeout_us / 2);
  EXPECT_LT(entrants[1].runs[0].figures.recovery.value(), timeout_us / 2);
}

TEST(Comparison, ARunThatGivesUpHasNoFigures) {
  fabric::Scenario scenario = load("uec-one");
  scenario.faults.push_back({{{.host = 0}}, {.action = switching::Action::fail, .from = 50us}});
  scenario.time_limit = 10s;
  for (const Entrant& entrant : race(scenario, {Seed{1}, Seed{2}})) {
    EXPECT_EQ(entrant.fates(), "2 gave up");
    EXPECT_EQ(entrant.cell(metrics[0]), "-");
  }
  scenario.time_limit = 60us;
  EXPECT_EQ(race(scenario)[1].worst(), Fate::time_limit);
}

TEST(Comparison, TheBaselineGivesUpWhenItsOwnPortIsDown) {
  fabric::Scenario scenario = load("uec-one");
  scenario.faults.push_back({{{.host = 8}}, {.action = switching::Action::fail, .from = 50us}, true});
  EXPECT_EQ(race(scenario)[2].worst(), Fate::gave_up);
}

TEST(Comparison, UetTakesAFixedWindowAndAlwaysAnswersTrims) {
  fabric::Scenario scenario = load("uec-one");
  scenario.endpoint.fixed_window = 16384;
  EXPECT_LT(race(scenario)[1].runs[0].figures.goodput.value(), 20);
  scenario = load("uec-incast8");
  scenario.connection.peer_trim_nack = false;
  const std::vector<Entrant> entrants = race(scenario);
  EXPECT_EQ(entrants[0].runs[0].figures.trims, 0);
  EXPECT_GT(entrants[1].runs[0].figures.trims, 100);
}

TEST(Comparison, AQueueMustHoldAUetFrame) {
  fabric::Scenario scenario = load("uec-one");
  scenario.queues.data_bytes = 4218;
  check_fit(scenario);
  --scenario.queues.data_bytes;
  EXPECT_THROW(check_fit(scenario), std::runtime_error);
}

TEST(Comparison, DamageOutweighsGivingUp) {
  fabric::Result result;
  result.flows = {{.completion = 1us, .intact = true}, {}};
  EXPECT_EQ(fate_of(result), Fate::stalled);
  result.flows[1].error = Status::retry_exceeded;
  EXPECT_EQ(fate_of(result), Fate::gave_up);
  result.flows[0].intact = false;
  EXPECT_EQ(fate_of(result), Fate::damaged);
}

TEST(Comparison, OnlyUetStartsWithoutConnecting) {
  const fabric::Scenario cold = load("cold-start");
  fabric::Scenario warm = cold;
  warm.setup = {};
  const std::vector<Entrant> before = race(warm);
  const std::vector<Entrant> after = race(cold);
  for (std::size_t i = 0; i < protocols.size(); ++i) {
    EXPECT_NEAR(*after[i].runs[0].figures.tail_completion - *before[i].runs[0].figures.tail_completion,
                protocols.at(i) == Protocol::uet ? 0 : 9.35, 1e-6);
  }
}

TEST(Comparison, AllThreeCarryARingOverSeveralPlanes) {
  fabric::Scenario scenario = load("ring-all-reduce");
  scenario.workloads[0].bytes = 1 << 20;
  for (const Entrant& entrant : race(scenario)) {
    EXPECT_EQ(entrant.fates(), "1 intact") << name(entrant.scenario.protocol);
  }
}

}  // namespace
}  // namespace mrc::compare
