// mrc check and mrc decode, as a user runs them.
#include <fmt/format.h>

#include <regex>

#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string pcaps = MRC_SOURCE_DIR "/pcaps/";
const std::string shared = MRC_SOURCE_DIR "/../shared/data/";
const std::string clean = "cp '" + pcaps + "forms/responder.pcapng' c\n";

class Captures : public ProgramTest {
 protected:
  /// Each violated requirement's verdict, and the rules and frames that are named.
  struct Found {
    json verdicts = json::object();
    std::set<std::string> rules;
    std::vector<int> frames;
  };
  static Found found(const json& report) {
    Found all;
    for (const json& requirement : report["requirements"]) {
      if (requirement["verdict"] == "FAIL" || requirement["verdict"] == "WARN") {
        all.verdicts[requirement["id"].get<std::string>()] = requirement["verdict"];
        for (const json& finding : requirement["findings"]) {
          all.rules.insert(finding["rule"].get<std::string>());
          all.frames.push_back(finding["frame"]);
        }
      }
    }
    return all;
  }
};

TEST_F(Captures, EachSampleGivesWhatTheManifestSays) {
  const json manifest = json::parse(std::ifstream(pcaps + "manifest.json"));
  ASSERT_GT(manifest["captures"].size(), 90U);
  for (const json& entry : manifest["captures"]) {
    SCOPED_TRACE(entry["file"].get<std::string>());
    const std::string command = "cd '" + pcaps + "' && mrc check --json " + entry["file"].get<std::string>();
    std::string options;
    for (const json& word : entry["options"]) {
      options += " " + word.get<std::string>();
    }
    const Output run = sh(command + options);
    const json report = run.json();
    EXPECT_EQ(run.code, entry["exit_code"]);
    EXPECT_EQ(found(report).verdicts, entry["violations"]);
    EXPECT_TRUE(entry["rule"].is_null() || found(report).rules.contains(entry["rule"]));
    EXPECT_EQ(report["capture"]["mrc_frames"], entry["mrc_frames"]);
    EXPECT_EQ(report["capture"]["trimmed"], entry["trimmed"]);
    EXPECT_EQ(report["capture"]["warnings"].size(), entry["warning"].is_null() ? 0U : 1U);
    EXPECT_THAT(run.err, HasSubstr(entry["warning"].is_null() ? "" : entry["warning"].get<std::string>()));

    // With no options it finds no more, and tells the trims of legal traffic all the same.
    const json bare = sh(command).json();
    EXPECT_TRUE(found(bare).verdicts.empty() || found(bare).verdicts == entry["violations"]);
    EXPECT_TRUE(!entry["rule"].is_null() || bare["capture"]["trimmed"] == entry["trimmed"]);
  }
}

TEST_F(Captures, EachSamplesFindingHasItsPlaceItsLadderAndAnExtractThatShowsItAgain) {
  ASSERT_EQ(sh("cp '" + pcaps + "'*.toml .").code, 0);
  const json manifest = json::parse(std::ifstream(pcaps + "manifest.json"));
  for (const json& entry : manifest["captures"]) {
    std::string options = " --json";
    for (const json& word : entry["options"]) {
      options += " " + word.get<std::string>();
    }
    const std::string file = entry["file"];
    if (entry["violations"].empty()) {
      continue;
    }
    const json report =
        sh(fmt::format("mrc check '{}{}' --out out --overwrite{}", pcaps, file, options)).json();
    for (const json& row : report["requirements"]) {
      if (!entry["violations"].contains(row["id"])) {
        continue;
      }
      const json& finding = row["findings"][0];
      SCOPED_TRACE(file);
      const auto rung = std::ranges::find(finding["nearby"], finding["frame"],
                                          [](const json& one) { return one["frame"]; });
      ASSERT_NE(rung, finding["nearby"].end());
      EXPECT_EQ((*rung)["time_s"], finding["place"]["time_s"]);
      const json again = sh("mrc check out/" + finding["capture"].get<std::string>() + options).json();
      EXPECT_EQ(found(again).verdicts, entry["violations"]);
    }
  }
}

TEST_F(Captures, AnExtractHasNoOtherPayloadAndAPipeSaysWhyItHasNone) {
  const std::string sample = "'" + pcaps + "violations/ack-credit.pcapng'";
  EXPECT_EQ(sh("mrc check " + sample + " --out out; mrc report out --out site").code, 1);
  const std::string whole_writes = " | grep -E 'Write.* len=[1-9]' | grep -vF '(cut)'";
  EXPECT_NE(sh("mrc decode " + sample + whole_writes).out, "");
  EXPECT_THAT(sh("mrc decode site/mrc-runs/1/extracts/1.pcapng").out, HasSubstr("Write"));
  EXPECT_EQ(sh("mrc decode site/mrc-runs/1/extracts/1.pcapng" + whole_writes).out, "");
  EXPECT_THAT(sh("cat " + sample + " | mrc check - --out piped").out, HasSubstr("Save it as a file"));
  EXPECT_FALSE(exists("piped/extracts"));
}

