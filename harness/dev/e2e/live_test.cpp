// The program on a real wire. Every frame stays inside a network namespace that the test has made.

#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Pair;

const std::string veth = define_pair + "pair t0 d0\n";

class Live : public NamespaceTest {
 protected:
  /// `agent` is a shell command. `network` and `planes` add lines to those parts.
  void write_rig(const std::string& agent, const std::string& tester = "2001:db8::1",
                 const std::string& device = "2001:db8::2", const std::string& network = "",
                 const std::string& planes = "") const {
    write("rig.toml", "schema = \"mrc-rig/1\"\n[agent]\ncommand = ['bash', '-c', '" + agent +
                          "']\ntimeout_ms = 4000\n" + "[network]\ntester_address = '" + tester +
                          "'\ndevice_address = '" + device + "'\n" + network +
                          "\n[[planes]]\ninterface = 't0'\n" + planes);
  }

  void expect_virtual_verdicts(const Output& live) const {
    const json simulated = sh("mrc run --json").json();
    ASSERT_THAT(live.code, ::testing::AnyOf(0, 3)) << live.out << live.err;
    EXPECT_EQ(live.json()["environment"], "live");
    const json report = live.json();
    auto cases = verdicts(simulated["cases"]);
    auto requirements = verdicts(simulated["requirements"]);
    for (const json& one : report["cases"]) {
      if (is_spoilt_by_load(one)) {
        cases[one["id"]] = "INCONCLUSIVE";
        for (const json& finding : one["findings"]) {
          requirements[finding["requirement"]] = "INCONCLUSIVE";
        }
      }
    }
    json not_passed;
    std::ranges::copy_if(report["cases"], std::back_inserter(not_passed),
                         [](const json& one) { return one["verdict"] != "PASS"; });
    EXPECT_EQ(verdicts(report["cases"]), cases) << not_passed.dump(1);
    EXPECT_EQ(verdicts(report["requirements"]), requirements);
    EXPECT_TRUE(live.code == 0 || !not_passed.empty());
  }

  /// The run must end as an ERROR with this cause, and hold nothing against the device.
  static void expect_error(const Output& run, const std::string& cause) {
    ASSERT_EQ(run.code, 2) << run.err;
    const json report = run.json();
    EXPECT_THAT(report["error"].get<std::string>(), HasSubstr(cause));
    EXPECT_EQ(report["complete"], false);
    EXPECT_EQ(report["cases"].back()["verdict"], "ERROR");
    EXPECT_EQ(count(report["requirements"], "FAIL"), 0U);
  }
};

const std::string endpoint = "mrc endpoint --interface d0 --address 2001:db8::2";
const std::string run_rig = "mrc run --rig rig.toml --json";

// It hands out the same QPNs, keys and addresses again and again, as hardware does.
TEST_F(Live, GivesTheSameVerdictsAsVirtualTime) {
  expect_virtual_verdicts(sh("mrc run --live --dut variant:lowest-free-numbers --json"));
}

TEST_F(Live, AScriptFindsItsBugAndTheReportHasTheRigWithoutItsCommand) {
  const std::string script = " --script two-trims-and-a-lost-sack";
  EXPECT_EQ(sh("mrc run --live --dut mutant:stalls-on-two-trims-and-a-lost-sack" + script).code, 1);
  write_rig("PASSWORD=hunter2 " + endpoint);
  const Output run = sh(veth + run_rig + script + " --out out", in_namespace);
  const json one = run.json()["cases"][0];
  EXPECT_TRUE(one["verdict"] == "PASS" || is_spoilt_by_load(one)) << one;
  EXPECT_THAT(read("out/setup/rig.toml"), HasSubstr("2001:db8::2"));
  EXPECT_THAT(read("out/report.html"), ::testing::ContainsRegex("Linux [0-9].*veth"));
  EXPECT_EQ(sh("grep -r hunter2 out").code, 1);
}

class LiveDpdk : public Live {
 protected:
  void SetUp() override {
    Live::SetUp();
    need_dpdk();
  }
};

TEST_F(LiveDpdk, GivesTheSameVerdictsAsVirtualTimeOverAfPacket) {
  expect_virtual_verdicts(sh("mrc run --live --backend dpdk --json"));
}

