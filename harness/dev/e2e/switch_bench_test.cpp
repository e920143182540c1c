// `mrc run` against switches on a real wire. Every frame stays inside network namespaces that the test has
// made.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class SwitchBench : public NamespaceTest {
 protected:
  void expect_all_rows(const std::string& options) const {
    const Output run = sh("mrc run --dut reference-switch --live --json " + options);
    ASSERT_EQ(run.code, 0) << run.err;
    const json report = run.json();
    EXPECT_EQ(report["environment"], "live");
    EXPECT_EQ(count(report["requirements"], "PASS"), 14U);
    EXPECT_EQ(count(report["cases"], "PASS"), report["cases"].size());
  }
};

TEST_F(SwitchBench, TheReferencePassesEveryRow) {
  expect_all_rows("");
}

TEST_F(SwitchBench, TheReferencePassesEveryRowOverDpdk) {
  need_dpdk();
  if (!IsSkipped()) {
    expect_all_rows("--backend dpdk");
  }
}

TEST_F(SwitchBench, AMutantFailsAsInVirtualTime) {
  const std::string run =
      "mrc run --dut mutant:switch-trim-repairs-udp-length --filter 'switch.trim-*' --json";
  const Output live = sh(run + " --live");
  EXPECT_EQ(live.code, 1);
  EXPECT_EQ(verdicts(live.json()["cases"]), verdicts(sh(run).json()["cases"]));
}

/// The host's kernel is the switch. Its hooks are logged, and a shell's `case` can come before each.
class LinuxSwitch : public NamespaceTest {
 protected:
  Output run(const std::string& before = "",
             const std::string& options = "--dut linux-host --filter switch.data-intact",
             const std::string& edit = "") const {
    write("on-switch", "#!/bin/bash\necho \"$*\" >>log\nreal=" + folder + "/on-switch\ncase $1 in " + before +
                           " esac\nexec $real \"$@\"\n");
    return sh("chmod +x on-switch; : >log; sed '" + edit + "' " + folder + "/rig.toml >rig.toml\n" + folder +
              "/lab namespace mrc run --rig rig.toml --json " + options);
  }

  void expect_error(const Output& output, const std::string& cause, const std::string& hooks) const {
    ASSERT_EQ(output.code, 2) << output.err;
    EXPECT_THAT(output.json()["error"].get<std::string>(), HasSubstr(cause));
    EXPECT_EQ(count(output.json()["requirements"], "FAIL"), 0U);
    EXPECT_EQ(read("log"), hooks);
  }

  const std::string folder = MRC_SOURCE_DIR "/vendors/switches/linux";
  const std::string congest = "--dut linux-host --filter switch.no-pause";
};

TEST_F(LinuxSwitch, TheHostsKernelPassesEcmpAndFailsOnlyForNeverMarking) {
  const Output output = run("", "--dut linux-host");
  ASSERT_EQ(output.code, 1) << output.out << output.err;
  const json report = output.json();
  EXPECT_EQ(verdicts(report["requirements"])["MRC-9.3.3-1"], "PASS");
  EXPECT_EQ(count(report["cases"], "PASS"), 9U);
  EXPECT_EQ(count(report["cases"], "NOT_APPLICABLE"), report["cases"].size() - 10);
  EXPECT_EQ(verdicts(report["cases"])["switch.ecn-marks"], "FAIL");
  EXPECT_EQ(report["device"]["firmware"].get<std::string>() + "\n", sh("uname -sr").out);
  EXPECT_THAT(report["cases"][0]["counters"].get<std::string>(), HasSubstr("qdisc tbf"));
}

TEST_F(LinuxSwitch, AHashWithoutTheFlowLabelIsCaught) {
  const Output output =
      run("version) nsenter -t $(<$MRC_LAB/pid) -n sysctl -qw net.ipv6.fib_multipath_hash_fields=0x37;;",
          "--dut linux-host --filter 'switch.ecmp-*-spread'");
  EXPECT_THAT(verdicts(output.json()["cases"]),
              ::testing::ElementsAre(std::pair("switch.ecmp-label-spread", "WARN"),
                                     std::pair("switch.ecmp-port-spread", "PASS")));
}

TEST_F(LinuxSwitch, AHookThatFailsOrHangsIsAnErrorAndTheSwitchIsCleanedUp) {
  expect_error(run("setup) echo no such port >&2; exit 3;;"),
               "the setup hook exited with status 3 (its last words: no such port)", "setup\ncleanup\n");
  expect_error(run("version) sleep 60;;", "--dut linux-host", R"(s/^\[hooks\]/&\ntimeout_ms = 4000/)"),
               "the version hook did not end within", "setup\nversion\ncleanup\n");
  expect_error(run("block) exit 1;;", congest), "the block hook exited",
               "setup\nversion\nblock eth2\nrelease eth2\ncleanup\n");
  expect_error(run("release) exit 1;;", congest), "the release hook exited",
               "setup\nversion\nblock eth2\nrelease eth2\nrelease eth2\ncleanup\n");
  expect_error(run("cleanup) exit 1;;"), "the cleanup hook exited", "setup\nversion\ncounters\ncleanup\n");
}

TEST_F(LinuxSwitch, CountersThatCannotBeReadCostNoVerdict) {
  const Output output = run("counters) exit 1;;");
  EXPECT_EQ(output.code, 0);
  EXPECT_THAT(output.json()["cases"][0]["notes"].dump(), HasSubstr("There are no counters"));
}

TEST_F(LinuxSwitch, AfterASignalTheHookEndsAndThenTheQueueIsReleasedAndTheSwitchCleanedUp) {
  for (const std::string signal : {"INT", "TERM", "HUP"}) {
    const Output output = run("block) kill -" + signal + " $PPID; sleep 0.3; echo done >>log;;", congest);
    EXPECT_EQ(output.code, 2) << signal;
    EXPECT_THAT(output.out, HasSubstr(R"("interrupted": true)"));
    EXPECT_EQ(read("log"), "setup\nversion\nblock eth2\ndone\nrelease eth2\ncleanup\n");
  }
}

TEST_F(LinuxSwitch, ABlockHookThatDoesNothingIsInconclusive) {
  const Output output = run("block) exit 0;;", congest);
  EXPECT_EQ(output.code, 3);
  EXPECT_THAT(output.out, HasSubstr("Check that the block hook holds this class back"));
}

TEST_F(LinuxSwitch, SwappedCablesAndAShortMtuAreErrors) {
  expect_error(run("", "--dut linux-host", "s/tester2/spare/; s/tester3/tester2/; s/spare/tester3/"),
               "2001:db8:11::1", "setup\nversion\ncleanup\n");
  ASSERT_EQ(sh("sed 's/^name/pmtu = 4096\\nname/' " MRC_SOURCE_DIR
               "/vendors/profiles/linux-host.toml >profile.toml")
                .code,
            0);
  expect_error(
      run("version) nsenter -t $(<$MRC_LAB/pid) -n ip -6 route add 2001:db8:12::2 dev eth3 mtu lock 1280;;",
          "--dut profile.toml"),
      "raise the switch's MTU", "setup\nversion\ncleanup\n");
}

}  // namespace
}  // namespace mrc::cli::testing
