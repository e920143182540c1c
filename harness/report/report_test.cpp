// The files as a whole are checked by harness/cli/cli_test.cpp.
#include "harness/report/report.hpp"

#include <gmock/gmock.h>

#include "harness/report/escape.hpp"
#include "harness/report/terminal.hpp"
#include "harness/runner/runner.hpp"

namespace mrc::report {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

runner::RunResult run(const bench::Profile& profile, const std::string& filter) {
  return run_suite(*runner::make_virtual_stage(runner::factory_for(profile)), profile,
                   runner::select_cases(filter), Seed{9});
}

TEST(Escape, KeepsUtf8AndDefusesEverythingElse) {
  EXPECT_EQ(printable("Zürich\x1b[2J\n\xff!"), "Zürich [2J ?!");
  EXPECT_EQ(markup("<a href=\"x\">&"), "&lt;a href=&quot;x&quot;&gt;&amp;");
  EXPECT_EQ(shell_word("mutant:no-timer"), "mutant:no-timer");
  EXPECT_EQ(shell_word("it's $(here)"), "'it'\\''s $(here)'");
  EXPECT_EQ(shell_word(""), "''");
}

TEST(Terminal, WrapsBetweenWordsButNeverACommand) {
  EXPECT_EQ(wrapped("    observed: one two three\n    rerun:    mrc run --seed 1\n", 22),
            "    observed: one two\n              three\n    rerun:    mrc run --seed 1\n");
}

TEST(Report, EveryFormatExplainsAFailure) {
  const runner::RunResult result = run(devices::default_profile("mutant:ack-credit-zero"), "responder.write");
  const Report report(result, {.command = {"mrc", "run", "--dut", "my nic.toml"}});
  for (const std::string& text :
       {summary(report, "out", Colour::off), to_json(report), to_junit(report), to_html(report)}) {
    for (const char* part : {"MRC-6.4-1", "0x1f", "0x00", "responder.write.pcapng", "virtual",
                             "mrc run --dut 'my nic.toml' --filter responder.write --seed 9"}) {
      EXPECT_THAT(text, HasSubstr(part));
    }
  }
  EXPECT_THAT(summary(report, "out", Colour::off),
              HasSubstr("frame:    3 of out/captures/responder.write.pcapng, and 6 more"));
}

TEST(Report, TheUsersTextStaysText) {
  bench::Profile profile = devices::default_profile("mutant:ack-credit-zero");
  profile.name = "<script>{}\x1b[31m\xff";
  profile.known_deviations.emplace(RequirementId("MRC-6.4-1"), "<script>ticket 7");
  const runner::RunResult result = run(profile, "responder.write");
  const Report report(result, {.command = {"<script>"}, .filter = "<script>"});
  EXPECT_THAT(to_html(report), Not(HasSubstr("<script")));
  EXPECT_THAT(to_junit(report), Not(HasSubstr("<script")));
  EXPECT_THAT(to_json(report), Not(HasSubstr("\xff")));
  EXPECT_THAT(summary(report, std::nullopt, Colour::off), Not(HasSubstr("\x1b")));
}

TEST(Report, AKnownDeviationStillFails) {
  bench::Profile profile = devices::default_profile("mutant:ack-credit-zero");
  profile.known_deviations.emplace(RequirementId("MRC-6.4-1"), "ticket 7");
  const runner::RunResult result = run(profile, "responder.write");
  EXPECT_EQ(exit_code(result), runner::ExitCode::failed);
  EXPECT_THAT(summary(Report(result, {}), std::nullopt, Colour::off), HasSubstr("Known deviation: ticket 7"));
}

TEST(Report, AnInterruptedRunIsNotGreenInJunit) {
  runner::RunResult result = run(devices::default_profile("reference"), "responder.write");
  EXPECT_THAT(to_junit(Report(result, {})), HasSubstr("errors=\"0\""));
  result.interrupted = true;
  EXPECT_THAT(to_junit(Report(result, {})), HasSubstr("errors=\"1\""));
}

}  // namespace
}  // namespace mrc::report