TEST_F(Captures, TheSamplesAreWhatTheirGeneratorMakes) {
  const Output run =
      sh(MRC_BINARY_DIR "/../tests/make_pcaps made && diff -rq -x README.md made '" + pcaps + "'");
  EXPECT_EQ(run.code, 0) << run.out << "Run ./dev pcaps.";
}

TEST_F(Captures, CompressedPipedAndSplitFilesGiveTheSameVerdicts) {
  const json plain = sh(clean + "mrc check c --json").json();
  for (const char* command :
       {"gzip <c >z; mrc check z", "zstd <c | mrc check -", "xz <c | gzip >z; mrc check z",
        "(head -c 999 c | gzip; tail -c +1000 c | gzip) | mrc check -",
        "(head -c 999 c | zstd; tail -c +1000 c | zstd) >z; mrc check z"}) {
    const Output run = sh(std::string(command) + " --json");
    ASSERT_EQ(run.code, 0) << command << run.err;
    EXPECT_EQ(verdicts(run.json()["requirements"]), verdicts(plain["requirements"])) << command;
    EXPECT_EQ(run.json()["capture"]["frames"], plain["capture"]["frames"]) << command;
  }
  // The block in which the stream stops is lost, so the file has several.
  const Output cut = sh(R"(mrc sim all-to-all --show | sed 's/1_000_000/100_000/' >s.toml
mrc sim s.toml --out p --capture host0 >/dev/null; gzip <p/links.pcapng | head -c -100 | mrc check -)");
  EXPECT_EQ(cut.code, 0);
  EXPECT_THAT(cut.out, HasSubstr("standard input ends early"));
}

