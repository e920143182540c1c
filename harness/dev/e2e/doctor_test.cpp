// `mrc doctor`, and the same checks before a run, on broken rigs in a network namespace that the test has
// made.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

const std::string two_cables = define_pair + "pair t0 d0; pair t1 d1\n";
const std::string two_plane_endpoint =
    "'mrc', 'endpoint', '--interface', 'd0', '--interface', 'd1', '--address', '2001:db8::2'";

class Doctor : public NamespaceTest {
 protected:
  void write_rig(const std::string& command = two_plane_endpoint,
                 const std::string& planes = "{interface = 't0'}, {interface = 't1'}") const {
    write("rig.toml", "schema = 'mrc-rig/1'\nagent.command = [" + command + "]\nplanes = [" + planes +
                          "]\nnetwork = {tester_address = '2001:db8::1', device_address = '2001:db8::2'}\n");
  }

  /// Each problem as its level, its check, its subject and its mend.
  static std::vector<std::string> problems(const json& checks) {
    std::vector<std::string> lines;
    for (const json& check : checks) {
      if (check["status"] != "ok" && check["id"] != "jitter") {
        const auto text = [&](const char* key) {
          return check[key].is_null() ? "-" : check[key].get<std::string>();
        };
        lines.push_back(text("status") + " " + text("id") + " " + text("subject") + ": " + text("mend"));
      }
    }
    return lines;
  }

  /// After `damage`, the doctor and a run both end with this problem, and the run holds nothing against the
  /// device.
  void expect_error(const std::string& damage, const std::string& problem) const {
    const Output doctor = sh(two_cables + damage + "\nmrc doctor --rig rig.toml --json", in_namespace);
    ASSERT_EQ(doctor.code, 2) << doctor.out << doctor.err;
    EXPECT_THAT(problems(doctor.json()["checks"]), ::testing::Contains(::testing::StartsWith(problem)));
    const Output run = sh(two_cables + damage + "\nmrc run --rig rig.toml --json", in_namespace);
    EXPECT_EQ(run.code, 2);
    const json report = run.json();
    EXPECT_EQ(problems(report["rig_checks"]), problems(doctor.json()["checks"]));
    EXPECT_EQ(count(report["cases"], "ERROR"), report["cases"].size());
    EXPECT_EQ(count(report["requirements"], "FAIL"), 0);
  }
};

TEST_F(Doctor, ASoundRigPassesEveryCheckAndIsLeftAsItWas) {
  write_rig();
  const Output run = sh(two_cables + R"sh(state() { ip -d -o link | sed 's/state [A-Z]*//; s/NO-CARRIER,//'; }
before="$(state)"; mrc doctor --rig rig.toml --json; [ "$before" = "$(state)" ])sh",
                        in_namespace);
  ASSERT_EQ(run.code, 0) << run.out << run.err;
  const json report = run.json();
  EXPECT_THAT(problems(report["checks"]), ::testing::IsEmpty());
  std::set<std::string> ids;
  for (const json& check : report["checks"]) {
    ids.insert(check["id"]);
  }
  EXPECT_EQ(
      json(ids).dump(),
      R"(["address","agent","device","ev-order","exchange","forwarding","host","jitter","link","loss","memlock","memory",)"
      R"("mtu","neighbour","offloads","path","path-mtu","ports","privileges","receive","roce","send"])");
  EXPECT_THAT(sh("mrc doctor").out, HasSubstr("This host can run the suite"));
}

/// The address has no subnet, or the kernel would route frames in a loop once its addresses had settled.
TEST_F(Doctor, EachWarningsMendWorks) {
  write_rig();
  const std::string damage =
      "ip address add 2001:db8::1/128 dev t1; ethtool -K t0 rx-gro-list on; sysctl -qw "
      "net.ipv6.conf.all.forwarding=1\n";
  const Output run = sh(two_cables + damage + R"sh(mrc doctor --rig rig.toml >text
mrc run --rig rig.toml --filter responder.write >report
sed -n 's/^ *try: //p' text | grep -v nice | bash -e >/dev/null; mrc doctor --rig rig.toml --json)sh",
                        in_namespace);
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(read("text"),
              ::testing::ContainsRegex(
                  "WARN  address.*WARN  offloads   t0.*WARN  forwarding t1.*The rig is ready, with"));
  EXPECT_THAT(read("report"), HasSubstr("Rig warning: t0 may join"));
  EXPECT_THAT(problems(run.json()["checks"]), ::testing::IsEmpty());
}

TEST_F(Doctor, AnAgentThatCannotLoadItsLibraryOrPinMemoryIsToldHow) {
  write("unloadable",
        "echo 'mrc-agent: error while loading shared libraries: libnv_mrc.so: not found' >&2; exit 127");
  write_rig("'sh', 'unloadable'");
  expect_error("", "error agent -: echo LIBRARY_FOLDER");

  // A length beyond the buffer makes the reference refuse.
  write("limited", R"sh(sed -u '/register_memory/s/"length":33554432/"length":33554433/' | "$@")sh");
  write_rig("'sh', 'limited', " + two_plane_endpoint);
  const Output run = sh(two_cables + "mrc doctor --rig rig.toml --json", in_namespace);
  EXPECT_EQ(run.code, 3) << run.err;
  EXPECT_THAT(problems(run.json()["checks"]),
              ::testing::ElementsAre(HasSubstr("warning memlock -: echo 'USER - memlock")));
}

