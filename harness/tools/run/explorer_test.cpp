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

// In this round a QP with three retries uses them up, and one of its EVs is allowed before the next poll.
TEST(Explorer, ACallThatAFailedQpRefusesIsNoError) {
  const Lab lab{.wire = Wire::perfect, .seed = Seed{7}, .effort = {.round = 235}};
  EXPECT_EQ(lab.run("explore.control-plane").cases.at(0).verdict(), Verdict::pass);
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

Verdict verdict_of(const devices::Alteration& defect, const std::string& id, RequirementId requirement) {
  return to_result(Lab{.alteration = defect, .wire = Wire::perfect, .effort = {}}.run(id))
      .row(requirement)
      .verdict;
}

TEST(Explorer, ARequestorMustAskAgainForAnAckThatIsLost) {
  const auto sack_stops_timer = [] {
    const auto sacked = std::make_shared<std::map<Qpn, Psn>>();
    return devices::on_ingress<wire::Sack>(
               [sacked](Transit& t, wire::Sack& sack) { (*sacked)[t.qp.qpn] = sack.cack_psn; }) +
           devices::on_egress<wire::Write>([sacked](Transit& t, wire::Write& /*write*/) {
             const auto cack = sacked->find(t.qp.qpn);
             t.drop = t.packet.bth.rtx && cack != sacked->end() && cack->second == t.packet.bth.psn;
           });
  };
  EXPECT_EQ(verdict_of(devices::per_device(sack_stops_timer), "explore.timers", "MRC-6.2.3-1"),
            Verdict::fail);
}

TEST(Explorer, ResendingWhatSacksHaveNamedGetsAWarning) {
  const auto resend_all = devices::on_ingress<wire::Sack>([](Transit& t, wire::Sack& sack) {
    for (int beyond = 0; sack.pr && beyond < sack.ooo_count; ++beyond) {
      t.resend(sack.cack_psn + 2 + beyond);
    }
  });
  EXPECT_EQ(verdict_of(resend_all, "explore.requestor-*", "MRC-7.4.4-2"), Verdict::warn);
}

TEST(Explorer, AWriteImmIsSolicitedOnlyIfItWasPostedSo) {
  const auto always = devices::on_egress<wire::Write>(
      [](Transit& t, wire::Write& write) { t.packet.bth.se = write.immdt.has_value(); });
  EXPECT_EQ(verdict_of(always, "explore.requestor-fields", "MRC-6.2.2.1-5"), Verdict::fail);
}

TEST(Explorer, AQpWithOneEvMustResendOnIt) {
  const auto needs_another = devices::on_egress<wire::Write>([](Transit& t, wire::Write& /*write*/) {
    const std::optional<EvProfile>& profile = t.qp.connection.ev_profile;
    t.drop = t.packet.bth.rtx && profile && profile->evs.size() == 1;
  });
  EXPECT_TRUE(has_violation(
      Lab{.alteration = needs_another, .wire = Wire::perfect, .effort = {}}.run("explore.requestor-fields")));
}

TEST(ExplorerSweep, SeedsThatReachRareStatesBlameNoVariant) {
  struct Row {
    const char* variant;
    std::uint64_t seed;
    const char* id;
    const char* path;
  };
  // A duplicate too old for ack_psn_offset; one plane read long before the other; a late NACK beyond the
  // window; such a packet overtaken; reordered timestamps.
  for (const Row& row : {Row{"large-limits", 68, "explore.responder-lifetime", nullptr},
                         Row{"ect1", 156, "explore.many-qps", nullptr},
                         Row{"mixture-97", 13, "explore.responder-fields", nullptr},
                         Row{"large-limits", 8, "explore.responder-fields", "jitter"},
                         Row{"backlog-penalty", 9, "explore.requestor-fields", "jitter"}}) {
    Lab lab{.device = devices::default_profile(std::string("variant:") + row.variant),
            .wire = Wire::perfect,
            .seed = Seed{row.seed}};
    if (row.path != nullptr) {
      lab.path = {impairments().at(row.path)};
      lab.wire = Wire::unknown;
      lab.effort.share = 0.3;
    }
    EXPECT_FALSE(has_violation(lab.run(row.id))) << row.variant << ", seed " << row.seed;
  }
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

TEST(ExplorerSweep, ADeepRunFindsAnAethMsnThatSkipsAtSixteenBits) {
  expect_only_found_deep(
      devices::on_egress<wire::Aeth>([](Transit& /*t*/, wire::Aeth& aeth) { aeth.msn += aeth.msn >> 16U; }),
      "explore.responder-lifetime");
}

TEST(ExplorerSweep, ADeepRunLeavesNothingOfTheReferenceResponderUndecided) {
  const Lab lab{.wire = Wire::perfect, .effort = {.wraps = true}};
  EXPECT_EQ(lab.run("explore.responder-lifetime").cases.at(0).verdict(), Verdict::pass);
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
