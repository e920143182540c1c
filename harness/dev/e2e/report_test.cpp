// mrc report, shards and predictions, as a user meets them.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

struct Publishing : ProgramTest {
  void run(const std::string& script) const { ASSERT_THAT(sh(script).err, ""); }
  json merged(const std::string& inputs) const {
    return sh("mrc report --json " + inputs).json()["runs"][0]["result"];
  }

  void expect_refusal(const std::string& command, const std::string& message) const {
    const Output output = sh(command);
    EXPECT_EQ(output.code, 2) << command;
    EXPECT_THAT(output.err, HasSubstr(message));
  }
};

TEST_F(Publishing, MergedShardsGiveTheResultOfOneRun) {
  for (const auto& [job, keys] : std::vector<std::pair<std::string, std::vector<std::string>>>{
           {"run", {"cases", "requirements", "exit_code", "headline"}},
           {"run --dut reference-switch --filter 'switch.e*'", {"cases", "exit_code", "headline"}},
           {"run --dut variant:slow-replies --filter 'requestor.*'", {"exit_code", "headline"}},
           {"run --dut mutant:window-one-short", {"cases", "requirements", "exit_code", "headline"}},
           {"run --dut variant:no-trim-nack --filter 'responder.*'", {"cases", "exit_code"}},
           {"interop reference variant:a1-4791 --filter one-write", {"pairs", "devices", "exit_code"}},
           {"health link-failure --node host0 --node host20 --node host40 --node host41",
            {"suspects", "exit_code"}}}) {
    run("rm -rf parts; for i in 1 2 3; do mrc " + job + " --shard $i/3 --out parts/$i; done");
    const json whole = sh("mrc " + job + " --json").json();
    const json parts = merged("parts");
    for (const std::string& key : keys) {
      EXPECT_EQ(parts[key], whole[key]) << job << ": " << key;
    }
    EXPECT_EQ(verdicts(parts.value("requirements", json::array())),
              verdicts(whole.value("requirements", json::array())))
        << job;
    EXPECT_EQ(parts["complete"], true);
  }
}

TEST_F(Publishing, AMissingShardIsShownAndPassesNothingOfItsOwn) {
  run("for i in 1 3; do mrc run --shard $i/3 --out parts/$i; mrc health uec-one --node host0 --node host1 "
      "--node host2 --shard $i/3 --out sheets/$i; done");
  const Output report = sh("mrc report parts sheets --out site");
  EXPECT_EQ(report.code, 2);
  for (const std::string& text :
       {report.out, read("site/index.html"), read("site/ticket.md"), sh("mrc report site").out}) {
    EXPECT_THAT(text, HasSubstr("MISSING: shard 2 of 3."));
  }
  EXPECT_THAT(read("site/mrc-runs/2/health.prom"),
              HasSubstr(R"(mrc_health_measured{fleet="uec-one",origin="VIRTUAL",node="host1"} 0)"));
  auto rows = verdicts(merged("parts")["requirements"]);
  for (const json& absent : json(sh("mrc run --shard 2/3 --json").json()["cases"])) {
    EXPECT_NE(rows[absent["requirements"][0]], "PASS") << absent["id"];
  }
  expect_refusal("cp -r parts/1 parts/again; mrc report parts", "are both shard 1 of 3");
  for (const std::string shard : {"0/3", "4/3", "1", "a/b"}) {
    expect_refusal("mrc run --shard " + shard, "write it like 1/4");
  }
}

TEST_F(Publishing, ShardsOfAnotherFirmwareOrSeedAreNotMerged) {
  run("mrc run --shard 1/2 --out a; mrc run --shard 2/2 --seed 2 --out b; mrc run --shard 2/2 --out c; sed "
      "-i 's/\"firmware\": \"/&x/' c/report.json");
  EXPECT_EQ(sh("mrc report --json a b c").json()["runs"].size(), 3U);
}

TEST_F(Publishing, ShardsOfAnotherCatalogueAreNotMerged) {
  run("for i in 1 2; do mrc run --filter '*.psn-wrap' --shard $i/2 --out $i; done; sed -i "
      "'s/MRC-6.4-1/MRC-6.4-9/' 2/report.json");
  EXPECT_EQ(sh("mrc report --json 1 2").json()["runs"].size(), 2U);
}

