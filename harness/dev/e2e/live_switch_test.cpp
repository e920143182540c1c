// Two `mrc endpoint` processes and `mrc switch`, each in a network namespace that the test has made.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

const std::string cables = define_pair + R"sh(
trap 'kill $(jobs -p)' EXIT
host() {
  pair $1 $2
  unshare --net sleep 300 &
  while [ /proc/$!/ns/net -ef /proc/$$/ns/net ]; do sleep 0.01; done
  ip link set $1 netns $!
  nsenter --target $! --net ip link set $1 up
}
host a0 s0; a="nsenter --target $! --net mrc endpoint --interface a0"
host b0 s1; b="nsenter --target $! --net mrc endpoint --interface b0 --seed 2"
)sh";

class LiveSwitch : public NamespaceTest {
 protected:
  /// Returns the switch's counters. `routed` puts the endpoints on two networks.
  json transfer(int megabytes, const std::string& arguments, bool routed = false) const {
    const std::string ends =
        routed ? R"("$a --address 2001:db8:1::1 --gateway 2001:db8:1::ff" )"
                 R"("$b --address 2001:db8:2::1 --gateway 2001:db8:2::ff" 2001:db8:1::1 2001:db8:2::1)"
               : R"("$a --address 192.0.2.1" "$b --address 192.0.2.2" 192.0.2.1 192.0.2.2)";
    const Output run = sh(cables + "mrc switch --seconds 200 --json " + arguments + " >counters &\n" +
                              MRC_BINARY_DIR "/../tests/transfer " + std::to_string(megabytes) + " " + ends +
                              "\nkill -INT $!; wait $!",
                          in_namespace);
    EXPECT_EQ(run.code, 0) << run.err;
    EXPECT_EQ(run.out, std::to_string(megabytes) + "000000 bytes intact\n");
    return json::parse(read("counters"));
  }
};

TEST_F(LiveSwitch, Moves100MegabytesIntactThroughACongestedPort) {
  write("switch.toml", R"(schema = "mrc-switch/1"
ports = [{interface = "s0", gbps = 10}, {interface = "s1", gbps = 0.2}]
queues = {data_bytes = 20_000}
)");
  const json port = transfer(100, "switch.toml")["ports"][1];
  EXPECT_GT(port["sent_bytes"], 100'000'000);
  EXPECT_GT(port["marked"], 0) << port;
  EXPECT_GT(port["trimmed"], 0) << port;
}

TEST_F(LiveSwitch, RoutesAndSurvivesEveryScriptedFault) {
  write("switch.toml", R"(schema = "mrc-switch/1"
ports = [{interface = "s0", address = "2001:db8:1::ff", neighbour = "2001:db8:1::1"},
         {interface = "s1", address = "2001:db8:2::ff", neighbour = "2001:db8:2::1"}]
routes = [{prefix = "2001:db8:1::/64", ports = ["s0"]}, {prefix = "2001:db8:2::/64", ports = ["s1"]}]
faults = [{action = "drop", port = "s1", only = "data", skip = 10, count = 3},
          {action = "drop", port = "s0", only = "control", skip = 5, count = 4},
          {action = "trim", port = "s1", skip = 100, count = 5},
          {action = "mark", port = "s1", skip = 200, count = 6},
          {action = "delay", port = "s1", skip = 300, count = 7, delay_ms = 2}]
)");
  const json counters = transfer(5, "switch.toml", /*routed=*/true);
  EXPECT_EQ(counters["fault_hits"], json({3, 4, 5, 6, 7}));
}

TEST_F(LiveSwitch, APlainBridgeNeedsNoFile) {
  EXPECT_GT(transfer(2, "--interface s0 --interface s1")["ports"][1]["sent_bytes"], 2'000'000);
}

TEST_F(LiveSwitch, ForwardsThroughDpdk) {
  need_dpdk();
  if (!IsSkipped()) {
    EXPECT_GT(transfer(20, "--backend dpdk --interface s0 --interface s1")["ports"][1]["sent_bytes"],
              20'000'000);
  }
}

TEST_F(LiveSwitch, AFailedLinkCarriesNothing) {
  write("switch.toml", R"(schema = "mrc-switch/1"
ports = [{interface = "s0"}, {interface = "s1"}]
faults = [{action = "fail", port = "s1"}]
)");
  const Output run = sh(
      cables +
          "mrc switch --seconds 60 --json switch.toml >counters &\n" MRC_BINARY_DIR
          R"(/../tests/transfer 1 "$a --address 192.0.2.1" "$b --address 192.0.2.2" 192.0.2.1 192.0.2.2 || true
kill -INT $!; wait $!)",
      in_namespace);
  EXPECT_THAT(run.err, HasSubstr("192.0.2.2 is not reachable"));
  EXPECT_GT(json::parse(read("counters"))["fault_hits"][0], 0);
}

}  // namespace
}  // namespace mrc::cli::testing
