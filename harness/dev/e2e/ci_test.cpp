// What a pipeline uses of mrc run: choosing cases, repeating them, and waivers.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

struct Pipeline : ProgramTest {
  /// Of a device that fails MRC-6.4-1, and only that.
  Output run_with(const std::string& lines, const std::string& options = "") const {
    write("nic.toml",
          "schema = 'mrc-profile/1'\nmodel = 'mutant:ack-credit-zero'\n[dscp]\nno_trim = 10\ntrimmed = 14\n"
          "control = 46\n" +
              lines);
    return sh(
        "mrc run --dut nic.toml --filter responder.write --filter responder.psn-wrap --out out --overwrite " +
        options);
  }

  json report() const { return json::parse(read("out/report.json")); }
};

const std::string waiver = "[[waivers]]\nrequirement = 'MRC-6.4-1'\nreason = 'Ticket <4711>'\n";

TEST_F(Pipeline, FiltersAndExclusionsRepeat) {
  const json cases = sh("mrc run --json --filter 'requestor.*ack' --filter responder.write --script hole "
                        "--exclude '*ghost*' --exclude 'requestor.[t-z]*' --exclude '*-nack'")
                         .json()["cases"];
  EXPECT_THAT(verdicts(cases),
              ::testing::IsSupersetOf({Pair("requestor.sack-is-not-ack", "PASS"),
                                       Pair("responder.write", "PASS"), Pair("script.hole", "PASS")}));
  for (const json& one : cases) {
    EXPECT_THAT(one["id"], Not(::testing::ContainsRegex("ghost|-nack$|^endpoint")));
  }
  const Output slip = sh("mrc run --exclude responder.wirte");
  EXPECT_EQ(slip.code, 2);
  EXPECT_THAT(slip.err, HasSubstr("responder.write"));
}

TEST_F(Pipeline, AWaivedFailureIsShownEverywhereIsNoPassAndExitsZero) {
  const Output output = run_with(waiver + "firmware = '*'\nexpires = 2999-01-01\n");
  EXPECT_EQ(output.code, 0) << output.err;
  EXPECT_THAT(output.out, HasSubstr("Waived: Ticket <4711>"));
  EXPECT_EQ(verdicts(report()["requirements"])["MRC-6.4-1"], "FAIL");
  EXPECT_EQ(verdicts(report()["cases"])["responder.write"], "FAIL");
  EXPECT_THAT(read("out/junit.xml"), ::testing::AllOf(HasSubstr("<skipped"), Not(HasSubstr("<failure"))));
  EXPECT_EQ(sh("mrc report out --out site").code, 0);
  EXPECT_THAT(read("site/index.html"), HasSubstr("1 waived"));
  for (const char* page : {"out/report.html", "out/junit.xml", "site/mrc-pages/run-1-failure-1.html"}) {
    EXPECT_THAT(read(page), HasSubstr("Ticket &lt;4711&gt;")) << page;
  }
  EXPECT_EQ(sh("mrc report out --anonymise --out public >&2 && ! grep -r 'Ticket' public").code, 0);
}

TEST_F(Pipeline, AWaiverThatDoesNotApplyFailsAgain) {
  const Output expired = run_with(waiver + "expires = 2020-02-29\n");
  EXPECT_EQ(expired.code, 1);
  EXPECT_THAT(expired.out, HasSubstr("expired on 2020-02-29"));
  EXPECT_EQ(run_with(waiver + "firmware = '40.*'\n").code, 1);
  EXPECT_EQ(run_with(waiver + "case = '*.write'\n").code, 1);
  EXPECT_EQ(run_with("[[waivers]]\nrequirement = 'MRC-6.3-1'\nreason = 'x'\n").code, 1);
  EXPECT_EQ(run_with("[[known_deviations]]\nrequirement = 'MRC-6.4-1'\nreason = 'x'\n").code, 1);
  EXPECT_EQ(run_with("[[waivers]]\ncase = 'responder.*'\nreason = 'x'\n").code, 0);
}

TEST_F(Pipeline, ABadWaiverIsRefusedWithItsLine) {
  for (const std::string& lines : {waiver + "expires = '30.6.2027'\n", waiver + "expires = '2027-02-30'\n",
                                   std::string("[[waivers]]\nrequirement = 'MRC-6.4-1'\n"),
                                   std::string("[[waivers]]\nreason = 'all'\n")}) {
    const Output output = run_with(lines);
    EXPECT_EQ(output.code, 2) << lines;
    EXPECT_THAT(output.err, ::testing::ContainsRegex("nic.toml:[0-9]+")) << lines;
  }
}

TEST_F(Pipeline, FailFastStopsAtTheFirstFailureThatIsNotWaived) {
  EXPECT_EQ(run_with("", "--fail-fast").code, 1);
  EXPECT_THAT(verdicts(report()["cases"]),
              ::testing::UnorderedElementsAre(Pair(::testing::_, "FAIL"), Pair(::testing::_, "NOT_TESTED")));
  EXPECT_EQ(run_with(waiver, "--fail-fast").code, 0);
  EXPECT_EQ(count(report()["cases"], "FAIL"), 2U);
}

TEST_F(Pipeline, RepeatsGiveTheRateOfFailureAndASeedThatFails) {
  write("coin.lua",
        "device:requestor():write(8):expect_complete()\n"
        "if encapsulation == 'ip' then expect_equal(random(4) > 1, true) end");
  const json one = sh("mrc run --script coin.lua --repeat 20 --seed 3 --json").json()["cases"][0];
  EXPECT_EQ(one["runs"], 20);
  const std::string alone =
      sh("for s in $(seq 3 22); do mrc run --script coin.lua --seed $s >&2 || echo; done").out;
  EXPECT_EQ(one["failures"], alone.size());
  EXPECT_THAT(alone.size(), ::testing::AllOf(::testing::Gt(0U), ::testing::Lt(20U)));
  EXPECT_EQ(sh(one["rerun"]).code, 1);
}

TEST_F(Pipeline, ARerunHasOnlyWhatDidNotPassAndNeedsOnlyTheReport) {
  write("wrong.lua", "device:requestor():write(8):expect_complete 'flushed'");
  ASSERT_EQ(sh("mrc run --script wrong.lua --script hole --filter responder.write --seed 9 --out first").code,
            1);
  const json again = sh("rm wrong.lua; mrc run --rerun first --json").json();
  EXPECT_THAT(verdicts(again["cases"]), ElementsAre(Pair("script.wrong", "FAIL")));
  EXPECT_EQ(again["seed"], "9");
  const Output nothing = sh("mrc run --script hole --out good >&2; mrc run --rerun good");
  EXPECT_EQ(nothing.code, 0);
  EXPECT_EQ(nothing.out, "");
}

}  // namespace
}  // namespace mrc::cli::testing
