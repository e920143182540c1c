// Scenarios and switch files.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "harness/config/places.hpp"
#include "harness/config/scenario_file.hpp"
#include "harness/config/switch_file.hpp"

namespace mrc::config {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

const std::string scenario = R"(schema = "mrc-scenario/1"
[topology]
leaves = 4
spines = 8
hosts_per_leaf = 8
[[workloads]]
pattern = "incast"
from = [8, "16-18"]
to = 0
bytes = 2_000_000
)";

const std::string router = R"(schema = "mrc-switch/1"
[[ports]]
interface = "eth1"
neighbour_mac = "02:00:00:00:00:01"
[[ports]]
interface = "eth2"
gbps = 0.5
address = "2001:db8::ff"
neighbour = "2001:db8::1"
[[routes]]
prefix = "2001:db8::/64"
ports = ["eth2"]
)";

std::string with(std::string text, const std::string& from, const std::string& to) {
  return from.empty() ? text + to : text.replace(text.find(from), from.size(), to);
}

SwitchSetup load(const std::string& text) {
  const std::string path = ::testing::TempDir() + "mrc-switch-" + std::to_string(getpid());
  std::ofstream(path) << text;
  const std::shared_ptr<void> cleanup(nullptr, [&](void*) { std::filesystem::remove(path); });
  return load_switch(path, {"eth1", "eth2"});
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

using Edits = std::vector<std::array<std::string, 3>>;

TEST(Scenario, DefaultsFollowFromTheTopology) {
  const fabric::Scenario parsed = parse_scenario(scenario, "dir/mine.toml", UINT64_MAX);
  EXPECT_EQ(parsed.name, "mine");
  EXPECT_NEAR(static_cast<double>(parsed.endpoint.nscc.base_rtt.count()), 9390, 10);
  EXPECT_NEAR(static_cast<double>(parsed.queues.data_bytes), 9390 * 12.5, 125);
  EXPECT_EQ(parsed.connection.retry.timeout, 7);
  EXPECT_EQ(parsed.workloads[0].hosts.size(), 4U);
}

TEST(Scenario, HostsComeAsRangesAndSteps) {
  const fabric::Topology topology{.leaves = 4, .hosts_per_leaf = 8};
  using fabric::HostId;
  EXPECT_THAT(parse_hosts("3-20/8", topology), ::testing::ElementsAre(HostId{3}, HostId{11}, HostId{19}));
  EXPECT_THAT(parse_hosts("all/16", topology), ::testing::ElementsAre(HostId{0}, HostId{16}));
  for (const char* bad : {"", "-1", "3-", "5-2", "1/0", "1/", "x", "1-2-3", "99999999999"}) {
    EXPECT_THROW(parse_hosts(bad, topology), InputError) << bad;
  }
  for (const char* bad : {"", "leaf", "leaf1/", "leaf1/leaf1", "leaf0/host8", "host1/spine0", "plane1"}) {
    EXPECT_THROW(parse_place(bad, topology), InputError) << bad;
  }
}

TEST(Scenario, WhatIsImpossibleIsRefusedWithItsKeyAndLimit) {
  const std::string fault = "[[faults]]\nwhere = 'spine1'\n";
  for (const auto& [from, to, message] :
       Edits{{"to = 0", "to = 32", "s:9: workloads.to names host 32, but the last host is 31"},
             {"to = 0", "to = 17", "workloads.to is host 17, which is also a sender"},
             {"[8,", "[17,", "workloads.from has host 17 twice"},
             {"leaves = 4", "leaves = 4\nhost_gbps = 0",
              "s:4: topology.host_gbps is 0; it should be from 0.001 to 3200"},
             {"leaves = 4", "leaves = 4\nlatency_us = nan", "topology.latency_us is nan"},
             {"spines = 8", "spines = 4090", "4098 ports; the limit is 4096"},
             {"2_000_000", "0", "workloads.bytes is 0"},
             {"2_000_000", "9_000_000_000", "the limit is time_limit_us = 1000000"},
             {"2_000_000", "2_000_000_000\nmessage_bytes = 1_000_000_000",
              "the limit is the 1024 MiB that is available"},
             {"\"incast\"", "\"incats\"", "did you mean 'incast'"},
             {"\"incast\"", "\"all_to_all\"", "workloads.from does not go with"},
             {"", "[srv6]\nsids = 'ua'", "srv6 needs forwarding"},
             {"", "[queues]\ndata_bytes = 4000", "queues.data_bytes is 4000; it should be from 4202"},
             {"", "[queues]\ntrim_bytes = 64", "queues.trim_bytes is 64; it should be from 82"},
             {"", "[queues]\necn_max_bytes = 1", "queues.ecn_max_bytes puts the start"},
             {"", "[[faults]]\naction = 'fail'\nwhere = 'spine8'",
              "faults.where names spine 8, but the last spine is 7"},
             {"", fault + "action = 'delay'", "faults.delay_us is missing"},
             {"", fault + "action = 'fail'\nprobability = 0.5", "faults.probability has no meaning"},
             {"", fault + "action = 'fail'\nnic_notices = true", "faults.nic_notices needs"},
             {"", fault + "action = 'drop'\nfrom_us = 5\nuntil_us = 5",
              "faults.until_us is not after from_us"}}) {
    const std::string text = with(scenario, from, to);
    EXPECT_THAT(error_of([&] { parse_scenario(text, "s", 1 << 30); }), HasSubstr(message));
  }
  const std::string huge = R"(schema = "mrc-scenario/1"
topology = {leaves = 512, spines = 256, hosts_per_leaf = 256}
workloads = [{pattern = "all_to_all", hosts = "all", bytes = 1}])";
  EXPECT_THAT(error_of([&] { parse_scenario(huge, "s", UINT64_MAX); }),
              HasSubstr("17179738112 flows; the limit is 65536"));
}

TEST(SwitchFile, DescribesARouterWithSidsAndFaults) {
  const SwitchSetup setup = load(router + R"([srv6]
format = "f1616"
block = "5f00::"
[[sids]]
usid = 0xe001
port = "eth2"
[[faults]]
action = "delay"
delay_ms = 1.5
)");
  EXPECT_EQ(setup.model.ports[1].rate, gigabits(0.5));
  EXPECT_EQ(setup.model.routing->routes[0].length, 64);
  EXPECT_EQ(to_string(setup.model.routing->block.container({wire::Usid{1}})), "5f00:1::");
  EXPECT_EQ(setup.model.routing->sids.at(wire::Usid{0xE001}), switching::PortId{1});
  EXPECT_EQ(setup.model.script[0].impairment.delay, 1500us);
}

TEST(SwitchFile, MistakesAreNamed) {
  for (const auto& [from, to, message] :
       Edits{{"\"eth2\"", "\"eth1\"", "listed twice"},
             {"[\"eth2\"]", "[\"eth3\"]", "none of the [[ports]]"},
             {"/64", "/129", "routes.prefix is"},
             {"/64", "", "routes.prefix is"},
             {"neighbour = \"2001:db8::1\"", "", "ports.neighbour is missing"},
             {"\"2001:db8::1\"", "\"192.0.2.1\"", "another IP version"},
             {"", "choice = 'hop_field'\nwidth = 8\noffset = 25", "from 0 to 24"},
             {"", "[srv6]\nblock = '5f00::1'", "only its first 32 bits"},
             {"", "[[faults]]\naction = 'drop'\nport = 'eth9'", "faults.port cannot be"}}) {
    const std::string text = with(router, from, to);
    EXPECT_THAT(error_of([&] { load(text); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace mrc::config