TEST_F(Publishing, AStoredExitCodeHidesNoFailure) {
  run("mrc run --dut mutant:ack-credit-zero --filter responder.write --out run; sed -i "
      "'s/\"exit_code\": 1/\"exit_code\": 0/' run/report.json");
  EXPECT_EQ(sh("mrc report run").code, 1);
}

TEST_F(Publishing, ADiffExitsWithOneOnlyIfSomethingGotWorse) {
  run("mrc run --out good; mrc run --dut mutant:window-one-short --out bad; mrc run --filter responder.write "
      "--out few; mrc run --shard 1/2 --out half");
  const Output worse = sh("mrc report --diff good bad --json");
  EXPECT_EQ(worse.code, 1);
  ASSERT_EQ(worse.json()["changes"].size(), 1U);
  EXPECT_EQ(worse.json()["changes"][0]["id"], "MRC-6.3.1-3");
  EXPECT_EQ(worse.json()["changes"][0]["change"], "regression");
  for (const auto& [operands, code, said] : {std::tuple{"bad good", 0, "mended: 1"},
                                             {"bad bad", 0, "Regressions: 0"},
                                             {"few bad", 1, "new failures: 1"},
                                             {"bad few", 3, "no_longer_judged MRC-6.3.1-3"},
                                             {"good half", 2, "may be hidden"}}) {
    const Output output = sh(std::string("mrc report --diff ") + operands);
    EXPECT_EQ(output.code, code) << operands;
    EXPECT_THAT(output.out, HasSubstr(said));
  }
}

TEST_F(Publishing, APredictionNamesTheClashAndSaysWhatItCannotKnow) {
  run("mrc run --out a; mrc run --dut variant:a7-msb-first --out b; mrc run --filter responder.write --out "
      "few");
  const Output clash = sh("mrc interop --predict a b/report.json --json");
  EXPECT_EQ(clash.code, 1);
  EXPECT_EQ(clash.json()["differences"][0]["point"], "A7");
  EXPECT_EQ(sh("mrc interop --predict a a").code, 0);
  EXPECT_EQ(sh("mrc interop --predict few b").code, 3);
}

TEST_F(Publishing, ACapturesPortIsAReading) {
  run("for port in 4971 4791; do mrc run --dut $([ $port = 4791 ] && echo variant:a1-4791 || echo reference) "
      "--filter responder.write --out run --overwrite; "
      "mrc check run/captures/responder.write.pcapng --json >$port.json; done");
  EXPECT_EQ(json::parse(read("4791.json"))["readings"]["A1"], json::array({"4791"}));
  EXPECT_THAT(sh("mrc interop --predict 4971.json 4791.json").out,
              ::testing::ContainsRegex("[Cc][Ll][Aa][Ss][Hh].* A1"));
}

TEST_F(Publishing, AResultClaimsNoMoreThanWasRun) {
  const json once =
      sh("mrc run --filter requestor.nscc --json --out run; mrc report run --out site >/dev/null").json();
  EXPECT_EQ(once["encapsulations"], json::array({"ip"}));
  EXPECT_EQ(sh("mrc run --filter responder.write --json").json()["encapsulations"].size(), 3U);
  EXPECT_THAT(sh("cat site/mrc-pages/device-*.html").out, HasSubstr("requestor.nscc leaves out: "));
  EXPECT_THAT(sh("mrc run --dut reference-switch").out,
              HasSubstr("passed: 14; not tested or not decided: 0."));
}

