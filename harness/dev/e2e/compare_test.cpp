#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Compare = ProgramTest;

TEST_F(Compare, RunsSixScenariosAndSaysEverywhereThatTheyAreModels) {
  const Output run = sh("mrc compare --seeds 2 --out out | tr '\\n' ' '; exit ${PIPESTATUS[0]}");
  ASSERT_EQ(run.code, 0) << run.err;
  for (const std::string& text :
       {run.out, read("out/compare.json"), read("out/compare.html"), read("out/uet.pcapng")}) {
    EXPECT_THAT(text, AllOf(HasSubstr("compares our models, not products"),
                            HasSubstr("not been checked against the UET specification")));
  }
  const json scenarios = json::parse(read("out/compare.json"))["scenarios"];
  ASSERT_EQ(scenarios.size(), 6U);
  for (const json& scenario : scenarios) {
    for (const char* key : {"mrc", "uet", "single_path"}) {
      const json& entrant = scenario[key];
      EXPECT_EQ(entrant["fate"], "intact") << scenario["name"] << key;
      EXPECT_EQ(entrant["runs"].size(), 2U);
      EXPECT_LE(entrant["spread"]["goodput_gbps"]["min"], entrant["spread"]["goodput_gbps"]["max"]);
    }
  }
  EXPECT_EQ(scenarios[3]["mrc"]["flows"], sh("mrc sim uec-incast15 --json").json()["flows"]);
}

TEST_F(Compare, TakesAUsersFileAsText) {
  const Output run = sh(R"(mrc sim uec-one --show | sed 's/^summary.*/summary = "<b>x"/' >'<i>.toml'
printf '[[faults]]\naction = "fail"\nwhere = "host0"\n' >>'<i>.toml'
mrc compare '<i>.toml' --seeds 1 --out out)");
  EXPECT_EQ(run.code, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("1 gave up"));
  EXPECT_THAT(read("out/compare.html"), AllOf(HasSubstr("&lt;b&gt;x"), Not(HasSubstr("<i>"))));
  const Output wrong = sh("mrc compare uec-one uec-onee");
  EXPECT_EQ(wrong.code, 2);
  EXPECT_THAT(wrong.err, HasSubstr("uec-onee"));
}

TEST_F(Compare, DecodeAndCheckRecogniseUet) {
  const Output text = sh("mrc compare uec-one --seeds 1 --out out >log; mrc decode out/uet.pcapng");
  EXPECT_EQ(text.code, 0);
  EXPECT_THAT(text.out, AllOf(HasSubstr("2001:db8::1 > 2001:db8::2 UET Write"), HasSubstr("NACK TRIMMED"),
                              Not(HasSubstr("BAD-CRC"))));
  EXPECT_THAT(text.err, AllOf(HasSubstr("not been checked against"), Not(HasSubstr("not shown"))));
  const json first = sh("mrc decode out/uet.pcapng --json | sed -n 1p").json();
  EXPECT_EQ(first["protocol"], "uet");
  EXPECT_EQ(first["pds.syn"], 1);
  EXPECT_EQ(first["ses.request_length"], 16384);
  const Output check = sh("mrc check out/uet.pcapng");
  EXPECT_EQ(check.code, 3);
  EXPECT_THAT(check.out, HasSubstr(" UET"));
}

}  // namespace
}  // namespace mrc::cli::testing
