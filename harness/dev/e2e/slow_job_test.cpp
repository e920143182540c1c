// From a slow job's capture to its cause, as a user goes: the diagnosis, the files, an extract, a live pipe.
#include <numeric>

#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class SlowJob : public ProgramTest {
 protected:
  /// Makes links.pcapng, in which plane 1 loses packets on one link from 150 us on.
  void simulate(const std::string& forwarding = "srv6") const {
    write("job.toml",
          "schema = 'mrc-scenario/1'\n"
          "topology = {planes = 2, leaves = 3, spines = 2, hosts_per_leaf = 1, forwarding = '" +
              forwarding +
              "'}\n"
              "workloads = [{pattern = 'all_to_all', hosts = 'all', bytes = 4_000_000}]\n"
              "faults = [{action = 'drop', where = 'plane1/leaf2/spine1', probability = 0.3, from_us = "
              "150}]\n");
    ASSERT_EQ(sh("mrc sim job.toml --capture host0 --snaplen 256 --out . --overwrite").code, 0);
  }

  /// As Python's own reader takes it.
  json rows_of(const std::string& file) const {
    return sh("python3 -c 'import csv, json; print(json.dumps(list(csv.DictReader(open(\"" + file +
              "\")))))'")
        .json();
  }
};

TEST_F(SlowJob, TheSharedJobsTwoFaultsAreNamed) {
  const std::string scenario = MRC_SOURCE_DIR "/../shared/data/field/slow-job.toml";
  if (!std::filesystem::exists(scenario)) {
    GTEST_SKIP() << "../shared is not there";
  }
  const Output run = sh("mrc sim '" + scenario +
                        "' --capture host0 --out job >/dev/null; mrc check job/links.pcapng --json");
  EXPECT_EQ(run.code, 0);
  const json suspects = run.json()["suspects"];
  EXPECT_THAT(suspects.at(0)["title"].get<std::string>(),
              StartsWith("Loss at hops 2005 > 1003, seen on plane2/leaf0/host0,"));
  EXPECT_NEAR(suspects.at(0)["from_s"], 900e-6, 100e-6);
  EXPECT_THAT(suspects.at(1)["title"].get<std::string>(),
              StartsWith("Delay at hops 2001 > 1002, seen on plane1/leaf0/host0,"));
  EXPECT_NEAR(suspects.at(1)["from_s"], 1500e-6, 100e-6);
  EXPECT_EQ(suspects.at(2)["kind"], "congestion");
}

TEST_F(SlowJob, TheFilterSelectsTheSuspectsPacketsInStockWireshark) {
  for (const char* forwarding : {"srv6", "structured", "ecmp"}) {
    SCOPED_TRACE(forwarding);
    simulate(forwarding);
    const json suspect = sh("mrc check links.pcapng --json").json()["suspects"].at(0);
    write("filter", suspect["wireshark_filter"]);
    // Replies cross the link too, with ports of their own, so only writes are compared.
    const Output shown = sh(
        R"sh(tshark -r links.pcapng -Y "$(cat filter) && frame.len > 1000" -T fields -e frame.interface_name -e udp.srcport |
                                 sort -u | cut -f 2)sh");
    std::set<std::string> ports;
    for (const json& entropy : suspect["entropies"]) {
      ports.insert(entropy["udp_port"].dump() + "\n");
    }
    EXPECT_EQ(shown.out, std::accumulate(ports.begin(), ports.end(), std::string()))
        << suspect.dump(1) << shown.err;
  }
}

TEST_F(SlowJob, TheTablesAgreeWithTheReportAndKeepNamesAsText) {
  simulate();
  write("fleet.toml", R"(schema = 'mrc-fleet/1'
planes = 2
format = 'srv6'
spines = [{name = '=1+1, "t1"', value = 0x2001}]
nodes = [{name = '<b>a', address = '2001:db8::1', leaf = '@t0', leaf_usid = 0x1000, downlink_usid = 0xd000},
         {name = 'c', address = '2001:db8:2::1', leaf = 't0-2', leaf_usid = 0x1002, downlink_usid = 0xd000}]
)");
  const Output run = sh("mrc check links.pcapng --fleet fleet.toml --out out");
  ASSERT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr(R"(hops =1+1, "t1" (2001) > t0-2 (1002))"));
  const json report = json::parse(read("out/report.json"));
  const json connections = rows_of("out/connections.csv");
  ASSERT_EQ(connections.size(), 4U);
  int writes = 0;
  for (std::size_t i = 0; i < connections.size(); ++i) {
    EXPECT_EQ(std::stoi(connections[i]["responder_qpn"].get<std::string>(), nullptr, 16),
              report["connections"][i]["responder_qpn"]);
    EXPECT_EQ(connections[i]["writes"], report["connections"][i]["writes"].dump());
    writes += report["connections"][i]["writes"].get<int>();
    EXPECT_THAT(read("out/connection-pages/" + std::to_string(i + 1) + ".html"),
                ::testing::AllOf(HasSubstr("PSN against time"), HasSubstr("&lt;b&gt;a"),
                                 ::testing::Not(HasSubstr("<b>a"))));
  }
  std::set<std::string> suspected;
  for (const json& path : rows_of("out/paths.csv")) {
    writes -= std::stoi(path["writes"].get<std::string>());
    if (path["suspects"].get<std::string>().starts_with("loss 1")) {
      suspected.insert(path["hops"].get<std::string>() + " " + path["hop_names"].get<std::string>());
    }
  }
  EXPECT_EQ(writes, 0);
  EXPECT_THAT(suspected, ElementsAre(R"(0x1000 0x2001 0x1002 0xd000 '@t0 > =1+1, "t1" > t0-2 > c)"));
}

