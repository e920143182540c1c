// The program as a user meets it, in virtual time.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using Cli = ProgramTest;

TEST_F(Cli, AQpThatHasRunOutOfRetriesNeedNotReportAnMprOfZero) {
  const Output run =
      sh("mrc run --dut variant:two-paths --filter explore.requestor-fields --seed 11 --sequence "
         "q:retry=few:dynamic_mpr=on,w1,t:reason=no_bitmap:wait=yes,t,t,s:mpr=zero");
  EXPECT_THAT(run.out, ::testing::AllOf(HasSubstr("Cases:"), ::testing::Not(HasSubstr("WARN"))));
}

TEST_F(Cli, TheReferencePassesAndEveryFileIsWritten) {
  const Output run = sh("mrc run --out out");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.out, EndsWith("Report: out/report.html\n"));
  EXPECT_THAT(run.out + run.err, Not(HasSubstr("\x1b"))) << "a pipe gets plain text";

  const json report = json::parse(read("out/report.json"));
  EXPECT_EQ(report["schema"], "mrc-report/1");
  EXPECT_EQ(report["environment"], "virtual");
  EXPECT_GE(report["cases"].size(), 30U);
  EXPECT_EQ(count(report["cases"], "PASS"), report["cases"].size());
  EXPECT_EQ(report["requirements"].size(), 187U);
  EXPECT_EQ(verdicts(report["requirements"])["MRC-9.3.3-1"], "NOT_TESTED");
  for (const json& one : report["cases"]) {
    EXPECT_TRUE(exists("out/" + one["capture"].get<std::string>())) << one["id"];
  }
  EXPECT_EQ(sh("xmllint --xpath 'count(//testcase[not(*)])' out/junit.xml").out,
            std::to_string(report["cases"].size()) + "\n");
  EXPECT_THAT(read("out/report.html"), Not(HasSubstr("http"))) << "it fetches nothing";
}

TEST_F(Cli, AMutantFailsAndItsRerunCommandFindsTheSameThing) {
  const Output run =
      sh("mrc run --dut mutant:window-one-short --seed 42 --json --out out && xmllint --noout out/junit.xml");
  EXPECT_EQ(run.code, 1);
  EXPECT_EQ(run.out, read("out/report.json"));
  const json requirements = run.json()["requirements"];
  ASSERT_EQ(count(requirements, "FAIL"), 1U);
  const json failed = *std::find_if(requirements.begin(), requirements.end(),
                                    [](const json& r) { return r["verdict"] == "FAIL"; });
  EXPECT_EQ(failed["id"], "MRC-6.3.1-3");
  const json finding = failed["findings"][0];
  EXPECT_GE(finding["frame"], 1);
  EXPECT_EQ(sh("xmllint --xpath 'count(//failure)' out/junit.xml").out,
            std::to_string(count(run.json()["cases"], "FAIL")) + "\n");

  const Output rerun = sh(finding["rerun"].get<std::string>() + " --json");
  EXPECT_EQ(rerun.code, 1);
  ASSERT_EQ(rerun.json()["cases"].size(), 1U);
  EXPECT_EQ(rerun.json()["cases"][0]["findings"][0], finding);
}

TEST_F(Cli, ASwitchsFailureHasItsCaptureAndItsRerunCommand) {
  const json mutant = sh("mrc list mutants --json").json().back();
  const Output run = sh("mrc run --json --out out --dut mutant:" + mutant["name"].get<std::string>());
  const json report = run.json();
  const json row = *std::ranges::find(report["requirements"], mutant["requirement"],
                                      [](const json& r) { return r["id"]; });
  const json finding = row["findings"][0];
  const json failed =
      *std::ranges::find(report["cases"], finding["case"], [](const json& c) { return c["id"]; });
  EXPECT_TRUE(exists("out/" + failed["capture"].get<std::string>()));
  EXPECT_EQ(sh(finding["rerun"].get<std::string>() + " --json").json()["cases"][0]["findings"][0], finding);
  EXPECT_EQ(verdicts(report["requirements"])["MRC-6.4-1"], "NOT_TESTED");
}

