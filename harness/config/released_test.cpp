// Files as the last release took them. They are never edited.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "harness/config/fleet.hpp"
#include "harness/config/lab.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/rig.hpp"
#include "harness/config/scenario_file.hpp"
#include "harness/config/switch_file.hpp"
#include "harness/config/switch_rig.hpp"

namespace mrc::config {
namespace {

struct Released : ::testing::Test {
  std::filesystem::path folder = MRC_SOURCE_DIR "/harness/dev/released";
  std::vector<std::string> ports{"eth1",    "eth2",    "eth3",    "eth4",    "tester0",
                                 "tester1", "tester2", "tester3", "tester4", "tester5"};
  tester::Profile profile = load_profile(folder / "profile.toml", {"reference"});
};

TEST_F(Released, AProfileARigAndALabOpenWhole) {
  EXPECT_EQ(profile.udp_port, 4791);
  EXPECT_EQ(profile.codepoints.trimmed_lasthop, Dscp{50});
  EXPECT_TRUE(profile.sprays_by_default);
  const Rig rig = load_rig(folder / "rig.toml", ports);
  EXPECT_EQ(rig.planes.size(), 4U);
  EXPECT_EQ(rig.agent_command.size(), 7U);
  EXPECT_EQ(rig.agent_timeout, std::chrono::minutes(1));
  const Lab lab = load_lab(folder / "lab.toml", ports, [&](const std::string& /*name*/) { return profile; });
  EXPECT_EQ(lab.members.at(1).name, "nic-b");
  EXPECT_THAT(lab.members.at(1).interfaces, ::testing::ElementsAre("eth3", "eth4"));
}

TEST_F(Released, ASwitchsFilesOpenWhole) {
  const tester::Profile claims = load_profile(folder / "switch-profile.toml", {});
  EXPECT_EQ(claims.as_switch.value().queue_bytes, 150'000U);
  const SwitchRig rig = load_switch_rig(folder / "switch-rig.toml", ports, claims.as_switch.value());
  EXPECT_EQ(rig.hooks.size(), 6U);
  EXPECT_TRUE(rig.layout.outputs.at(3).last_hop);
  const SwitchSetup bridge = load_switch(folder / "switch.toml", ports);
  EXPECT_EQ(bridge.ports.size(), 2U);
}

TEST_F(Released, AFleetAndAScenarioOpenWhole) {
  const Fleet fleet = load_fleet(folder / "fleet.toml");
  EXPECT_EQ(fleet.nodes.at(1).leaf, "t0-1");
  EXPECT_EQ(fleet.spines.at(1).value, 0x2001U);
  EXPECT_EQ(fleet.thresholds.at(Signal::flaps).alert, 5);
  std::ostringstream text;
  text << std::ifstream(folder / "scenario.toml").rdbuf();
  const fabric::Scenario scenario = parse_scenario(text.str(), "scenario.toml", UINT64_MAX);
  EXPECT_EQ(scenario.topology.hosts(), 64U);
  EXPECT_EQ(scenario.workloads.at(0).bytes, 300'000'000U);
  EXPECT_EQ(scenario.faults.at(0).impairment.from, std::chrono::microseconds(500));
}

}  // namespace
}  // namespace mrc::config