TEST_F(SlowJob, OneConnectionIsExtractedAndDecodedWhole) {
  simulate();
  const json whole = sh("mrc check links.pcapng --json").json()["connections"].at(1);
  const std::string qp = " --qp " + whole["requestor_qpn"].dump();
  ASSERT_EQ(sh("mrc extract links.pcapng --out one.pcapng" + qp).code, 0);
  EXPECT_THAT(sh("mrc check one.pcapng --json").json()["connections"], ElementsAre(whole));

  ASSERT_EQ(sh("mrc decode links.pcapng --fields 'bth.dqp, seth.ack_psn_offset,file' >rows.csv" + qp).code,
            0);
  const json rows = rows_of("rows.csv");
  EXPECT_EQ(std::ranges::count_if(rows, [](const json& row) { return row["seth.ack_psn_offset"] != ""; }),
            whole["sacks"]);
  EXPECT_EQ(std::stoi(rows.at(0)["bth.dqp"].get<std::string>(), nullptr, 16), whole["responder_qpn"]);
}

TEST_F(SlowJob, AMistakeIsNamedAndLosesNothing) {
  ASSERT_EQ(sh("mrc generate --messages 2 --out c; cp c before; echo mine >taken").code, 0);
  for (const auto& [command, code, words] :
       {std::tuple{"extract c --out taken", 2, "add --overwrite"},
        {"extract c --out ./c --overwrite", 2, "is being read"},
        {"extract c --qp 5 --out taken --overwrite", 3, "nothing was written"},
        {"decode c --fields bth.pns", 2, "bth.psn"},
        {"decode c --host ::9", 3, "No frame is among those selected"},
        {"check c --from 2 --until 1", 2, "--from is later"},
        {"check <(cat c) --qp 0x1000", 2, "needs a file"}}) {
    const Output run = sh(std::string("mrc ") + command);
    EXPECT_EQ(run.code, code) << command;
    EXPECT_THAT(run.err, HasSubstr(words));
  }
  EXPECT_EQ(read("taken"), "mine\n");
  EXPECT_EQ(read("c"), read("before"));
}

TEST_F(SlowJob, ASilentPipeStillGetsASummary) {
  // The sorter holds the latest 250 ms back, so the capture is longer than that.
  const Output run = sh(R"(mrc generate --size 256 --messages 1000 --pps 1000 --out c >/dev/null
(cat c; for i in $(seq 600); do grep -q 'So far' live && break; sleep 0.1; done) | mrc check - --json 2>live)");
  EXPECT_EQ(run.json()["capture"]["frames"], 1000);
  EXPECT_THAT(read("live"),
              ::testing::ContainsRegex("So far: 1000 frames read, 7[0-9][0-9] judged, 1 connection"));
}

TEST_F(SlowJob, AFileThatIsCutShortWhileItIsReadGivesNoWrongFrame) {
  const Output run = sh(R"(mrc generate --size 256 --messages 50000 --out c >/dev/null
mrc decode c | (read; truncate -s 0 c; grep -c BAD-ICRC); exit ${PIPESTATUS[0]})");
  EXPECT_EQ(run.out, "0\n");
  EXPECT_EQ(run.code, 2);
  EXPECT_THAT(run.err, HasSubstr("cut short"));
}

TEST_F(SlowJob, ADiffOfTwoSweepsNamesTheLinkThatWentBadOrWasMended) {
  ASSERT_EQ(sh("s() { mrc health link-failure --probes 10 \"$@\"; }; s --node host0 --at 0 --out good; "
               "s --node host0 --out bad; s --node host40 --at 0 --out other")
                .code,
            0);
  const Output worse = sh("mrc report --diff good bad --json");
  EXPECT_EQ(worse.code, 1);
  const json link = worse.json()["changes"].at(0);
  EXPECT_EQ(link["id"], "link plane0/leaf0/spine3");
  EXPECT_EQ(json({link["change"], link["before"], link["after"]}), json({"regression", "BASELINE", "ALERT"}));
  const Output better = sh("mrc report --diff bad good");
  EXPECT_EQ(better.code, 0);
  EXPECT_THAT(better.out, ::testing::ContainsRegex("mended +link plane0/leaf0/spine3: ALERT -> BASELINE"));
  EXPECT_THAT(sh("mrc report --diff bad other").out, HasSubstr("no longer judged: 3; mended: 0"));
}

}  // namespace
}  // namespace mrc::cli::testing