TEST_F(Captures, PlanesFromTheSimulatorMergeAndAFindingNamesItsFile) {
  const Output run = sh(R"(mrc sim all-to-all --show | sed 's/1_000_000/100_000/' >s.toml
for plane in 0 1 2 3; do mrc sim s.toml --out p$plane --capture plane$plane/host0 >/dev/null; done
mrc check p?/links.pcapng --at 2001:db8::1 --device 2001:db8::1 --complete --dut reference --json)");
  ASSERT_EQ(run.code, 0) << run.err;
  const json report = run.json();
  ASSERT_EQ(report["connections"].size(), 30U);
  EXPECT_EQ(report["connections"][0]["payload_bytes"], 100'000);
  EXPECT_EQ(report["connections"][0]["planes"].size(), 4U);
  EXPECT_EQ(verdicts(report["requirements"])["MRC-7.5-2"], "PASS");
  EXPECT_THAT(sh("cp '" + pcaps + "violations/ack-credit.pcapng' bad; mrc check p0/links.pcapng bad").out,
              HasSubstr(" of bad"));
}

TEST_F(Captures, OutWritesThreeReportsAndAFileNameStaysText) {
  const Output run =
      sh("cp '" + pcaps + "violations/icrc.pcapng' '<i>&.pcap'; mrc check '<i>&.pcap' --out out");
  EXPECT_EQ(run.code, 1);
  EXPECT_THAT(run.out, HasSubstr("by:       2001:db8::1"));
  EXPECT_EQ(sh("xmllint --noout out/junit.xml").code, 0);
  EXPECT_THAT(read("out/junit.xml"), HasSubstr("failures=\"1\""));
  EXPECT_THAT(read("out/report.html"), HasSubstr("<svg"));
  EXPECT_THAT(read("out/report.html"), Not(HasSubstr("<i>&")));
  const json report = json::parse(read("out/report.json"));
  EXPECT_EQ(report["environment"], "capture");
  for (const json of_a_run = sh("mrc run --filter responder.write --json").json();
       const auto& entry : of_a_run.items()) {
    EXPECT_TRUE(report.contains(entry.key())) << entry.key();
  }
}

TEST_F(Captures, BadInputNamesItsCauseAndNeverPasses) {
  for (const auto& [command, cause] : std::map<std::string, std::string>{
           {"mrc check", "name a capture"},
           {"mrc check nothing", "nothing: cannot read it: No such file"},
           {"mrc check .", "Is a directory"},
           {": >e; mrc check e", "e: it is empty"},
           {"mrc decode script.sh", "it is text"},
           {"mrc check c c", "given twice"},
           {"mrc check c --vantage reciever", "requestor"},
           {"mrc check c --at host", "--at is 'host'"},
           {"(cat c; yes | head -c 64) | mrc check - --json", "cannot be read after frame"}}) {
    const Output run = sh(clean + command);
    EXPECT_EQ(run.code, 2) << command;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST_F(Captures, DecodeGivesOneFlatObjectALine) {
  std::istringstream lines(sh(clean + "mrc decode c --json").out);
  std::map<std::string, int> icrcs;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const json frame = json::parse(line);
    EXPECT_EQ(frame["frame"], ++number);
    EXPECT_EQ(frame["trimmed"], frame["icrc"] == "absent");
    EXPECT_TRUE(frame["bth.psn"].is_number());
    EXPECT_TRUE(!frame.contains("reth.va") || frame["reth.va"].is_string());
    ++icrcs[frame["icrc"]];
  }
  EXPECT_EQ(icrcs, (std::map<std::string, int>{{"absent", 1}, {"valid", number - 1}}));
  EXPECT_THAT(sh("mrc decode '" + pcaps + "violations/icrc.pcapng'").out, HasSubstr("BAD-ICRC"));
  EXPECT_EQ(sh("mrc decode '" + pcaps + "forms/plain-roce.pcapng'").code, 3);
}

TEST_F(Captures, FaultsFromTheFieldGiveTheirRightResults) {
  if (!std::filesystem::exists(shared + "field")) {
    GTEST_SKIP() << "../shared/data is absent";
  }
  for (const json& entry : json::parse(std::ifstream(shared + "field/expected.json"))) {
    const std::string name = entry["name"];
    SCOPED_TRACE(name);
    const std::string in_folder = "cd '" + shared + "field' && ";
    std::string command = in_folder + "mrc check";
    for (const char* words : {"files", "args"}) {
      for (const json& word : entry[words]) {
        command += " " + word.get<std::string>();
      }
    }
    const json& right = entry["right"];
    const Output text = sh(command);
    EXPECT_EQ(text.code, right["exit"]) << text.out;
    for (const auto& [key, wanted] : {std::pair{"says", true}, std::pair{"never_says", false}}) {
      if (const std::string pattern = right.value(key, ""); !pattern.empty()) {
        const std::regex words(pattern.substr(pattern.starts_with("(?i)") ? 4 : 0), std::regex::icase);
        EXPECT_EQ(std::regex_search(text.out + text.err, words), wanted) << pattern;
      }
    }
    for (const auto& [key, wanted] : {std::pair{"decodes", true}, std::pair{"never_decodes", false}}) {
      if (const std::string words = right.value(key, ""); !words.empty()) {
        const Output lines = sh(in_folder + "mrc decode " + entry["files"][0].get<std::string>());
        EXPECT_EQ(lines.code, 0);
        EXPECT_EQ(lines.out.find(words) != std::string::npos, wanted) << lines.out;
      }
    }
    if (text.code == 2) {
      continue;
    }
    const json report = sh(command + " --json").json();
    json broken = json::array();
    for (const json all = found(report).verdicts; const auto& each : all.items()) {
      broken.push_back(each.key());
    }
    EXPECT_EQ(broken, right["broken"]);
    const json& capture = report["capture"];
    EXPECT_EQ(capture["frames"], right.value("frames", capture["frames"]));
    EXPECT_EQ(capture["mrc_frames"], right.value("mrc", capture["mrc_frames"]));
    for (const auto& [key, verdict] : {std::pair{"passes", "PASS"}, std::pair{"undecided", "INCONCLUSIVE"}}) {
      for (const json& id : right.value(key, json::array())) {
        EXPECT_EQ(verdicts(report["requirements"])[id.get<std::string>()], verdict) << id;
      }
    }
    for (const std::string key : {"counts", "flow"}) {
      for (const json values = right.value(key, json::object()); const auto& each : values.items()) {
        EXPECT_EQ((key == "flow" ? report["connections"].at(0) : capture)[each.key()], each.value())
            << each.key();
      }
    }
  }
}

TEST_F(Captures, OtherPeoplesFilesGiveTheirKnownResults) {
  if (!std::filesystem::exists(shared + "lab")) {
    GTEST_SKIP() << "../shared/data is absent";
  }
  const auto check = [&](const std::string& file) { return sh("mrc check --json '" + file + "'"); };
  for (const auto& entry : std::filesystem::directory_iterator(shared + "captures")) {
    const Output run = check(entry.path());
    EXPECT_EQ(run.code, 3) << entry.path();
    EXPECT_EQ(run.json()["capture"]["mrc_frames"], 0);
    EXPECT_FALSE(run.json()["capture"]["other_frames"].empty());
    EXPECT_EQ(run.err, "");
  }
  for (const auto& entry : std::filesystem::directory_iterator(shared + "lab")) {
    const std::string name = entry.path().stem();
    SCOPED_TRACE(name);
    const Output run = check(entry.path());
    const json report = run.json();
    const std::map<std::string, std::pair<std::string, std::vector<int>>> faults{
        {"bad-icrc", {"MRC-6.2.2.1-1", {2}}}, {"ack-credit-zero", {"MRC-6.4-1", {13, 16}}}};
    if (name == "header-only") {
      EXPECT_EQ(run.code, 3);
      continue;
    }
    EXPECT_EQ(report["capture"]["mrc_frames"], name == "last-record-cut" ? 15 : 16);
    EXPECT_EQ(report["capture"]["trimmed"], 1);
    EXPECT_EQ(run.code, faults.contains(name) ? 1 : 0);
    EXPECT_EQ(found(report).verdicts,
              faults.contains(name) ? json({{faults.at(name).first, "FAIL"}}) : json::object());
    EXPECT_EQ(found(report).frames, faults.contains(name) ? faults.at(name).second : std::vector<int>());
    EXPECT_EQ(run.err.find("ends early") != std::string::npos, name == "last-record-cut");
  }
}

}  // namespace
}  // namespace mrc::cli::testing
