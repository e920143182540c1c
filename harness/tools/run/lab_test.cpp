// Verdicts in labs that are unlike the built-in wire, and on defects that come and go.
#include <gmock/gmock.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "harness/tools/run/selftest.hpp"
#include "harness/tools/run/testing.hpp"

namespace mrc::runner::testing {
namespace {

using devices::default_profile;
using devices::Transit;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using namespace std::chrono_literals;

/// The messages of the findings with this verdict.
std::vector<std::string> messages(const RunResult& run, Verdict verdict) {
  std::vector<std::string> all;
  for (const CaseResult& result : run.cases) {
    for (const Finding* finding : result.findings()) {
      if (finding->verdict == verdict) {
        all.push_back(
            fmt::format("{}, {}: {}", result.spec->id, finding->requirement->id, finding->message()));
      }
    }
  }
  return all;
}

std::vector<std::string> warnings(const RunResult& run) {
  std::vector<std::string> all;
  for (const RigCheck& check : run.checks.all()) {
    if (check.costs_verdicts) {
      all.push_back(check.message);
    }
  }
  return all;
}

Lab behind(const std::vector<std::string>& names, const std::string& model = "reference") {
  Lab lab{default_profile(model)};
  for (const std::string& name : names) {
    lab.path.push_back(impairments().at(name));
  }
  return lab;
}

std::vector<std::string> impairment_names() {
  std::vector<std::string> names;
  for (const auto& [name, impairment] : impairments()) {
    names.push_back(name);
  }
  return names;
}

/// How many impairments each variant and mutant meets. MRC_PATHS=33 crosses each with all.
std::size_t paths_each() {
  const char* given = std::getenv("MRC_PATHS");
  return given != nullptr ? std::stoul(given) : 1;
}

void expect_no_blame(const Lab& lab, const std::vector<RequirementId>& warns = {}) {
  const RunResult run = lab.run();
  for (const CaseResult& result : run.cases) {
    for (const Finding* finding : result.findings()) {
      EXPECT_FALSE(is_violation(finding->verdict) && std::ranges::count(warns, finding->requirement) == 0)
          << result.spec->id << ": " << finding->message();
      EXPECT_THAT(finding->message(), Not(HasSubstr("The tester broke")));
    }
  }
}

TEST(LabSweep, NoImpairmentIsBlamedOnTheReference) {
  for (const std::string& name : impairment_names()) {
    SCOPED_TRACE(name);
    expect_no_blame(behind({name}));
  }
}

TEST(LabSweep, NoPairOfImpairmentsIsBlamedOnAVariant) {
  const std::vector<std::string> names = impairment_names();
  Random random(Seed{1});
  std::size_t next = 0;
  for (const devices::Variant& variant : devices::all_variants()) {
    for (std::size_t left = paths_each(); left > 0; --left) {
      const std::vector pair{names[next++ % names.size()],
                             names[random.below(static_cast<std::uint32_t>(names.size()))]};
      SCOPED_TRACE(fmt::format("{} behind {}", variant.name, fmt::join(pair, " and ")));
      expect_no_blame(behind(pair, model_name(variant)), variant.warns);
    }
  }
}

TEST(LabSweep, AClearedFlowLabelDoesNotMatchASackToAnotherCopy) {
  for (const std::string model : {"variant:probe-ids-down", "variant:ack-every-packet"}) {
    Lab lab = behind({"clears-flow-label"}, model);
    lab.effort = {};
    EXPECT_THAT(messages(lab.run("explore.responder-fields"), Verdict::fail), ::testing::IsEmpty()) << model;
  }
}

TEST(LabSweep, NoImpairmentLetsAMutantPass) {
  const std::vector<std::string> names = impairment_names();
  std::size_t next = 0;
  for (const devices::Mutant& mutant : devices::all_mutants()) {
    // It warns by design, like those on rows that do not bind.
    if (!mutant.requirement->binds() || mutant.name == "timeout-in-infiniband-units") {
      continue;
    }
    for (std::size_t left = paths_each(); left > 0; --left) {
      const std::string& name = names[next++ % names.size()];
      Lab lab = behind({name}, model_name(mutant));
      lab.decisive = Verdict::fail;
      const auto fails_in_full = [&] {
        lab.effort = {};
        return exit_code(lab.run("explore.*")) != ExitCode::passed;
      };
      // Its requirement's own cases are quicker, and mostly enough.
      const std::string own(mutant.requirement->id);
      EXPECT_TRUE((!select_cases(own).empty() && exit_code(lab.run(own)) != ExitCode::passed) ||
                  exit_code(lab.run()) != ExitCode::passed || fails_in_full())
          << mutant.name << " behind " << name;
    }
  }
}

TEST(LabSweep, TheReferencePassesEveryCaseOnASoundPathWhateverItsFirstPsn) {
  const RunResult run = Lab{}.run();
  EXPECT_EQ(std::ranges::count(run.cases, Verdict::pass, &CaseResult::verdict), std::ssize(run.cases));
  EXPECT_THAT(warnings(run), IsEmpty());
  const tester::Profile profile = default_profile("variant:lowest-free-numbers");
  for (const std::uint32_t first : {0U, 1U, 0x7FFFFFU, 0xC00000U, 0xFFFFFFU}) {
    const RunResult fixed = run_suite(*make_virtual_testbed(profile), profile, select_cases(), Seed{1}, {},
                                      {.first_psn = Psn(first)});
    EXPECT_THAT(messages(fixed, Verdict::fail), IsEmpty()) << first;
    EXPECT_THAT(messages(fixed, Verdict::inconclusive), IsEmpty()) << first;
  }
}

TEST(Lab, AFailureThatThePathCouldExplainNamesBothAndHowToDecide) {
  for (const auto& [name, filter, act] : std::vector<std::array<std::string, 3>>{
           {"drops-false-lengths", "*.trim-nack", "false UDP length"},
           {"clears-flow-label", "responder.entropy", "changes the flow label"},
           {"clears-ecn", "responder.congestion-mark", "clears ECN"},
           {"remarks-control", "responder.write", "remarks"}}) {
    const RunResult run = behind({name}).run(filter);
    EXPECT_EQ(exit_code(run), ExitCode::nothing_judged) << name;
    EXPECT_THAT(messages(run, Verdict::inconclusive),
                Contains(AllOf(HasSubstr(act), HasSubstr("cable the device directly"))))
        << name;
    EXPECT_THAT(warnings(run), Contains(HasSubstr(act))) << name;
  }
}

TEST(Lab, ABareCableClearsThePath) {
  for (const auto& [model, filter] : {std::pair{"mutant:ack-in-data-class", "responder.write"},
                                      {"mutant:no-nacks", "responder.trim-nack"},
                                      {"mutant:outer-mark-ignored", "responder.congestion-mark"}}) {
    EXPECT_EQ(exit_code(Lab{default_profile(model)}.run(filter)), ExitCode::nothing_judged) << model;
    EXPECT_EQ(exit_code(Lab{.device = default_profile(model), .wire = Wire::bare_cable}.run(filter)),
              ExitCode::failed)
        << model;
  }
}

/// The device's host quotes what arrives at any other UDP port, in an ICMPv6 error.
void quote_closed_ports(Hop& hop) {
  using namespace wire;
  if (!hop.to_device || hop.head().envelope.udp.dport == default_udp_port) {
    return;
  }
  const auto ip = hop.frame.begin() + ether::size;
  Buffer error(hop.frame.begin(), ip + ipv6::size);
  std::swap_ranges(&error[ether::size + ipv6::src], &error[ether::size + ipv6::dst],
                   &error[ether::size + ipv6::dst]);
  error.insert(error.end(), {1, 4, 0, 0, 0, 0, 0, 0});
  error.insert(error.end(), ip, hop.frame.end());
  ipv6::NextHeader::store(&error[ether::size], 58);
  ipv6::PayloadLength::store(&error[ether::size], error.size() - ether::size - ipv6::size);
  hop.answer = error;
}

TEST(Lab, AnIcmpErrorClearsThePathOnlyIfItQuotesTheMark) {
  const auto deaf =
      devices::on_egress<wire::Sack>([](Transit& /*t*/, wire::Sack& sack) { sack.m = wire::PathMark::none; });
  EXPECT_EQ(exit_code(Lab{.alteration = deaf}.run("responder.congestion-mark")), ExitCode::nothing_judged);
  EXPECT_EQ(exit_code(Lab{.alteration = deaf, .path = {quote_closed_ports}}.run("responder.congestion-mark")),
            ExitCode::failed);
  EXPECT_EQ(exit_code(Lab{.path = {impairments().at("clears-ecn"), quote_closed_ports}}.run(
                "responder.congestion-mark")),
            ExitCode::nothing_judged);
}

TEST(LabSweep, AWrongDscpInTheProfileFailsNothingEvenOnABareCable) {
  using wire::Codepoints;
  for (const auto role : {&Codepoints::no_trim, &Codepoints::trimmable, &Codepoints::trimmable_retx,
                          &Codepoints::trimmed, &Codepoints::trimmed_lasthop, &Codepoints::control}) {
    Lab lab{.wire = Wire::bare_cable, .profile = default_profile("reference")};
    lab.profile->codepoints.*role = Dscp{10};
    const RunResult run = lab.run();
    EXPECT_THAT(messages(run, Verdict::fail), IsEmpty());
    EXPECT_THAT(warnings(run), Contains(HasSubstr("a mistake in the profile")));
    EXPECT_EQ(exit_code(run), ExitCode::nothing_judged);
  }
}

TEST(Lab, APlaneThatStopsForwardingIsAnError) {
  const RunResult run = behind({"plane-dies"}).run("requestor.*");
  EXPECT_THAT(run.error.value_or(""), HasSubstr("plane 2 of 2"));
  EXPECT_EQ(exit_code(run), ExitCode::error);
}

TEST(Lab, TailDropIsFoundByABurstAsLargeAsTheCases) {
  const RunResult run = behind({"tail-drop-to-tester"}).run("responder.bitmap");
  EXPECT_THAT(messages(run, Verdict::inconclusive), Contains(HasSubstr("the path loses frames")));
  EXPECT_EQ(exit_code(run), ExitCode::nothing_judged);
}

// Every probe then takes as long, since its answer comes on the other plane.
TEST(Lab, ASlowPlaneIsFoundThoughRepliesCrossPlanes) {
  EXPECT_THAT(messages(behind({"slow-first-plane"}, "variant:mixture-125").run("requestor.planes"),
                       Verdict::inconclusive),
              Contains(HasSubstr("slower than another")));
}

TEST(Lab, AResendThatOvertakesItsOriginalIsNoFault) {
  EXPECT_EQ(behind({"slow-plane"}).run("requestor.static-range").cases.at(0).verdict(), Verdict::pass);
}

TEST(Lab, ASackThatIsOvertakenOnAnotherPlaneEndsNoPenalty) {
  const auto lags = [](Hop& h) { h.delay += h.to_device && h.plane == Plane{1} ? 100us : 0us; };
  // Once a penalty has ended without restore_cwnd, this device has nothing left to restore.
  const auto forgets = devices::on_ingress<wire::Sack>(
      [penalised = std::set<Qpn>(), ended = std::set<Qpn>()](Transit& t, wire::Sack& sack) mutable {
        const Qpn qp = t.qp.connection.peer_qpn;
        if (sack.rcv_cwnd_pen > 0) {
          penalised.insert(qp);
        } else if (!sack.r_c && penalised.contains(qp)) {
          ended.insert(qp);
        }
        sack.r_c = sack.r_c && !ended.contains(qp);
      });
  const Lab lab{.alteration = forgets, .path = {lags}, .wire = Wire::perfect};
  EXPECT_EQ(lab.run("requestor.window-penalty").cases.at(0).verdict(), Verdict::pass);
}

TEST(Lab, JitterIsNotTakenForAWrongClock) {
  const auto jitters = [](Hop& h) { h.delay += Duration(h.to_device ? 0 : h.random.below(8'000'000)); };
  EXPECT_THAT(messages(Lab{.path = {jitters}}.run("requestor.timestamp-clock"), Verdict::inconclusive),
              Contains(HasSubstr("too jittery")));

  // A delay that hides the error of each interval does not hide their common ratio.
  const auto lags = [](Hop& h) { h.delay += h.to_device ? 0ms : 3ms; };
  const Lab wrong{.device = default_profile("mutant:timestamps-100-ns"), .path = {lags}};
  EXPECT_EQ(wrong.run("requestor.timestamp-clock").cases.at(0).verdict(), Verdict::warn);
}

TEST(Lab, ALateCopyOfOneResponseIsNotTakenForTheNext) {
  const auto repeats = devices::on_egress<wire::Eeth>(
      [](Transit& t, wire::Eeth& /*eeth*/) { t.extra.emplace_back(t.packet, 500ns); });
  EXPECT_EQ(Lab{.alteration = repeats}.run("responder.endpoint-service-time").cases.at(0).verdict(),
            Verdict::pass);
}

TEST(Lab, APathThatDuplicatesIsNamedAndHidesNoGhost) {
  const RunResult run = behind({"duplicates"}, "mutant:ghost-ack-accepted").run("requestor.ghost-ack");
  EXPECT_THAT(warnings(run), Contains(HasSubstr("repeats frames")));
  EXPECT_EQ(exit_code(run), ExitCode::failed);
  EXPECT_EQ(exit_code(behind({"duplicates"}).run("requestor.ghost-ack")), ExitCode::nothing_judged);
}

TEST(Lab, PreflightDoesNotBlameTheMtuForAFrameThatArrived) {
  const auto misplaces = devices::on_ingress<wire::Write>([](Transit& t, wire::Write& write) {
    if (write.payload.size() > 2048) {
      t.scratch.assign(write.payload.rbegin(), write.payload.rend());
      write.payload = t.scratch;
    }
  });
  EXPECT_EQ(exit_code(Lab{.alteration = misplaces}.run("responder.write")), ExitCode::failed);

  const auto dawdles =
      devices::on_egress<wire::Write>([next = Instant()](Transit& t, wire::Write& write) mutable {
        next = std::max(next, t.now) + (write.payload.size() > 2048 ? 100ms : 0ms);
        t.delay = next - t.now;
      });
  EXPECT_EQ(exit_code(Lab{.alteration = dawdles}.run("responder.write")), ExitCode::passed);
}

/// Runs one case on a device that has `defect` in those of the case's tries for which `is_racy` holds.
RunResult run_with_race(const std::string& id, const std::function<void(Transit&)>& defect,
                        const std::function<bool(int)>& is_racy) {
  const tester::Profile profile = default_profile("reference");
  int tries = 0;
  std::optional<Seed> own;
  bool in_cases = false;
  const auto factory = [&](const devices::Attachment& attachment, Seed seed) {
    // The checks of the link and the path have other seeds.
    own = in_cases && !own ? seed : own;
    const bool races = seed == own && is_racy(++tries);
    return std::make_unique<devices::AlteredDevice>(
        make_device(profile, attachment, seed),
        races ? devices::Alteration{.ingress = {defect}} : devices::Alteration{}, profile);
  };
  return run_suite(*make_virtual_testbed(factory, default_addressing(), Wire::unknown), profile,
                   select_cases(id), Seed{1}, {.starting = [&](auto&&... /*unused*/) { in_cases = true; }});
}

void flip_a_bit(Transit& t) {
  if (auto* write = t.packet.as<wire::Write>(); write != nullptr && write->payload.size() == 3) {
    t.scratch.assign(write->payload.begin(), write->payload.end());
    t.scratch[1] ^= 8U;
    write->payload = t.scratch;
  }
}

void drop_a_write(Transit& t) {
  t.drop = t.packet.as<wire::Write>() != nullptr && t.packet.as<wire::Write>()->payload.size() == 3;
}

TEST(Race, WhatNoLostFrameExplainsFailsAtOnce) {
  EXPECT_THAT(
      messages(run_with_race("responder.write", flip_a_bit, [](int n) { return n == 1; }), Verdict::fail),
      Contains(HasSubstr("Memory at offset 1")));
}

TEST(Race, WhatALostFrameExplainsIsCounted) {
  const RunResult once = run_with_race("responder.write", drop_a_write, [](int n) { return n == 1; });
  EXPECT_THAT(messages(once, Verdict::inconclusive), Contains(HasSubstr("in only 1 of 10 tries")));
  EXPECT_EQ(exit_code(once), ExitCode::nothing_judged);
  EXPECT_THAT(messages(run_with_race("responder.write", drop_a_write, [](int n) { return n % 3 == 1; }),
                       Verdict::fail),
              Contains(HasSubstr("(in 3 of 7 tries)")));
}

TEST(Race, AFailureThatRecursCountsThoughTheFirstTryMetAnother) {
  int tries = 0;
  const auto drop_one_size = [&](Transit& t) {
    const auto* write = t.packet.as<wire::Write>();
    t.drop = write != nullptr && write->payload.size() == (tries == 1 ? 3 : 1);
  };
  const RunResult run =
      run_with_race("responder.write", drop_one_size, [&](int n) { return (tries = n) > 0; });
  EXPECT_THAT(messages(run, Verdict::fail), Contains(HasSubstr("(in 3 of 4 tries)")));
}

TEST(Race, ALaterPassDoesNotMakeUpForASilence) {
  const auto deaf = [](Transit& t) { t.drop = true; };
  const RunResult run = run_with_race("responder.rtx-echo", deaf, [](int n) { return n == 1; });
  EXPECT_THAT(messages(run, Verdict::inconclusive), Contains(HasSubstr("in 1 of 2 tries")));
}

TEST(Verdicts, ARulesDoubtKeepsItsRequirementFromPassing) {
  const auto unclassed = [](Transit& t) {
    if (t.packet.outer && is_write(t.packet.bth.opcode)) {
      t.packet.outer->ip.dscp = Dscp{0};
    }
  };
  const RunResult run =
      Lab{.alteration = {{.egress = {unclassed}}}, .wire = Wire::perfect}.run("requestor.last-packet-ar");
  EXPECT_THAT(messages(run, Verdict::inconclusive),
              Contains(AllOf(HasSubstr("MRC-7.5.5.1-2"), HasSubstr("outer header"))));
  EXPECT_EQ(exit_code(run), ExitCode::nothing_judged);
}

TEST(Verdicts, ATimerIsReportedByItsRatioAndWarnsNearTheBound) {
  const auto run = [](const std::string& model) {
    return Lab{.device = default_profile(model), .wire = Wire::perfect}.run("requestor.timeout-length");
  };
  const RunResult slow = run("variant:slow-timer");
  EXPECT_THAT(slow.cases.at(0).notes, Contains(HasSubstr("2.00 to 2.00 times")));
  EXPECT_EQ(slow.cases.at(0).verdict(), Verdict::pass);
  EXPECT_THAT(messages(run("mutant:timeout-in-infiniband-units"), Verdict::warn),
              Contains(HasSubstr("4.00 to 4.00 times")));
}

TEST(Verdicts, AFindingPointsOnlyToACaseThatFoundSomething) {
  const auto never_cuts = [](const std::string& filter) {
    return messages(Lab{.device = default_profile("mutant:no-decrease"), .wire = Wire::perfect}.run(filter),
                    Verdict::inconclusive);
  };
  EXPECT_THAT(never_cuts("requestor.window-*"), Contains(HasSubstr("; see requestor.window-shrinks")));

  // The cases for NACKs use the default CC profile, and so pass.
  const auto deaf = devices::on_egress<wire::Write>([](Transit& t, wire::Write& /*write*/) {
    t.drop = t.packet.bth.rtx && t.qp.connection.nscc.has_value();
  });
  EXPECT_THAT(messages(Lab{.alteration = deaf, .wire = Wire::perfect}.run("requestor.[nr][ae][ct][kr]*"),
                       Verdict::inconclusive),
              Contains(::testing::EndsWith("The NACKs brought no retransmission")));
}

TEST(Verdicts, ADeviceThatSkipsAPsnCrashesNoCase) {
  const auto skips = devices::on_egress<wire::Write>([](Transit& t, wire::Write& /*write*/) {
    t.drop = t.qp.connection.dynamic_mpr && t.packet.bth.psn == t.qp.connection.sq_psn + 1;
  });
  const RunResult run = Lab{.alteration = skips, .wire = Wire::perfect}.run("requestor.shrunk-range");
  EXPECT_THAT(messages(run, Verdict::inconclusive), Contains(HasSubstr("fewer packets than the case needs")));
}

}  // namespace
}  // namespace mrc::runner::testing