TEST_F(Cli, ASwitchAndAnEndpointAreNotTakenForEachOther) {
  EXPECT_EQ(sh("mrc run --filter switch.trim-mark --json").json()["cases"][0]["verdict"], "PASS");
  for (const auto& [command, message] :
       {std::pair{"run --dut reference --filter 'switch.*'", "matches only cases for a switch"},
        std::pair{"run --dut reference-switch --filter 'responder.*'", "matches only cases for an endpoint"},
        std::pair{"run --dut linux-6.1", "describes a real device, so it needs --rig"},
        std::pair{"endpoint --dut reference-switch --interface lo --address ::2", "is a switch"}}) {
    const Output run = sh(std::string("mrc ") + command);
    EXPECT_EQ(run.code, 2);
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

TEST_F(Cli, TheRerunCommandOfARandomFailureHasItsShortSequence) {
  const json failed =
      sh("mrc run --dut mutant:drops-out-of-order --filter responder.random --json").json()["cases"][0];
  EXPECT_LT(failed["sequence"].get<std::string>().size(), 20U);
  EXPECT_EQ(sh(failed["rerun"].get<std::string>() + " --json").json()["cases"][0], failed);
}

TEST_F(Cli, AWrongRtxBitIsNotBlamedOnTheFieldsOfAnotherCopy) {
  for (const std::string steps : {"i1,c:rtx=flipped,i1,c:port=lowest:stamp=private,d0:port=lowest",
                                  "w0:length=three_over,t,c:port=low,d1:port=low"}) {
    const nlohmann::json report =
        sh("mrc run --dut mutant:sack-rtx-clear --filter explore.responder-fields --json --sequence " + steps)
            .json();
    for (const nlohmann::json& row : report["requirements"]) {
      EXPECT_EQ(row["verdict"] == "FAIL", row["id"] == "MRC-7.5.2.3-2") << row["id"] << " with " << steps;
    }
  }
}

TEST_F(Cli, AWarningIsReportedAndIsNoFailure) {
  const Output run = sh("mrc run --dut mutant:ce-as-bad-path");
  EXPECT_EQ(run.code, 0);
  EXPECT_THAT(run.out, HasSubstr("WARN MRC-7.5.2.3-4 (INFO, section 7.5.2.3)"));
}

TEST_F(Cli, TheSameSeedGivesTheSameCaptures) {
  EXPECT_EQ(sh("mrc run --seed 7 --out a && mrc run --seed 7 --out b && diff -r a/captures b/captures").code,
            0);
}

TEST_F(Cli, ANewRunLeavesNoStaleCaptureAndKeepsTheUsersFiles) {
  ASSERT_EQ(
      sh("mrc run --out out && touch out/captures/mine.pcapng && mrc run --out out --filter responder.write")
          .code,
      0);
  EXPECT_EQ(sh("ls out/captures").out, "mine.pcapng\npreflight.pcapng\nresponder.write.pcapng\n");
}

TEST_F(Cli, BadUsageGivesOneLineWithAMendAndExitTwo) {
  const std::string dscp = "[dscp]\nno_trim = 1\ntrimmed = 2\ncontrol = 3\n";
  write("real.toml", "schema = \"mrc-profile/1\"\n" + dscp);
  write("typo.toml", "schema = \"mrc-profile/1\"\npmut = 256\n" + dscp);
  for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
           {"rnu", "did you mean 'run'?"},
           {"run --fitler x", "did you mean '--filter'?"},
           {"run --seed", "missing"},
           {"run --seed -1", "--seed is '-1'"},
           {"run --out --json", "--out"},
           {"run --seed 1 --seed 2", "given twice"},
           {"run --sequence w8", "add --filter responder.random"},
           {"run --filter responder.random --sequence w8,y", "'y' is no step"},
           {"run --minutes 1", "add --deep"},
           {"run extra", "did not expect 'extra'"},
           {"run --filter 'nothing*' --json", "matches no case"},
           {"run --filter responder.wirte", "did you mean 'responder.write'?"},
           {"run --dut ack-credit-zero", "did you mean 'mutant:ack-credit-zero'?"},
           {"run --dut absent.toml", "absent.toml: cannot read it: No such file"},
           {"run --dut typo.toml", "typo.toml:2: pmut is an unknown key; did you mean 'pmtu'?"},
           {"run --dut real.toml", "needs --rig"},
           {"run --dut real.toml --live", "needs --rig"},
           {"run --rig real.toml", "rigs with --rig"},
           {"run --rig .", "Is a directory"},
           {"run --backend netmap", "use --backend pcap or --backend dpdk"},
           {"run --eal=-l1", "add --backend dpdk"},
           {"run --dut connectx-8", "only you know dscp.control, dscp.no_trim, dscp.trimmed, pmtu, udp_port"},
           {"generate", "no interface that you do not name"},
           {"generate --out a --drop 0.6 --trim 0.6", "add up to 1 or less"},
           {"generate --out a --drop nan", "should be a number from 0 to 1"},
           {"generate --out a --seconds 5", "would fill the disk"},
           {"generate --out a --source 192.0.2.1", "different IP versions"},
           {"generate --out absent/a", "absent/a"},
           {"generate --interface lo", "needs --source and --destination"},
           {"replay real.toml", "no interface that you do not name"},
           {"replay real.toml --rewrite", "real.toml"},
           {"replay real.toml --interface lo --pps 1 --top-speed", "keep one"},
           {"run --out real.toml", "cannot make the folder"},
           {"list", "say what to list"},
           {"endpoint --address ::1", "needs --interface"}}) {
    const Output run = sh("mrc " + arguments);
    EXPECT_EQ(run.code, 2) << arguments;
    EXPECT_EQ(run.out, "") << arguments;
    EXPECT_THAT(run.err, HasSubstr(message));
    EXPECT_EQ(std::count(run.err.begin(), run.err.end(), '\n'), 1) << run.err;
  }
}