TEST_F(Publishing, AMatrixCellNamesEachCauseTheCommonestFirst) {
  run(R"(mrc interop --requestor reference --responder variant:a7-msb-first --out matrix >/dev/null; python3 -c '
import json
matrix = json.load(open("matrix/interop.json"))
next(s for s in matrix["pairs"][0]["scenarios"] if s["verdict"] == "FAIL")["open_points"] = ["A11"]
json.dump(matrix, open("matrix/interop.json", "w"))'; mrc report matrix --out site)");
  EXPECT_THAT(read("site/index.html"),
              ::testing::ContainsRegex("open point A7: [^(]* .in [0-9]+.; open point A11 .in 1.<"));
}

TEST_F(Publishing, AReportWithoutTheLaterKeysOpensWhole) {
  run("mrc run --dut mutant:ack-credit-zero --out old");
  json report = json::parse(read("old/report.json"));
  for (const char* key : {"shard", "hosts", "first_rqmsn"}) {
    report.erase(key);
  }
  for (const auto& [list, key] :
       {std::pair{"cases", "notes"}, {"cases", "counters"}, {"requirements", "partial_verdict"}}) {
    for (json& entry : report[list]) {
      entry.erase(key);
    }
  }
  write("old/report.json", report.dump());
  EXPECT_EQ(sh("mrc report old --out site").code, 1);
  EXPECT_EQ(json::parse(read("site/mrc-runs/1/report.json")), report);
  EXPECT_THAT(read("site/mrc-pages/run-1-failure-1.html"), HasSubstr("rung left blamed"));
  EXPECT_EQ(sh("mrc report --diff old old").code, 0);
  EXPECT_EQ(sh("mrc interop --predict old old").code, 0);
}

TEST_F(Publishing, WhatIsNoReportIsRefusedByNameAndLeavesTheSiteAsItWas) {
  run("mrc run --dut mutant:ack-credit-zero --filter responder.write --out run; mrc report run --out site; "
      "cp -r site copy; mkdir empty");
  for (const auto& [edit, message] :
       {std::pair{"s,mrc-report/1,mrc-report/2,", "the schema \"mrc-report/2\""},
        {"200,$d", "is cut short"},
        {R"(s/"FAIL"/"OK"/)", "\"OK\" is no verdict"},
        {R"(s/"requirements"/"x"/)", "is damaged"},
        {R"(s/"exit_code": 1/"exit_code": 1e300/)", "1e+300 is no whole number"},
        {R"(s/"seed": "1"/"seed": []/)", "is damaged"}}) {
    expect_refusal(
        std::string("sed '") + edit + "' run/report.json >bad.json; mrc report bad.json --out site", message);
  }
  expect_refusal("mrc report empty", "has no report.json");
  expect_refusal("mrc report run --out run", "give the site a folder of its own");
  expect_refusal("mrc report site/mrc-runs/1 --out site --overwrite", "give the site a folder of its own");
  EXPECT_EQ(sh("diff -r site copy").code, 0);

  run("mkdir in; sed 's,\"captures/,\"../run/captures/,' run/report.json >in/report.json; mrc report in "
      "--out other");
  EXPECT_THAT(read("other/mrc-pages/run-1-failure-1.html"), HasSubstr("No capture came"));
}

TEST_F(Publishing, AFilePastALimitIsRefusedInLittleMemory) {
  for (const auto& [python, message] :
       {std::pair{"'[' + '[],' * 30_000_000 + '0]'", "more than 8,000,000 values"},
        {"{str(n): 0 for n in range(1001)}.__repr__().replace(chr(39), chr(34))", "more than 1,000 keys"},
        {"'[' * 100_000", "nested more than 16 deep"}}) {
    write("make.py", std::string("print(") + python + ")");
    expect_refusal("python3 make.py >big.json; ulimit -v 2000000; mrc report big.json", message);
  }
  expect_refusal("truncate -s 257M big.json; mrc report big.json", "larger than 256 MiB");
}

TEST_F(Publishing, RunsThatShareAFolderLoseNoFile) {
  run("for seed in 1 2 3 4; do mrc run --filter '*.psn-wrap' --seed $seed --out out 2>/dev/null & done; "
      "wait");
  std::set<std::string> seeds;
  for (const std::string folder : {"out/", "out/earlier/1/", "out/earlier/2/", "out/earlier/3/"}) {
    const json report = json::parse(read(folder + "report.json"));
    seeds.insert(report["seed"].get<std::string>());
    run("rm -rf alone; mrc run --filter '*.psn-wrap' --out alone --seed " +
        report["seed"].get<std::string>());
    EXPECT_EQ(sh("diff -r alone/captures " + folder + "captures").code, 0) << folder;
    EXPECT_TRUE(exists(folder + "report.html") && exists(folder + "junit.xml"));
  }
  EXPECT_EQ(seeds.size(), 4U);
}

TEST_F(Publishing, AnUndecidedMustIsInTheHeadlineAndTheExitCode) {
  const Output output = sh("mrc run --dut variant:slow-data-path --out run");
  EXPECT_EQ(output.code, 3);
  EXPECT_THAT(output.out, HasSubstr("MUST or FORMAT requirements are undecided"));
  EXPECT_EQ(sh("mrc report run").code, 3);
  // What the device lacks, and what the filter left out, were not tried.
  const Output part = sh("mrc run --dut variant:no-trim-nack --filter 'responder.[tw]*'");
  EXPECT_EQ(part.code, 0);
  EXPECT_THAT(part.out, HasSubstr("NOT_APPLICABLE"));
}

TEST_F(Publishing, ARerunKeepsEarlierEvidenceUnlessItIsToldNotTo) {
  for (const auto& [job, file] :
       {std::pair{"run --filter responder.write", "captures/responder.write.pcapng"},
        {"check " MRC_SOURCE_DIR "/pcaps/violations/icrc.pcapng", "report.json"},
        {"sim uec-one", "sim.json"},
        {"interop reference --filter one-write", "pair-captures/1-1.one-write.responder.pcapng"},
        {"health uec-one --node host0", "health.prom"}}) {
    run(std::string("job() { mrc ") + job +
        " --out out $1; }; rm -rf out; job; echo mine >out/notes; echo first >out/" + file +
        "; job; job --overwrite");
    EXPECT_EQ(read(std::string("out/earlier/1/") + file), "first\n") << job;
    EXPECT_FALSE(exists("out/earlier/2"));
    EXPECT_EQ(read("out/notes"), "mine\n");
  }
  EXPECT_EQ(sh("mrc report out --json").json()["runs"].size(), 1U);
}

TEST_F(Publishing, AnAnonymisedSiteHasNoAddressAndItsCaptureStillShowsTheFailure) {
  run("mrc run --dut mutant:ack-credit-zero --filter responder.write --out run; sed -i 's/\"hosts\": "
      "\\[/&\"gpu17\"/; s/\"headline\": \"/&gpu17 2001:db8::2 secret /' run/report.json");
  run("mrc report run --out plain; mrc report run --out site --anonymise --hide secret");
  const std::string search = "grep -rlaE 'gpu17|secret|2001:db8' ";
  EXPECT_NE(sh(search + "plain").out, "");
  EXPECT_EQ(sh(search + "site").out, "");
  const std::string capture = "site/mrc-runs/1/captures/responder.write.pcapng";
  EXPECT_THAT(sh("mrc decode " + capture).out,
              ::testing::AllOf(HasSubstr("3fff::"), Not(HasSubstr("2001:db8"))));
  const json rows = sh("mrc check --json " + capture).json()["requirements"];
  EXPECT_EQ(verdicts(rows)["MRC-6.4-1"], "FAIL");
  EXPECT_EQ(count(rows, "FAIL"), 1U);
  expect_refusal("mrc report run --out plain --anonymise", "needs an empty folder");
}

/// Adds a marker to each text that can have one without making the result unreadable, and a key that is
/// unknown.
void plant(json& value, const std::string& key) {  // NOLINT(misc-no-recursion)
  static const std::set<std::string> parsed{"schema", "verdict", "partial_verdict"};
  if (value.is_string() && !parsed.contains(key) && key != "capture" && key != "captures") {
    value = value.get<std::string>() + " /srv/Qz7marker ssh:Qz7marker@x";
  } else if (value.is_structured()) {
    for (auto each = value.begin(); each != value.end(); ++each) {
      plant(*each, value.is_object() && key != "captures" ? each.key() : key);
    }
    if (value.is_object() && key != "captures" && key != "readings") {
      value["Qz7marker"] = "Qz7marker";
    }
  }
}

TEST_F(Publishing, NoMarkerInAnyStoredTextReachesAnAnonymisedSite) {
  run("mrc run --dut mutant:ack-credit-zero --filter 'responder.write*' --out in/run\n"
      "mrc interop --requestor reference --responder mutant:ack-credit-zero --filter one-write --out "
      "in/matrix\n"
      "mrc health link-failure --node host0 --out in/health\n"
      "mrc check '" MRC_SOURCE_DIR "/pcaps/violations/ack-credit.pcapng' --out in/check");
  for (const char* file :
       {"in/run/report.json", "in/matrix/interop.json", "in/health/health.json", "in/check/report.json"}) {
    json result = json::parse(read(file));
    plant(result, "");
    write(file, result.dump());
  }
  EXPECT_EQ(sh("mrc report in --out plain").code, 1);
  EXPECT_NE(sh("grep -rla Qz7marker plain").out, "");
  EXPECT_EQ(sh("grep -rlaE '/srv/|" MRC_SOURCE_DIR "' plain").out, "");
  EXPECT_EQ(sh("mrc report in --out site --anonymise").code, 1);
  EXPECT_EQ(sh("find site | grep -i qz7; grep -rlaiE 'qz7|mutant|link-failure' site").out, "");
  EXPECT_THAT(sh("mrc report in --markdown --anonymise; mrc report in --json --anonymise").out,
              Not(HasSubstr("Qz7")));
  EXPECT_THAT(read("site.key.json"), HasSubstr("Qz7marker"));
  EXPECT_EQ(sh("stat -c %a site.key.json").out, "600\n");
  expect_refusal("mrc report in --out other --anonymise --key other/key", "inside --out");
}

TEST_F(Publishing, AnAnonymisedCommandStillReproducesAndTheSuitesOwnScenariosKeepTheirWords) {
  run("mrc check '" MRC_SOURCE_DIR
      "/pcaps/violations/cack.pcapng' --complete --vantage responder --dut reference --port 5000 --out "
      "check\n"
      "mrc report check --anonymise --out site; mrc compare cold-start uec-one --seeds 1 --out versus");
  const Output again =
      sh("$(grep -o 'mrc check FILE.*' site/ticket.md | "
         "sed 's|FILE|site/mrc-runs/1/extracts/1.pcapng|; s|PROFILE|reference|')");
  EXPECT_THAT(again.out, HasSubstr("FAIL MRC-7.5-2"));
  EXPECT_THAT(read("site/ticket.md"), HasSubstr(" --port 5000 "));
  EXPECT_THAT(sh("mrc report versus --anonymise --out public >&2; cat public/mrc-pages/*").out,
              ::testing::AllOf(HasSubstr("cold-start"), Not(HasSubstr("(withheld)"))));
}

TEST_F(Publishing, NoMarkerInAProfileOrAPayloadReachesAnAnonymisedSite) {
  write("qz7marker.toml",
        "schema = 'mrc-profile/1'\nname = 'Qz7marker'\nmodel = 'mutant:ack-credit-zero'\n"
        "dscp = {no_trim = 24, trimmable = 26, trimmable_retx = 27, trimmed = 49, trimmed_lasthop = 50, "
        "control = 48}\n"
        "[[known_deviations]]\nrequirement = 'MRC-6.4-1'\nreason = 'the Qz7marker'\n");
  // The writes of the sample carry Z.
  run("cp '" MRC_SOURCE_DIR
      "/pcaps/forms/responder.pcapng' qz7marker.pcapng\n"
      "mrc replay --rewrite \"$PWD/qz7marker.pcapng\" --dut \"$PWD/qz7marker.toml\" --out replay 2>notes\n"
      "mrc report replay --out plain; mrc report replay qz7marker.pcapng --out site --anonymise");
  EXPECT_NE(sh("grep -rla ZZZZ plain").out, "");
  EXPECT_NE(sh("find site/mrc-runs -name '*.pcapng'").out, "");
  EXPECT_EQ(sh("grep -rlaiE 'qz7|ZZZZ' site").out, "");
  EXPECT_THAT(read("site/index.html"), HasSubstr("Device A"));
  EXPECT_THAT(sh("mrc report replay --anonymise --name 'Qz7marker=Vendor 1'").out,
              HasSubstr("Conformance of Vendor 1"));
  expect_refusal("mrc report replay --anonymise --name nobody", "is no device of these results");
}

TEST_F(Publishing, AnAnonymisedCaptureGetsTheVerdictsOfItsOriginal) {
  const std::string pcaps = MRC_SOURCE_DIR "/pcaps/";
  for (const json manifest = json::parse(std::ifstream(pcaps + "manifest.json"));
       const json& entry : manifest["captures"]) {
    std::string options = " --json";
    for (const json& word : entry["options"]) {
      options += " " + word.get<std::string>();
    }
    const std::string file = "'" + pcaps + entry["file"].get<std::string>() + "'";
    // Joined datagrams are known by a BTH in their payload.
    if (entry["warning"] != "joined") {
      const std::string check = "cd '" + pcaps + "'; mrc check" + options + " ";
      run("mrc report " + file + " --anonymise --out copy --overwrite");
      EXPECT_EQ(verdicts(sh(check + "\"$OLDPWD/copy/mrc-captures/capture-1.pcapng\"").json()["requirements"]),
                verdicts(sh(check + file).json()["requirements"]))
          << file;
    }
  }
}

TEST_F(Publishing, ATicketNamesTheScenariosThatFailAlike) {
  EXPECT_EQ(
      sh("mrc interop --requestor reference --responder mutant:ack-credit-zero --filter '*loss' --out out")
          .code,
      1);
  EXPECT_EQ(sh("grep -c '^## FAIL' out/ticket.md").out, "1\n");
  EXPECT_THAT(read("out/ticket.md"), ::testing::ContainsRegex("The same in.*tail-loss"));
}

TEST_F(Publishing, ThePageOfASimulationListsItsFaults) {
  write("cut.toml",
        "schema = 'mrc-scenario/1'\nworkloads = [{pattern = 'single', from = 0, to = 1, bytes = 100000}]\n"
        "topology = {leaves = 2, spines = 2, hosts_per_leaf = 1}\n"
        "faults = [{action = 'fail', where = 'plane0/leaf0/spine1', from_us = 2.5}]\n");
  run("mrc sim cut.toml --out sim; mrc report sim --out site");
  EXPECT_THAT(read("site/mrc-pages/run-1.html"),
              ::testing::ContainsRegex("plane0/leaf0/spine1.*2[.]5.*the end"));
}

TEST_F(Publishing, TextStaysTextInMarkdownAndMetrics) {
  write("odd.toml",
        "schema = 'mrc-scenario/1'\nname = \"a\\\"} 1\\n# [b](http://c) <d> `e` \\\\\"\nworkloads = "
        "[{pattern = 'single', from = 0, to = 1, bytes = 1}]\n[topology]\nleaves = 1\nspines = "
        "1\nhosts_per_leaf = 2\n");
  run("mrc health odd.toml --out out --supply host1/thermal=WARNING");
  EXPECT_THAT(
      read("out/health.prom"),
      HasSubstr(
          R"(mrc_health_state{fleet="a\"} 1 # [b](http://c) <d> `e` \\",origin="VIRTUAL",node="host1",part="thermal"} 1)"));
  EXPECT_THAT(read("out/health.prom"), Not(HasSubstr(R"(node="host0",part="thermal")")));
  EXPECT_THAT(sh("mrc report out --markdown").out,
              HasSubstr(R"(# Health of a"} 1 \# \[b\](http\://c) \<d\> \`e\` \\)"));
}

TEST_F(Publishing, HealthNamesTheOneBadLinkOfASimulatedFabric) {
  const Output output = sh("mrc health link-failure --json --occasion repair");
  EXPECT_EQ(output.code, 1);
  EXPECT_EQ(output.json()["suspects"],
            json::parse(R"([{"links": ["plane0/leaf0/spine3"], "nodes": 64, "state": "ALERT"}])"));
  EXPECT_EQ(
      output.json()["sheets"][0]["states"],
      json::parse(
          R"({"network": "BASELINE", "compute": "not measured", "thermal": "not measured", "storage": "not measured"})"));
  EXPECT_EQ(sh("mrc health link-failure --at 2000 --node host0").code, 0);
  EXPECT_EQ(sh("mrc health link-failure --at 2000 --node host0 --threshold rtt_us=1,2").code, 1);
  expect_refusal("mrc health link-failure --threshold rtt_us=5,2", "write it like");
  expect_refusal("mrc health link-failure --supply network=ALERT", "cannot be 'network'");
}

TEST_F(Publishing, TheSlurmScriptRunsEachShardWithItsWordsIntactAndThenTheMerge) {
  // It runs the tasks at once, and loses the second.
  write("sbatch", R"(#!/bin/bash
for word; do [[ $word == --array=* ]] && tasks=${word#*=}; done
while [[ $1 == -* ]]; do shift; done
for id in $(seq ${tasks%-*} ${tasks#*-} | grep -vx 2); do SLURM_ARRAY_TASK_ID=$id "$@" >>log; done
echo 7
)");
  const std::string submit =
      "chmod +x sbatch; PATH=$PWD:$PATH " MRC_SOURCE_DIR
      "/harness/slurm/mrc-array 3 'my job' --time=5 -- mrc run --filter 'responder.w*'";
  EXPECT_EQ(sh(submit).out, "7 7\n");
  EXPECT_THAT(read("my job/site/index.html"),
              ::testing::AllOf(HasSubstr("MISSING: shard 2 of 3"), HasSubstr("responder.w*")));
  expect_refusal(submit, "exists already");
}

}  // namespace
}  // namespace mrc::cli::testing
