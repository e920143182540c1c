// `mrc generate` and `mrc replay` with each backend, in a network namespace that the test has made.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

/// `listen N` captures so many frames at the far end, and `same FILE` compares their bytes with that file's.
const std::string cable = define_pair + R"sh(
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
pair near far
pcaps=')sh" MRC_SOURCE_DIR R"sh(/pcaps'
listen() { rm -f listening; timeout 20 dumpcap -q -i far -c $1 -B 16 -w heard.pcapng 2>listening & until grep -qs ^File listening; do kill -0 $!; sleep 0.02; done; }
bytes() { tshark -r "$1" -x 2>/dev/null | grep '^[0-9a-f]\{4\} '; }
same() { wait; [ -n "$(bytes heard.pcapng)" ] && cmp <(bytes "$1") <(bytes heard.pcapng); }
)sh";

class LiveTraffic : public NamespaceTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    NamespaceTest::SetUp();
    if (GetParam() == "dpdk") {
      need_dpdk();
    }
  }

  /// $send has the options for the near end.
  Output run(const std::string& script) const {
    return sh(cable + "send='--json --interface near --backend " + GetParam() + "'\n" + script, in_namespace);
  }
};

TEST_P(LiveTraffic, AReplayIsByteForByteWithTrimsFalseLengthsAndTags) {
  for (const std::string form : {"stale-trim", "srv6", "vlan"}) {
    const Output replay =
        run("f=$pcaps/forms/" + form + ".pcapng; listen 59; mrc replay $f $send --top-speed; same $f");
    ASSERT_EQ(replay.code, 0) << form << replay.err;
    EXPECT_EQ(replay.json()["frames"], 59);
  }
}

TEST_P(LiveTraffic, AReplayKeepsToItsPaceAndItsLimit) {
  const auto totals = [&](const std::string& options) {
    return run("mrc generate --out a --size 1 --messages 11 --pps 100 >/dev/null; mrc replay a $send " +
               options)
        .json();
  };
  EXPECT_GE(totals("")["seconds"], 0.1);
  EXPECT_GE(totals("--speed 0.5")["seconds"], 0.2);
  EXPECT_EQ(totals("--top-speed --loop 7")["frames"], 77);
  EXPECT_LE(totals("--pps 50 --loop 1000000 --seconds 0.2")["frames"], 11);
}

TEST_P(LiveTraffic, WhatCannotBeSentAsItWasIsCountedOrRefused) {
  const Output snapped = run("mrc replay $pcaps/forms/snap-length.pcapng $send --top-speed");
  EXPECT_GT(snapped.json()["skipped_cut"], 0);
  EXPECT_EQ(snapped.json()["skipped_cut"].get<int>() + snapped.json()["frames"].get<int>(), 59);
  const Output jumbo = run("mrc generate --out a >/dev/null; ip link set near mtu 1500; mrc replay a $send");
  EXPECT_EQ(jumbo.code, 2);
  EXPECT_THAT(jumbo.err, HasSubstr("ip link set near mtu 9000"));
}

TEST_P(LiveTraffic, GeneratedTrafficFindsItsNeighbourAndBreaksNoRule) {
  const Output made = run(R"sh(ip address add 192.0.2.2/24 dev far; sysctl -qw net.ipv4.icmp_msgs_per_sec=0
listen 100
mrc generate $send --source 192.0.2.1 --destination 192.0.2.2 --qps 2 --size 10000 --messages 20 --trim 0.1 --mbps 100
wait; mrc check heard.pcapng --dut reference --json >verdicts
mrc decode heard.pcapng --json 2>/dev/null | head -1 | grep -q "\"eth.dst\":\"$(ip -br link show far | awk '{print $3}')\"")sh");
  ASSERT_EQ(made.code, 0) << made.err;
  EXPECT_EQ(made.json()["frames"], 120 + made.json()["trim"].get<int>());
  EXPECT_GT(json::parse(read("verdicts"))["capture"]["trimmed"], 0);
}

TEST_P(LiveTraffic, ARewrittenReplayIsJudged) {
  const std::string replay =
      "mrc replay " MRC_SOURCE_DIR "/pcaps/forms/srv6.pcapng --rewrite --live --json --backend " + GetParam();
  const Output sound = sh(replay);
  ASSERT_EQ(sound.code, 0) << sound.out << sound.err;
  EXPECT_EQ(verdicts(sound.json()["requirements"])["MRC-6.3-1"], "PASS");
  const Output broken = sh(replay + " --dut mutant:ack-credit-zero");
  EXPECT_EQ(verdicts(broken.json()["requirements"])["MRC-6.4-1"], "FAIL");
  EXPECT_EQ(sh(broken.json()["cases"][0]["rerun"]).code, 1);
}

INSTANTIATE_TEST_SUITE_P(, LiveTraffic, ::testing::Values("pcap", "dpdk"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace mrc::cli::testing