TEST_F(Cli, OutputThatCannotBeWrittenIsAnErrorButAClosedPipeIsNot) {
  EXPECT_EQ(sh("mrc run >/dev/full").code, 2);
  EXPECT_EQ(sh("mrc list requirements | true").err, "");
}

TEST_F(Cli, EverythingListedCanBeUsed) {
  EXPECT_EQ(sh("mrc list requirements --json").json().size(), 187U);
  EXPECT_TRUE(sh("mrc list scenarios --json").json().is_array());
  EXPECT_EQ(sh("mrc run --filter " + sh("mrc list cases --json").json().back()["id"].get<std::string>()).code,
            0);
  EXPECT_EQ(
      sh("mrc run --dut mutant:" + sh("mrc list mutants --json").json()[0]["name"].get<std::string>()).code,
      1);
  EXPECT_EQ(
      sh("mrc run --dut variant:" + sh("mrc list variants --json").json()[0]["name"].get<std::string>()).code,
      0);
  EXPECT_THAT(sh("mrc list profiles").out, HasSubstr("example"));
  EXPECT_EQ(sh("mrc run --dut example").code, 0);
}

/// harness/tools/run tries every model.
TEST_F(Cli, SelftestReportsEachMutantAndVariantThatItIsAskedFor) {
  EXPECT_EQ(sh("mrc selftest --filter nothing").code, 2);
  const Output run = sh("mrc selftest --seed 4 --filter '*:a[1c]*-[4z][7e]*' --json");
  EXPECT_EQ(run.code, 0);
  const json result = run.json();
  EXPECT_GE(result["mutants"].size(), 1U);
  EXPECT_GE(result["variants"].size(), 1U);
  for (const json& mutant : result["mutants"]) {
    EXPECT_EQ(mutant["caught"], true) << mutant["name"] << mutant["requirement"];
  }
  for (const json& variant : result["variants"]) {
    EXPECT_EQ(variant["false_failures"], 0) << variant["name"];
  }
}

}  // namespace
}  // namespace mrc::cli::testing
