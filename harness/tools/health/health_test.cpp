#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/config/scenario_file.hpp"
#include "harness/tools/health/sheet.hpp"

namespace mrc::health {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

struct Health : ::testing::Test {
  /// Host 1 sweeps. There are two hosts on a leaf.
  Sheet sweep(const std::string& faults, Seed seed = Seed{1}) {
    scenario = config::parse_scenario(
        "schema = 'mrc-scenario/1'\nworkloads = [{pattern = 'single', from = 0, to = 1, bytes = 1}]\nfaults "
        "= [" +
            faults + "]\n[topology]\nplanes = 2\nspines = 4\nhosts_per_leaf = 2\n" + topology,
        "test", UINT64_MAX);
    fleet = fleet_of(scenario);
    fleet.thresholds[config::Signal::rtt_us] = {30, 1000};
    Sheet sheet{&fleet.nodes[1]};
    measure(Pairing(fleet), *make_simulated_fabric(scenario, {}, fleet), seed, sheet);
    return sheet;
  }

  std::vector<std::vector<std::string>> named(const std::string& faults, Seed seed = Seed{1}) {
    std::vector<std::vector<std::string>> links;
    for (const Suspect& suspect : sweep(faults, seed).suspects) {
      links.push_back(suspect.links);
    }
    return links;
  }

  static std::string dead(const std::string& link) { return "{action = 'fail', where = '" + link + "'},"; }

  std::string topology = "leaves = 4\nforwarding = 'srv6'\n";
  fabric::Scenario scenario;
  Fleet fleet;
};

TEST_F(Health, ASoundFabricIsAtItsBaseline) {
  const Sheet sheet = sweep("");
  EXPECT_EQ(overall_state(sheet), State::baseline);
  EXPECT_EQ(sheet.fabric, State::baseline);
  EXPECT_EQ(sheet.paths, 2U * (3 * 4 + 1));
  EXPECT_THAT(sheet.bad_paths, IsEmpty());
}

TEST_F(Health, EachDeadLinkIsNamedAloneHoweverPathsAreChosen) {
  for (const std::string forwarding :
       {"'srv6'", "'structured'", "'srv6'\n[srv6]\nsids = 'ua'\nsrh = 'segments'\ndecapsulate = true",
        "'srv6'\n[srv6]\nformat = 'f1616'\nsrh = 'copy'"}) {
    topology = "leaves = 4\nforwarding = " + forwarding;
    for (const std::string link : {"plane0/leaf0/spine3", "plane1/leaf0/spine0", "plane1/leaf2/spine1",
                                   "plane0/leaf0/host1", "plane1/leaf3/host7"}) {
      EXPECT_THAT(named(dead(link)), ElementsAre(ElementsAre(link))) << forwarding;
    }
  }
}

TEST_F(Health, ALossyOrSlowLinkIsNamedAndNeverAnotherInItsPlace) {
  int found = 0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    for (const std::string harm :
         {"'drop', probability = 0.05", "'drop', probability = 0.4", "'delay', delay_us = 40"}) {
      const auto suspects = named("{where = 'plane1/leaf0/spine2', action = " + harm + "}", Seed{seed});
      EXPECT_THAT(suspects, ::testing::Each(ElementsAre("plane1/leaf0/spine2"))) << harm << ", seed " << seed;
      found += static_cast<int>(suspects.size());
    }
  }
  EXPECT_EQ(found, 60);
}

TEST_F(Health, TwoBadLinksAreBothNamed) {
  EXPECT_THAT(named(dead("plane0/leaf0/spine1") + dead("plane0/leaf2/spine3")),
              UnorderedElementsAre(ElementsAre("plane0/leaf0/spine1"), ElementsAre("plane0/leaf2/spine3")));
}

TEST_F(Health, LinksThatThePathsCannotTellApartAreNamedTogether) {
  topology = "leaves = 2\nforwarding = 'srv6'\n";
  EXPECT_THAT(named(dead("plane0/leaf1/spine2")),
              ElementsAre(UnorderedElementsAre("plane0/leaf0/spine2", "plane0/leaf1/spine2")));
}

TEST_F(Health, UnderEcmpOnlyAHostsCableCanBeNamed) {
  topology = "leaves = 4\nforwarding = 'ecmp'\n";
  const Sheet sheet = sweep(dead("plane0/leaf0/spine3"));
  EXPECT_EQ(overall_state(sheet), State::baseline);
  EXPECT_EQ(sheet.fabric, State::alert);
  EXPECT_THAT(sheet.suspects, IsEmpty());
  EXPECT_THAT(sheet.notes, ElementsAre(HasSubstr("ECMP hides")));
  EXPECT_THAT(named(dead("plane0/leaf0/host1")), ElementsAre(ElementsAre("plane0/leaf0/host1")));
}

TEST_F(Health, ADeadNodeIsAnAlertForItselfAndInItsPeersFabric) {
  const Sheet sheet = sweep(dead("host3"));
  EXPECT_EQ(overall_state(sheet), State::baseline);
  EXPECT_EQ(sheet.fabric, State::alert);
  EXPECT_THAT(sheet.notes, ElementsAre(HasSubstr("host3 answered no probe")));
  EXPECT_EQ(overall_state(sweep(dead("host1"))), State::alert);
}

