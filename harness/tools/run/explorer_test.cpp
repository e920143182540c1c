// What the explorer and the monitor find alone, with no directed case.
#include <gmock/gmock.h>

#include "harness/tools/run/selftest.hpp"
#include "harness/tools/run/testing.hpp"

namespace mrc::runner::testing {
namespace {

using namespace std::chrono_literals;
using devices::Transit;

bool has_violation(const RunResult& run) {
  return std::ranges::any_of(run.cases, [](const CaseResult& each) { return is_violation(each.verdict()); });
}

TEST(ExplorerSweep, AloneItCatchesSixMutantsInSeven) {
  const std::vector<devices::Mutant>& mutants = devices::all_mutants();
  const auto trial = [&](std::size_t i) {
    const Lab lab{
        .device = devices::default_profile(model_name(mutants[i])), .wire = Wire::perfect, .effort = {}};
    Trial result;
    for (const tester::Case* spec : select_cases("explore.*")) {
      if (result.caught_by.empty() && has_violation(lab.run(std::string(spec->id)))) {
        result.caught_by.emplace_back(spec->id);
      }
    }
    return result;
  };
  std::vector<std::string_view> missed;
  try_all(mutants.size(), trial, [&](std::size_t i, const Trial& result) {
    if (result.caught_by.empty()) {
      missed.push_back(mutants[i].name);
    }
  });
  EXPECT_LE(missed.size(), mutants.size() / 7) << ::testing::PrintToString(missed);
}

TEST(Explorer, AQpThatKeepsToTwoEvsOfItsProfileGetsAWarning) {
  const auto keep_two = [](Connection& connection) {
    if (std::optional<EvProfile>& profile = connection.ev_profile;
        profile && profile->mode == EvMode::listed) {
      profile->evs.resize(profile->count = 2);
    }
  };
  const Lab lab{.alteration = devices::on_connect(keep_two), .wire = Wire::perfect};
  EXPECT_EQ(to_result(lab.run("explore.control-plane")).row("MRC-9.3.1-9").verdict, Verdict::warn);
}

/// It passes a default run of the case, and not a deep one.
void expect_only_found_deep(const devices::Alteration& defect, const std::string& id) {
  Lab lab{.alteration = defect, .wire = Wire::perfect};
  EXPECT_FALSE(has_violation(lab.run(id)));
  lab.effort.wraps = true;
  EXPECT_TRUE(has_violation(lab.run(id)));
}

TEST(ExplorerSweep, ADeepRunFindsAnMsnThatSkipsZero) {
  expect_only_found_deep(
      devices::on_egress<wire::Write>([has_wrapped = false](Transit& /*t*/, wire::Write& write) mutable {
        has_wrapped = has_wrapped || write.meth.msn == Msn(0);
        write.meth.msn = write.meth.msn + (has_wrapped ? 1 : 0);
      }),
      "explore.requestor-lifetime");
}

TEST(ExplorerSweep, ADeepRunFindsARequestorThatStallsWhenRcvdBytesWraps) {
  const auto stalls = [] {
    const auto has_wrapped = std::make_shared<bool>();
    return devices::on_ingress<wire::Sack>(
               [has_wrapped, near_end = false](Transit& /*t*/, wire::Sack& sack) mutable {
                 *has_wrapped = *has_wrapped || (near_end && sack.rcvd_bytes < 0x1000);
                 near_end = sack.rcvd_bytes > 0xFF'0000;
               }) +
           devices::on_egress<wire::Write>(
               [has_wrapped](Transit& t, wire::Write& /*write*/) { t.drop = *has_wrapped; });
  };
  expect_only_found_deep(devices::per_device(stalls), "explore.requestor-lifetime");
}

TEST(ExplorerSweep, ADeepRunTakesRoundsUntilItsTimeIsOverOrOneFails) {
  const auto rounds = [](const std::string& model, Duration time) {
    const tester::Profile profile = devices::default_profile(model);
    const RunResult run = run_suite(*make_virtual_testbed(profile), profile, select_cases("explore.timers"),
                                    Seed{1}, {}, {.deep = time});
    return run.cases.at(0).notes.back();
  };
  EXPECT_THAT(rounds("reference", 0s), ::testing::HasSubstr("steps: 1."));
  EXPECT_THAT(rounds("mutant:timeout-halved", 1h), ::testing::HasSubstr("steps: 1."));
}

}  // namespace
}  // namespace mrc::runner::testing
