// The files as a whole are checked by harness/dev/e2e/cli_test.cpp.
#include "harness/report/conformance.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "conformance/cases/cases.hpp"
#include "harness/tools/run/coverage.hpp"

#include "harness/config/shell_word.hpp"
#include "harness/report/document.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::runner {
namespace {

using namespace report;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Result result_of(const tester::Profile& profile, const Invocation& how = {}) {
  return to_result(
      run_suite(*make_virtual_testbed(profile), profile, select_cases("responder.write"), Seed{9}), how);
}
std::string terminal(const Result& result) {
  return to_terminal(run_summary(result, "out"));
}
std::string html(const Result& result) {
  return to_html(report_page(result));
}
std::string stored(const Result& result) {
  return to_text(report::to_json(result));
}

TEST(Escape, KeepsUtf8AndDefusesEverythingElse) {
  EXPECT_EQ(printable("Zürich\x1b[2J\n\xff!"), "Zürich [2J ?!");
  EXPECT_EQ(markup("<a href=\"x\">&"), "&lt;a href=&quot;x&quot;&gt;&amp;");
  EXPECT_EQ(config::shell_word("mutant:no-timer"), "mutant:no-timer");
  EXPECT_EQ(config::shell_word("it's $(here)"), "'it'\\''s $(here)'");
  EXPECT_EQ(config::shell_word(""), "''");
}

TEST(Terminal, WrapsBetweenWordsButNeverACommand) {
  const Detail detail{"", {{"Observed", "one two three"}, {"Rerun", code("mrc run --seed 1")}}};
  EXPECT_EQ(to_terminal(Document() << detail, Colour::off, 22),
            "    observed: one two\n              three\n    rerun:    mrc run --seed 1\n");
}

TEST(Report, EveryFormatExplainsAFailure) {
  const Result result = result_of(devices::default_profile("mutant:ack-credit-zero"),
                                  {.command = {"mrc", "run", "--dut", "my nic.toml"}});
  for (const std::string& text : {terminal(result), stored(result), to_junit(result), html(result)}) {
    for (const char* part : {"MRC-6.4-1", "0x1f", "0x00", "responder.write.pcapng", "virtual",
                             "mrc run --dut 'my nic.toml' --filter responder.write --seed 9"}) {
      EXPECT_THAT(text, HasSubstr(part));
    }
  }
  EXPECT_THAT(terminal(result), HasSubstr("frame:    3 of out/captures/responder.write.pcapng, and 20 more"));
}

TEST(Report, AStoredResultIsReadAsItWasWritten) {
  const Result result = result_of(devices::default_profile("mutant:ack-credit-zero"));
  EXPECT_EQ(stored(result_in(Json::parse(stored(result)))), stored(result));
}

TEST(Report, TheUsersTextStaysText) {
  tester::Profile profile = devices::default_profile("mutant:ack-credit-zero");
  profile.name = "<script>{}\x1b[31m\xff";
  profile.known_deviations.emplace(RequirementId("MRC-6.4-1"), "<script>ticket 7");
  const Result result = result_of(profile, {.command = {"<script>"}, .filter = "<script>"});
  EXPECT_THAT(html(result), Not(HasSubstr("<script")));
  EXPECT_THAT(to_junit(result), Not(HasSubstr("<script")));
  EXPECT_THAT(stored(result), Not(HasSubstr("\xff")));
  EXPECT_THAT(terminal(result), Not(HasSubstr("\x1b")));
}

TEST(Report, AKnownDeviationStillFails) {
  tester::Profile profile = devices::default_profile("mutant:ack-credit-zero");
  profile.known_deviations.emplace(RequirementId("MRC-6.4-1"), "ticket 7");
  const Result result = result_of(profile);
  EXPECT_EQ(result.exit_code, ExitCode::failed);
  EXPECT_THAT(terminal(result), HasSubstr("Known deviation: ticket 7"));
  EXPECT_THAT(result.headline, HasSubstr("1 requirement (1 known)"));
  EXPECT_THAT(terminal(result), HasSubstr("FAIL MRC-6.4-1, known"));
  EXPECT_THAT(to_junit(result), HasSubstr("FAIL MRC-6.4-1, known"));
  EXPECT_THAT(html(result), HasSubstr("</span> known"));
}

TEST(Report, AKnownDeviationThatPassesIsPointedOut) {
  tester::Profile profile = devices::default_profile("reference");
  profile.known_deviations.emplace(RequirementId("MRC-6.3.1-4"), "ticket 7");
  const Result result = result_of(profile);
  EXPECT_THAT(html(result), HasSubstr("known deviation, but it passed"));
}

TEST(Report, EachOpenPointThatNeedsNoPinShowsItsReading) {
  const auto seen = [](const std::string& model, int point) {
    return result_of(devices::default_profile(model)).readings.at(point);
  };
  for (const auto& [variant, point, other, first] :
       std::vector<std::tuple<std::string, int, std::string, std::string>>{
           {"a1-4791", 1, "4791", "4971"},
           {"a8-outer-label", 8, "outer-label", "inner-label"},
           {"a9-control-probes", 9, "probes-as-control", "probes-as-data"},
           {"a9-answers-in-kind", 9, "answers-as-data", "answers-as-control"},

           {"a12-provisioned", 12, "provisioned", "same"},
           {"a13-corrected-only", 13, "corrected-only", "stale-accepted"},
           {"a14-outer-only", 14, "outer-only", "either"},
           {"a15-bit-set", 15, "one", "zero"}}) {
    EXPECT_THAT(seen("variant:" + variant, point), AllOf(Contains(other), Not(Contains(first)))) << variant;
    EXPECT_THAT(seen("reference", point), AllOf(Contains(first), Not(Contains(other)))) << variant;
  }
  EXPECT_THAT(seen("variant:a5-every-nack", 5), ElementsAre("copied"));
  EXPECT_THAT(seen("variant:a3-nack", 5), ElementsAre("own"));
}

TEST(Coverage, EachRequirementHasAMutantOrAReason) {
  for (const Requirement& requirement : catalogue) {
    const RequirementId id(requirement);
    const Coverage coverage(id);
    EXPECT_EQ(coverage.tested, !coverage.mutants.empty()) << requirement.id;
    EXPECT_EQ(coverage.tested, cases::why_untestable(id).empty()) << requirement.id;
  }
}

TEST(Coverage, ThePageInTheManualIsCurrent) {
  std::ostringstream page;
  page << std::ifstream(MRC_SOURCE_DIR "/docs/coverage.md").rdbuf();
  EXPECT_TRUE(page.str() == coverage_page()) << "run ./dev coverage";
}

TEST(Report, AnInterruptedRunIsNotGreenInJunit) {
  Result result = result_of(devices::default_profile("reference"));
  EXPECT_THAT(to_junit(result), HasSubstr("errors=\"0\""));
  result.interrupted = true;
  result.complete = false;
  EXPECT_THAT(to_junit(result), HasSubstr("errors=\"1\""));
}

}  // namespace
}  // namespace mrc::runner