TEST_F(Health, OnlyItsOwnCableCountsAgainstANode) {
  for (const char* link :
       {"plane0/leaf1/host3", "plane0/leaf0/host0", "plane1/leaf0/spine1", "plane1/leaf2/spine1"}) {
    const Sheet sheet = sweep(dead(link));
    EXPECT_EQ(overall_state(sheet), State::baseline) << link;
    EXPECT_EQ(sheet.fabric, State::alert) << link;
  }
  const Sheet own = sweep(dead("plane0/leaf0/host1"));
  EXPECT_EQ(overall_state(own), State::alert);
  EXPECT_EQ(own.fabric, State::baseline);
}

TEST_F(Health, LossOnAllSpinesIsNoCablesFault) {
  const Sheet sheet =
      sweep("{action = 'drop', probability = 0.2, where = ['spine0', 'spine1', 'spine2', 'spine3']}");
  EXPECT_THAT(sheet.suspects, IsEmpty());
  EXPECT_EQ(overall_state(sheet), State::baseline);
  EXPECT_EQ(sheet.fabric, State::alert);
}

TEST_F(Health, AThresholdIsCrossedOnlyWhenTheSampleShowsIt) {
  EXPECT_EQ(state_of(fleet, Count{50, 1}), State::baseline);
  EXPECT_EQ(state_of(fleet, Count{5000, 100}), State::warning);
  EXPECT_EQ(state_of(fleet, Count{50, 6}), State::warning);
  EXPECT_EQ(state_of(fleet, Count{50, 50}), State::alert);
  fleet.thresholds[config::Signal::loss_percent].alert = 100;
  EXPECT_EQ(state_of(fleet, Count{50, 49}), State::warning);
  EXPECT_EQ(state_of(fleet, Count{50, 50}), State::alert);
}

/// A fabric of any shape, with one lossy link or none.
struct Drawn {
  explicit Drawn(Seed seed) {
    Random random(seed);
    const std::uint32_t planes = 1 + random.below(2);
    const std::uint32_t leaves = 3 + random.below(2);
    const std::uint32_t spines = 2 + random.below(4);
    const std::uint32_t hosts = 1 + random.below(2);
    const std::uint32_t host = random.below(leaves * hosts);
    loss = std::array{0.0, 0.005, 0.02, 0.03, 0.05, 0.05, 0.05, 0.1, 0.4, 1.0}.at(random.below(10));
    const bool is_cable = random.below(3) == 0;
    node = is_cable ? fmt::format("host{}", host) : "";
    link = fmt::format("plane{}/leaf{}/{}", random.below(planes), host / hosts,
                       is_cable ? node : fmt::format("spine{}", random.below(spines)));
    text = fmt::format(
        R"(schema = 'mrc-scenario/1'
workloads = [{{pattern = 'single', from = 0, to = 1, bytes = 1}}]
faults = [{}]
topology = {{planes = {}, leaves = {}, spines = {}, hosts_per_leaf = {}, forwarding = '{}'}})",
        loss == 0 ? "" : fmt::format("{{action = 'drop', where = '{}', probability = {}}}", link, loss),
        planes, leaves, spines, hosts, random.chance(0.5) ? "srv6" : "structured");
  }

  double loss;
  std::string node;  ///< Whose cable it is, if it is one.
  std::string link;
  std::string text;
};

TEST(HealthSweep, NoHealthyLinkOrNodeIsBlamedAndALossyLinkIsNamed) {
  int lossy = 0;
  int found = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    const Drawn drawn(Seed{seed});
    SCOPED_TRACE(drawn.text);
    const fabric::Scenario scenario = config::parse_scenario(drawn.text, "test", UINT64_MAX);
    const Fleet fleet = fleet_of(scenario);
    bool is_named = false;
    for (const Node& node : fleet.nodes) {
      Sheet sheet{&node};
      measure(Pairing(fleet), *make_simulated_fabric(scenario, {}, fleet), Seed{seed}, sheet);
      for (const Suspect& suspect : sheet.suspects) {
        EXPECT_THAT(suspect.links, ElementsAre(drawn.link)) << node.name;
        is_named = true;
      }
      if (node.name != drawn.node) {
        EXPECT_EQ(overall_state(sheet), State::baseline) << node.name;
      } else if (drawn.loss >= 0.05) {
        EXPECT_GT(overall_state(sheet), State::baseline) << node.name;
      }
    }
    lossy += drawn.loss >= 0.05 ? 1 : 0;
    found += drawn.loss >= 0.05 && is_named ? 1 : 0;
  }
  std::cout << "Named " << found << " of " << lossy << " links that lose 5 % or more\n";
  EXPECT_GE(100 * found, 95 * lossy);
}

TEST_F(Health, AStateThatWasSuppliedCanOnlyWorsenTheWhole) {
  Sheet sheet = sweep("");
  sheet.supplied[Part::thermal] = State::warning;
  EXPECT_EQ(overall_state(sheet), State::warning);
  sheet.supplied[Part::thermal] = State::baseline;
  sheet.error = "no agent";
  EXPECT_EQ(overall_state(sheet), State::not_measured);
}

}  // namespace
}  // namespace mrc::health