TEST_F(Doctor, AnMtuOf1500IsAnErrorWhereverItIs) {
  write_rig();
  expect_error("ip link set t1 mtu 1500", "error mtu t1: ip link set t1 mtu 9000");
  expect_error("ip link set d0 mtu 1500", "error path-mtu t0: ip link set EACH_PORT_ON_THE_PATH mtu 9000");
  expect_error("ip link set d1 mtu 1500", "error path-mtu t1: ip link set EACH_PORT_ON_THE_PATH mtu 9000");
}

TEST_F(Doctor, APathThatLosesOnlyTheDevicesLongFramesIsAnError) {
  write_rig();
  expect_error("tc qdisc add dev d1 root tbf rate 10gbit burst 2000 limit 1m",
               "error path-mtu -: ip link set");
}

TEST_F(Doctor, ARigThatWillLeaveVerdictsUndecidedIsNotReady) {
  write_rig();
  const Output run = sh(define_pair + R"sh(pair t0 s0; pair s1 d0; pair t1 d1
ip link add hub type bridge; ip link set hub up; ip link set s0 master hub; ip link set s1 master hub
tc qdisc add dev s0 root tbf rate 20mbit burst 10k limit 32k
mrc doctor --rig rig.toml)sh",
                        in_namespace);
  EXPECT_EQ(run.code, 3);
  EXPECT_THAT(run.out, ::testing::ContainsRegex("WARN  path .*the path loses frames.*The rig is not ready"));
}

TEST_F(Doctor, ADownedPlaneIsAnErrorAtEitherEnd) {
  write_rig();
  expect_error("ip link set t1 down", "error link t1: ip link set t1 up");
  expect_error("ip link set d1 down", "error link t1: ip link set FAR_END up");
}

TEST_F(Doctor, APlaneThatGoesDownInMidRunIsAnError) {
  write_rig();
  // The bridge keeps the device's own link up, and so the device running.
  const Output run = sh(define_pair + R"sh(pair t0 d0; pair t1 s0; pair s1 d1
ip link add hub type bridge; ip link set hub up; ip link set s0 master hub; ip link set s1 master hub
mrc run --rig rig.toml --filter 'requestor.*' --out out >progress &
until grep -q PASS progress || ! kill -0 $!; do sleep 0.01; done
ip link set s0 down; wait $!)sh",
                        in_namespace);
  EXPECT_EQ(run.code, 2) << run.err;
  const json report = json::parse(read("out/report.json"));
  EXPECT_THAT(report["error"].get<std::string>(), HasSubstr("t1, plane 2 of 2, has no link"));
  EXPECT_EQ(count(report["requirements"], "FAIL"), 0);
}

TEST_F(Doctor, AMissingAgentIsAnErrorHereOrBehindAShell) {
  for (const char* command : {"'no-such-agent'", "'sh', '-c', 'no-such-agent'"}) {
    write_rig(command);
    expect_error("", "error agent -: ./dev agent");
  }
  write_rig("'sh -c true'");
  EXPECT_THAT(sh(two_cables + "mrc doctor --rig rig.toml", in_namespace).out,
              HasSubstr("its own element of the list"));
  write_rig("'sh', '-c', 'exit 255'");
  expect_error("", "error agent -: THE_RIGS_AGENT_COMMAND </dev/null");
}

TEST_F(Doctor, WritesWithNoDscpAreAnError) {
  write("unset.toml",
        "schema = 'mrc-profile/1'\nname = 'unset'\nmodel = 'reference'\n"
        "dscp = {no_trim = 0, trimmable = 0, trimmable_retx = 0, trimmed = 49, trimmed_lasthop = 50, control "
        "= 48}\n");
  write_rig(two_plane_endpoint + ", '--dut', 'unset.toml'");
  expect_error("", "error dscp -: mrc-agent --dscp 26");
}

TEST_F(Doctor, CablesInTheWrongPortsAreAnError) {
  write_rig(two_plane_endpoint, "{interface = 't1'}, {interface = 't0'}");
  expect_error("", "error ev-order");
}

TEST_F(Doctor, WithoutThePrivilegeNothingIsOpened) {
  write_rig();
  const Output run =
      sh(two_cables + "setpriv --bounding-set=-net_raw mrc doctor --rig rig.toml --json", in_namespace);
  EXPECT_THAT(problems(run.json()["checks"]),
              ::testing::ElementsAre(HasSubstr("error privileges -: sudo setcap cap_net_raw+ep /")));
}

}  // namespace
}  // namespace mrc::cli::testing