TEST_F(LiveDpdk, GivesTheSameVerdictsAsVirtualTimeOverMemif) {
  write("rig.toml", R"(schema = 'mrc-rig/1'
agent.command = ['mrc', 'endpoint', '--backend', 'dpdk', '--address', '2001:db8::2',
                 '--interface', 'net_memif0,id=0', '--interface', 'net_memif1,id=1']
network = {tester_address = '2001:db8::1', device_address = '2001:db8::2', device_sid = 'fcbb:bbbb:2::', bare_cable = true}
planes = [{interface = 'net_memif0,id=0,role=server'}, {interface = 'net_memif1,id=1,role=server'}]
)");
  expect_virtual_verdicts(sh(run_rig + " --backend dpdk", in_namespace));
}

TEST_F(LiveDpdk, KeepsVlanTagsAndLeavesTheInterfacesAsTheyWere) {
  write_rig("exec " + endpoint + " --vlan 7 --backend dpdk", "2001:db8::1", "2001:db8::2", "vlan = 7");
  const Output run = sh(
      veth + run_rig + " --backend dpdk --filter responder.write\nip -d link show t0 >after", in_namespace);
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(read("after"), ::testing::ContainsRegex("UP,LOWER_UP> mtu 9000.*promiscuity 0"));
}

TEST_F(LiveDpdk, APortThatDpdkCannotMakeIsAnErrorInItsWords) {
  const Output run =
      sh("mrc endpoint --backend dpdk --interface net_memif0,role=boss --address ::2", in_namespace);
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err, ::testing::ContainsRegex("DPDK .*boss"));
  EXPECT_THAT(sh("mrc endpoint --interface 0000:3b:00.0 --address ::2").err, HasSubstr("add --backend dpdk"));
}

TEST_F(Live, CatchesAMutant) {
  const Output run = sh("mrc run --live --dut mutant:bitmap-off-by-one --filter responder.bitmap");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(run.out, HasSubstr("FAIL MRC-7.5.2.2-1"));
  EXPECT_THAT(run.out, HasSubstr("--live --filter responder.bitmap"));
}

TEST_F(Live, NeedsNoRootAndLeavesNothingBehind) {
  // A copy with a name of its own, which an unprivileged user can reach and which no other process has.
  const Output run = sh(R"sh(set -e
cp "$(command -v mrc)" mrc-copy; chmod 755 .
[ "$(id -u)" != 0 ] || drop="setpriv --reuid=65534 --regid=65534 --clear-groups"
before="$(ip -o link; ip netns; ls)"
$drop ./mrc-copy run --live --filter '*.psn-wrap'
[ "$before" = "$(ip -o link; ip netns; ls)" ]
[ -z "$(find /proc/[0-9]*/exe -maxdepth 0 -lname "$PWD/mrc-copy" 2>/dev/null)" ])sh");
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("2 PASS"));
}

TEST_F(Live, RunsOverIpv4InAVlanWithASecondPlane) {
  write_rig("exec mrc endpoint --interface d0 --interface d1 --address 192.0.2.2 --vlan 100", "192.0.2.1",
            "192.0.2.2", "vlan = 100", "[[planes]]\ninterface = 't1'\n");
  const Output run = sh(veth + "pair t1 d1\n" + run_rig + " --filter 'responder.*'", in_namespace);
  ASSERT_THAT(run.code, ::testing::AnyOf(0, 3)) << run.err;
  const json report = run.json();
  auto not_passed = verdicts(report["cases"]);
  for (const json& one : report["cases"]) {
    if (is_spoilt_by_load(one)) {
      not_passed.erase(one["id"]);
    }
  }
  std::erase_if(not_passed, [](const auto& entry) { return entry.second == "PASS"; });
  EXPECT_THAT(not_passed, ::testing::ElementsAre(Pair("responder.decapsulated", "NOT_APPLICABLE"),
                                                 Pair("responder.encapsulated", "NOT_APPLICABLE")))
      << "only SRv6 needs IPv6";
}

// The kernel must resolve both of our ends, and they must resolve it.
TEST_F(Live, RunsThroughALinuxRouterOnBothIpVersions) {
  const auto run_between = [&](const std::string& near, const std::string& far, const std::string& length) {
    write("router.sh",
          "ip link set d0 up; ip address add " + near + "9" + length + " dev d0\n" +
              "ip link set r1 up; ip address add " + far + "9" + length + " dev r1\n" +
              "echo 1 | tee /proc/sys/net/ipv4/ip_forward >/proc/sys/net/ipv6/conf/all/forwarding\n");
    write_rig("exec mrc endpoint --interface d1 --address " + far + "2 --gateway " + far + "9", near + "1",
              far + "2", "", "gateway = '" + near + "9'");
    const Output run = sh(veth + R"sh(pair r1 d1
unshare --net sleep 60 & router=$!
trap 'kill $router' EXIT
while [ /proc/$router/ns/net -ef /proc/$$/ns/net ]; do sleep 0.01; done
ip link set d0 netns $router; ip link set r1 netns $router
nsenter --target $router --net bash -e router.sh
mrc run --rig rig.toml --json --filter '*.psn-wrap')sh",
                          in_namespace);
    ASSERT_EQ(run.code, 0) << near << run.err;
    EXPECT_EQ(count(run.json()["cases"], "PASS"), 2U);
  };
  run_between("192.0.2.", "198.51.100.", "/24");
  run_between("2001:db8:1::", "2001:db8:2::", "/64 nodad");
}

