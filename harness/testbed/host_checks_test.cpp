#include "harness/testbed/host_checks.hpp"

#include <gmock/gmock.h>

#include "harness/testbed/testbed.hpp"

namespace mrc::testbed {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

struct HostChecks : ::testing::Test {
  /// Each problem as its level, its check and its mend.
  std::vector<std::string> problems() const {
    RigChecks checks;
    check_host(facts, addressing, profile, checks);
    std::vector<std::string> lines;
    for (const RigCheck& found : checks.all()) {
      if (found.health != Health::ok) {
        lines.push_back(std::string(name(found.health)) + " " + std::string(found.check) + ": " + found.mend);
      }
    }
    return lines;
  }

  HostFacts facts{"/opt/my tools/mrc",
                  true,
                  std::nullopt,
                  {{.name = "eth1", .is_up = true, .mtu = 9000, .offloads = {"rx-gro"}}}};
  ports::Interface& eth1 = facts.interfaces[0];
  tester::Addressing addressing = default_addressing();
  tester::Profile profile{.pmtu = 4096};
};

TEST_F(HostChecks, EveryProblemIsListedWithItsMend) {
  EXPECT_THAT(problems(), IsEmpty());
  facts.may_use_raw_frames = false;
  facts.tester_address = {"eth0", 64};
  eth1 = {
      .name = "eth1", .mtu = 1500, .offloads = {"rx-gro", "rx-lro", "rx-gro-list"}, .forwards_ipv6 = true};
  EXPECT_THAT(problems(),
              ElementsAre("error privileges: sudo setcap cap_net_raw+ep '/opt/my tools/mrc'",
                          "warning address: ip address del 2001:db8::1/64 dev eth0",
                          "error link: ip link set eth1 up", "error mtu: ip link set eth1 mtu 9000",
                          "warning offloads: ethtool -K eth1 rx-gro-list off rx-lro off",
                          "warning forwarding: sysctl -w 'net/ipv6/conf/eth1/disable_ipv6=1'"));
}

TEST_F(HostChecks, SeveralReceiveQueuesMatterOnlyForASwitch) {
  eth1.receive_queues = 8;
  EXPECT_THAT(problems(), IsEmpty());
  profile.as_switch.emplace();
  EXPECT_THAT(problems(), ElementsAre("warning queues: ethtool -L eth1 combined 1"));
}

TEST_F(HostChecks, TheMtuMustHoldTheLongestPacketAndNoMore) {
  using enum tester::Encapsulation;
  for (const auto& [forms, needed] :
       {std::pair(std::vector{ip}, 4188U), {{ip, srv6}, 4228}, {{ip, srv6_srh}, 4252}}) {
    profile.encapsulations = forms;
    eth1.mtu = needed;
    EXPECT_THAT(problems(), IsEmpty());
    --eth1.mtu;
    EXPECT_THAT(problems(), ElementsAre(HasSubstr("error mtu")));
  }
}

TEST_F(HostChecks, ARoceNicIsSuspectOnlyOnRocesPort) {
  eth1.rdma_device = "mlx5_0";
  eth1.pci_address = "0000:3b:00.0";
  EXPECT_THAT(problems(), IsEmpty());
  profile.udp_port = wire::roce_udp_port;
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr(
                  "warning roce: devlink dev param set pci/0000:3b:00.0 name enable_roce value false")));
}

TEST_F(HostChecks, SoIsOneThatDpdkDrives) {
  facts.interfaces.clear();
  facts.pci_ports = {{.name = "0000:3b:00.0", .rdma_device = "mlx5_0", .pci_address = "0000:3b:00.0"}};
  profile.udp_port = wire::roce_udp_port;
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning roce: devlink dev param set pci/0000:3b:00.0")));
}

TEST(Jitter, OneLongStallOrManyShortOnesWarn) {
  std::vector<Duration> lateness(100, 80us);
  lateness[7] = 5ms;
  EXPECT_EQ(judge_jitter(lateness, {}).health, Health::ok);
  lateness[7] = 25ms;
  EXPECT_EQ(judge_jitter(lateness, {}).health, Health::warning);
  std::fill_n(lateness.begin(), 10, 2ms);
  EXPECT_EQ(judge_jitter(lateness, {}).health, Health::warning);
}

}  // namespace
}  // namespace mrc::testbed