// The queue is so slow that even a tester under sanitizers, on a busy host, overruns it.
TEST_F(Live, TailDropOnABridgeIsNotHeldAgainstTheDevice) {
  write_rig("exec mrc endpoint --interface d1 --address 2001:db8::2");
  const Output run = sh(veth + R"sh(pair s1 d1
ip link add hub type bridge; ip link set hub up; ip link set d0 master hub; ip link set s1 master hub
tc qdisc add dev s1 root tbf rate 2mbit burst 10k limit 12k
mrc run --rig rig.toml --filter responder.ooo-count)sh",
                        in_namespace);
  EXPECT_EQ(run.code, 3) << run.out << run.err;
  EXPECT_THAT(run.out, HasSubstr("the path loses frames"));
}

// The device's host has the address too, so its kernel answers a closed port.
TEST_F(Live, AMissingMarkFailsOnlyOnceThePathIsCleared) {
  const std::string agent = "mrc endpoint --interface d0 --address 2001:db8::2 --dut mutant:ce-not-reported";
  const std::string run =
      "mrc run --rig rig.toml --dut mutant:ce-not-reported --filter responder.congestion-mark";
  write_rig("exec " + agent);
  EXPECT_EQ(sh(veth + run, in_namespace).code, 3);
  EXPECT_EQ(sh(veth + "ip address add 2001:db8::2/64 dev d0 nodad\n" + run, in_namespace).code, 1);
  write_rig("exec " + agent, "2001:db8::1", "2001:db8::2", "bare_cable = true");
  EXPECT_EQ(sh(veth + run, in_namespace).code, 1);
}

TEST_F(Live, ADeadLinkIsAnError) {
  write_rig("exec mrc endpoint --interface d1 --address 2001:db8::2");
  expect_error(sh(veth + "pair t1 d1\n" + run_rig, in_namespace),
               "nothing on t0 answers neighbour discovery");
  expect_error(sh(veth + "ip link set t0 down\n" + run_rig, in_namespace), "ip link set t0 up");
}

TEST_F(Live, ASmallMtuIsAnError) {
  write_rig("exec " + endpoint);
  expect_error(sh(veth + "ip link set t0 mtu 1500\n" + run_rig, in_namespace), "exceeds the MTU of t0");
}

TEST_F(Live, AnAgentThatDiesHangsOrBabblesInMidRunIsAnError) {
  // Each passes on the agent's first 200 replies.
  write_rig("exec sed -u 200q < <(" + endpoint + ")");
  expect_error(sh(veth + run_rig, in_namespace), "the agent exited");
  write_rig(endpoint + " | sed -un 1,200p");
  expect_error(sh(veth + run_rig, in_namespace), "the agent did not answer");
  write_rig(endpoint + " | sed -u 200s/.*/rubbish/");
  expect_error(sh(veth + run_rig, in_namespace), "not a JSON object");
}

TEST_F(Live, CtrlCLeavesAValidPartialReport) {
  const Output run = sh(R"(set -m
mrc run --live --out out >progress &
until grep -q PASS progress || ! kill -0 $!; do sleep 0.02; done
kill -INT -- -$!
wait $!)");
  EXPECT_EQ(run.code, 2);
  const json report = json::parse(read("out/report.json"));
  EXPECT_EQ(report["interrupted"], true);
  EXPECT_GT(count(report["cases"], "PASS"), 0U);
  EXPECT_EQ(report["cases"].back()["verdict"], "NOT_TESTED");
  EXPECT_EQ(count(report["cases"], "ERROR") + count(report["cases"], "FAIL"), 0U);
  EXPECT_EQ(sh("xmllint --noout out/junit.xml").code, 0);
  EXPECT_THAT(read("out/report.html"), HasSubstr("The run was interrupted"));
}

}  // namespace
}  // namespace mrc::cli::testing
