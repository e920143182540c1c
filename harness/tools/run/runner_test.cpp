#include "harness/tools/run/runner.hpp"

#include <gmock/gmock.h>

#include "conformance/devices/altered_device.hpp"
#include "conformance/explorer/sequence.hpp"
#include "harness/tools/run/testing.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::runner {
namespace {

using devices::Alteration;
using devices::Transit;
using testing::exit_code;
using ::testing::HasSubstr;

const tester::Profile reference = devices::default_profile("reference");

RunResult run(const tester::Profile& profile, const std::string& filter = "*", Seed seed = Seed{1}) {
  return run_suite(*make_virtual_testbed(profile), profile, select_cases(filter), seed, {},
                   {.effort = tester::brief});
}

/// The reference behind a wire that `fault` describes, in virtual time, which the runner takes for `wire`.
class FaultyTestbed : public Testbed {
 public:
  explicit FaultyTestbed(const Alteration& fault, Wire wire = Wire::perfect)
      : inner_(make_virtual_testbed([fault](const devices::Attachment& attachment, Seed seed) {
          return std::make_unique<devices::AlteredDevice>(make_device(reference, attachment, seed), fault,
                                                          reference);
        })),
        wire_(wire) {}

  Environment environment() const override { return Environment::virtual_time; }
  Wire wire() const override { return wire_; }
  const tester::Fixture& prepare(Seed seed) override { return inner_->prepare(seed); }
  RunResult run(const std::string& filter = "*", const Progress& progress = {},
                const tester::Effort& effort = tester::brief) {
    return run_suite(*this, reference, select_cases(filter), Seed{1}, progress,
                     {.shrink = false, .effort = effort});
  }

 private:
  std::unique_ptr<Testbed> inner_;
  Wire wire_;
};

std::size_t count(const RunResult& result, Verdict verdict) {
  return static_cast<std::size_t>(std::count_if(result.cases.begin(), result.cases.end(),
                                                [&](const CaseResult& c) { return c.verdict() == verdict; }));
}

Result::Row requirement(const RunResult& result, RequirementId id) {
  return to_result(result).row(id);
}

std::vector<std::pair<Instant, Buffer>> frames(const CaseResult& result) {
  std::vector<std::pair<Instant, Buffer>> all;
  for (const tester::Record& record : result.trace) {
    all.emplace_back(record.time, record.bytes);
  }
  return all;
}

TEST(RunnerSweep, TheReferencePassesEveryCaseOnIpv6AndOnIpv4InAVlan) {
  const tester::Addressing v4{*IpAddress::parse("192.0.2.1"), *IpAddress::parse("192.0.2.2"),
                              wire::VlanTag{.id = 7}, default_addressing().device_sid};
  for (const tester::Addressing& addressing : {default_addressing(), v4}) {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const RunResult result = run_suite(*make_virtual_testbed(factory_for(reference), addressing), reference,
                                         select_cases(), Seed{seed}, {.keeps_all_frames = false});
      for (const CaseResult& one : result.cases) {
        const bool lacks_ipv6 = addressing.tester.is_v4() && one.spec->id == "requestor.structured-evs";
        EXPECT_EQ(name(one.verdict()), lacks_ipv6 ? "NOT_APPLICABLE" : "PASS")
            << one.spec->id << ", seed " << seed;
      }
      EXPECT_EQ(exit_code(result), ExitCode::passed);
    }
  }
}

TEST(RunnerSweep, ASeedFixesEveryFrameOfACaseWhateverElseRuns) {
  const RunResult whole = run(reference, "*", Seed{5});
  for (const CaseResult& one : whole.cases) {
    const std::string id(one.spec->id);
    EXPECT_TRUE(frames(one) == frames(run(reference, id, Seed{5}).cases.at(0))) << id;
    EXPECT_FALSE(frames(one) == frames(run(reference, id, Seed{6}).cases.at(0))) << id;
  }
}

TEST(Runner, ALinkThatIsDeadEitherWayIsAnErrorAndPassesNothing) {
  const auto drop = [](Transit& t) { t.drop = true; };
  for (const Alteration& fault : {Alteration{.ingress = {drop}}, Alteration{.egress = {drop}}}) {
    const RunResult result = FaultyTestbed(fault).run();
    EXPECT_EQ(count(result, Verdict::error), result.cases.size());
    EXPECT_EQ(exit_code(result), ExitCode::error);
    for (const Result::Row& one : to_result(result).requirements) {
      EXPECT_THAT(one.verdict, ::testing::AnyOf(Verdict::error, Verdict::not_tested));
    }
  }
}

TEST(RunnerSweep, ALinkThatDiesAtAnyFrameOfAnyCaseFailsNothing) {
  for (const tester::Case* spec : select_cases()) {
    const std::size_t length = run(reference, std::string(spec->id)).cases.at(0).trace.size();
    for (std::size_t lifetime = 0; lifetime < length; lifetime += 1 + lifetime / 3) {
      std::size_t left = SIZE_MAX;
      const auto wear = [&](Transit& t) { t.drop = left == 0 || left-- == 0; };
      const RunResult result =
          FaultyTestbed({.ingress = {wear}, .egress = {wear}})
              .run(std::string(spec->id), {.starting = [&](auto&&... /*unused*/) { left = lifetime; }});
      const Verdict verdict = result.cases.at(0).verdict();
      EXPECT_TRUE(verdict == Verdict::error || (verdict == Verdict::pass && lifetime > 0))
          << spec->id << " is " << name(verdict) << " when the link dies after " << lifetime << " frames";
    }
  }
}

TEST(RunnerSweep, OnARealWireOneLostFrameFailsNothing) {
  std::map<const tester::Case*, std::size_t> lengths;
  for (const CaseResult& one : FaultyTestbed({}).run().cases) {
    lengths[one.spec] = one.trace.size();
  }
  std::vector<const tester::Case*> cases = select_cases();
  std::size_t round = 0;
  for (std::size_t victim = 0; !cases.empty(); victim += 1 + victim / 3) {
    // The explorer's cases are a hundred times as long, and take every fourth round.
    std::vector<const tester::Case*> chosen = cases;
    std::erase_if(chosen, [&](const tester::Case* spec) {
      return spec->runs == tester::Runs::exploring && round % 4 != 0;
    });
    ++round;
    std::size_t left = SIZE_MAX;
    const auto lose = [&](Transit& t) { t.drop = left-- == 0; };
    FaultyTestbed testbed({.ingress = {lose}, .egress = {lose}}, Wire::bare_cable);
    const RunResult result =
        run_suite(testbed, reference, chosen, Seed{1},
                  {.starting = [&](auto&&... /*unused*/) { left = victim; }, .keeps_all_frames = false},
                  {.effort = tester::brief});
    EXPECT_EQ(result.error, std::nullopt);
    for (const CaseResult& one : result.cases) {
      EXPECT_FALSE(is_violation(one.verdict())) << one.spec->id << " without frame " << victim + 1;
    }
    std::erase_if(cases, [&](const tester::Case* spec) { return lengths[spec] <= victim + 1 + victim / 3; });
  }
}

TEST(Runner, ANetworkThatDuplicatesEveryFrameFailsNothing) {
  const auto twice = [](Transit& t) { t.extra.emplace_back(t.packet, std::chrono::microseconds(5)); };
  for (const CaseResult& one : FaultyTestbed({.egress = {twice}}).run().cases) {
    for (const Finding* finding : one.findings()) {
      EXPECT_LT(finding->verdict, Verdict::warn) << one.spec->id << ": " << finding->message();
    }
  }
}

TEST(Runner, PreflightNamesASmallMtuAndAWrongPort) {
  const RunResult mtu =
      FaultyTestbed({.ingress = {[](Transit& t) { t.drop = encoded_size(t.packet) > 1514; }}}).run();
  EXPECT_THAT(mtu.error.value_or(""), HasSubstr("raise the MTU"));

  tester::Profile roce = reference;
  roce.udp_port = wire::roce_udp_port;
  const RunResult port =
      run_suite(*make_virtual_testbed(factory_for(roce)), reference, select_cases(), Seed{1});
  EXPECT_THAT(port.error.value_or(""), HasSubstr("set udp_port = 4791"));
}

TEST(Runner, PreflightNamesADeadPlane) {
  const RunResult result =
      FaultyTestbed({.ingress = {[](Transit& t) { t.drop = t.plane == Plane{1}; }}}).run();
  EXPECT_THAT(result.error.value_or(""), HasSubstr("not on plane 2 of 2"));
}

TEST(Runner, PreflightKeepsAMistakeInTheProfileOrTheAgentFromFailingTheDevice) {
  using namespace tester;
  using devices::on_call, devices::on_result, devices::QpFacts;
  Profile partitioned = reference;
  partitioned.p_key = 0x8001;
  EXPECT_THAT(run_suite(*make_virtual_testbed(factory_for(reference)), partitioned, select_cases(), Seed{1})
                  .error.value_or(""),
              HasSubstr("set p_key = 0xffff"));

  const auto on_completions = [](auto change) {
    return on_result<Polled>([change](const QpFacts& /*qp*/, Polled& polled) {
      std::ranges::for_each(polled.completions, change);
    });
  };
  for (const auto& [bug, message] : std::vector<std::pair<Alteration, std::string>>{
           {on_call<AllocateBuffer>([](AllocateBuffer& call) { call.fill = 0; }), "told to fill"},
           {on_call<WriteMemory>([](WriteMemory& call) { call.data.clear(); }), "write_memory wrote"},
           {on_result<Keys>([](const QpFacts& /*qp*/, Keys& keys) { keys.r_key = {}; }),
            "NAK remote access error"},
           {on_result<Polled>([](const QpFacts& /*qp*/, Polled& polled) { polled = {}; }),
            "gave no completion"},
           {on_completions([](Completion& c) { c.immediate.reset(); }), "no immediate"},
           {on_completions([](Completion& c) { c.immediate = __builtin_bswap32(c.immediate.value_or(0)); }),
            "byte order"},
           {on_call<PostSend>([](PostSend& call) { ++call.request.address; }),
            "does not send the 8 bytes"}}) {
    const RunResult result = FaultyTestbed(bug).run();
    EXPECT_THAT(result.error.value_or(""), HasSubstr(message));
    EXPECT_EQ(exit_code(result), ExitCode::error);
  }
}

TEST(Runner, PlanesCabledInAnotherOrderDoNotPassForADisabledPort) {
  const Alteration crossed =
      devices::on_call<tester::SetPort>([](tester::SetPort& call) { call.plane = {}; });
  const RunResult result = FaultyTestbed(crossed).run("MRC-9.3.2.1-1");
  EXPECT_EQ(requirement(result, "MRC-9.3.2.1-1").verdict, Verdict::inconclusive);
}

TEST(Runner, AWrongTimestampDoesNotPassBehindASlowWire) {
  const auto spoil = [](Transit& t) {
    t.delay = std::chrono::milliseconds(9);
    if (auto* sack = t.packet.as<wire::Sack>(); sack != nullptr && (sack->tx_timestamp & 0x4000U) != 0) {
      sack->tx_timestamp ^= 0x2000U;
    }
  };
  const RunResult result = FaultyTestbed({.egress = {spoil}}).run("responder.timestamp-echo");
  EXPECT_THAT(result.cases.at(0).checks.findings(),
              ::testing::Contains(::testing::Field(&Finding::verdict, Verdict::inconclusive)));
}

/// The tester's first port drops one in five of the device's frames once `lossy` is set, and says so.
class LossyPortStage : public Testbed, tester::Port {
 public:
  Environment environment() const override { return Environment::virtual_time; }
  Wire wire() const override { return Wire::perfect; }
  const tester::Fixture& prepare(Seed seed) override {
    const tester::Fixture& whole = inner_->prepare(seed);
    port_ = &whole.planes[0].port;
    fixture_.emplace(tester::Fixture{{}, whole.agents, whole.clock, whole.addressing});
    for (const tester::PlaneLink& link : whole.planes) {
      fixture_->planes.push_back(
          {&link.port == port_ ? *this : link.port, link.tester_mac, link.next_hop_mac});
    }
    return *fixture_;
  }
  bool lossy = false;

 private:
  void send(Bytes frame) override { port_->send(frame); }
  std::uint64_t lost() override { return seen_ / 5; }
  std::optional<tester::Arrival> receive() override {
    std::optional<tester::Arrival> arrival = port_->receive();
    return arrival && lossy && ++seen_ % 5 == 0 ? port_->receive() : arrival;
  }

  std::unique_ptr<Testbed> inner_ = make_virtual_testbed(factory_for(reference));
  std::optional<tester::Fixture> fixture_;
  tester::Port* port_ = nullptr;
  std::uint64_t seen_ = 0;
};

TEST(Runner, FramesThatTheTestersOwnPortLostFailNothing) {
  LossyPortStage testbed;
  const Progress progress{.starting = [&](auto&&... /*ignored*/) { testbed.lossy = true; }};
  std::size_t inconclusive = 0;
  for (const tester::Case* spec : select_cases("requestor.*")) {
    testbed.lossy = false;
    const RunResult result = run_suite(testbed, reference, {spec}, Seed{1}, progress);
    EXPECT_FALSE(is_violation(result.cases[0].verdict())) << spec->id;
    inconclusive += count(result, Verdict::inconclusive);
  }
  EXPECT_GT(inconclusive, 20);
}

TEST(RunnerSweep, OnARealWireSteadyLossFailsNothing) {
  for (const std::uint32_t one_in : {30U, 100U, 1000U, 3000U}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      Random random(Seed{seed});
      const auto lose = [&](Transit& t) { t.drop = random.below(one_in) == 0; };
      const RunResult result = FaultyTestbed({.ingress = {lose}, .egress = {lose}}, Wire::bare_cable).run();
      for (const CaseResult& one : result.cases) {
        EXPECT_FALSE(is_violation(one.verdict())) << one.spec->id << ": " << one.findings().front()->message()
                                                  << "; 1 in " << one_in << ", seed " << seed;
      }
      EXPECT_TRUE(one_in > 100 || result.error);
    }
  }
}

TEST(RunnerSweep, OnARealWireEveryMutantsFailureRecurs) {
  for (const devices::Mutant& mutant : devices::all_mutants()) {
    const Progress until_it_fails{.is_last =
                                      [&](const RunResult& /*run*/, const CaseResult& one) {
                                        return std::max(one.checks.verdict(mutant.requirement),
                                                        one.rules.verdict(mutant.requirement)) ==
                                               Verdict::fail;
                                      },
                                  .keeps_all_frames = false};
    const auto fails_in = [&](const std::string& filter, const tester::Effort& effort = tester::brief) {
      return is_violation(
          requirement(FaultyTestbed(mutant.alteration, Wire::bare_cable).run(filter, until_it_fails, effort),
                      mutant.requirement)
              .verdict);
    };
    // Its requirement's own cases are quicker, and mostly enough.
    EXPECT_TRUE(fails_in(std::string(mutant.requirement->id)) || fails_in("*") || fails_in("explore.*", {}))
        << mutant.name;
  }
}

TEST(Runner, AnotherDeviceIsNotPassedOffAsTheOneNamed) {
  const auto testbed = make_virtual_testbed(factory_for(devices::default_profile("variant:no-probes")));
  EXPECT_THAT(run_suite(*testbed, reference, select_cases(), Seed{1}).error.value_or(""),
              HasSubstr("variant:no-probes"));
}

TEST(RunnerSweep, EachReadingIsReportedAndFailsWhereTheProfilePinsTheOther) {
  const RandomOptions quick{.shrink = false, .effort = tester::brief};
  for (const ReadingInfo& entry : pinnable_readings()) {
    tester::Profile device = reference;
    device.readings.choose(entry.reading);
    const RunResult free = run_suite(*make_virtual_testbed(factory_for(device)), reference, select_cases(),
                                     Seed{1}, {.keeps_all_frames = false}, quick);
    EXPECT_TRUE(std::any_of(free.cases.begin(), free.cases.end(), [&](const CaseResult& c) {
      return c.readings.contains(entry.reading);
    })) << entry.meaning;

    tester::Profile pinned = reference;
    pinned.readings.rule_out(entry.reading);
    // These two stay within what the other reading allows.
    const bool stricter =
        entry.reading == Reading::cack_plus_range || entry.reading == Reading::ev_probes_answered;
    EXPECT_EQ(exit_code(run_suite(*make_virtual_testbed(factory_for(device)), pinned, select_cases(), Seed{1},
                                  {.keeps_all_frames = false}, quick)),
              stricter ? ExitCode::passed : ExitCode::failed)
        << entry.meaning;
  }
}

TEST(Runner, AMissingCapabilityIsNotApplicableAndAloneJudgesNothing) {
  const RunResult result = run(devices::default_profile("variant:no-trim-nack"), "responder.trim-nack");
  EXPECT_EQ(result.cases.at(0).verdict(), Verdict::not_applicable);
  EXPECT_EQ(exit_code(result), ExitCode::nothing_judged);
}

TEST(Runner, ARequirementPassesOnlyWhenAllItsCasesRan) {
  EXPECT_EQ(requirement(run(reference, "responder.psn-wrap"), "MRC-7.5-1").verdict, Verdict::inconclusive);
  EXPECT_EQ(requirement(run(reference, "MRC-7.5-1"), "MRC-7.5-1").verdict, Verdict::pass);
  EXPECT_EQ(requirement(run(reference, "*.psn-wrap"), "MRC-6.3.5-1").verdict, Verdict::not_tested);
  EXPECT_EQ(requirement(run(reference, "responder.*"), "MRC-6.2.2-1").verdict, Verdict::inconclusive)
      << "a rule needs them all";
}

TEST(Runner, ADefectThatShowsOnlyUnderSrv6FailsOnlyIfTheProfileRunsOverIt) {
  tester::Profile profile = devices::default_profile("mutant:outer-mark-ignored");
  const RunResult all = run(profile, "responder.congestion-mark");
  EXPECT_THAT(all.cases.at(0).findings().at(0)->message(), HasSubstr("(over srv6)"));
  profile.encapsulations = {tester::Encapsulation::ip};
  EXPECT_EQ(run(profile, "responder.congestion-mark").cases.at(0).verdict(), Verdict::pass);
}

TEST(Runner, ADeclaredEncapsulationThatCannotBeUsedIsAnErrorAndABrokenOnePassesNothing) {
  tester::Profile profile = devices::default_profile("variant:ecmp-only");
  profile.encapsulations = {tester::Encapsulation::ip, tester::Encapsulation::srv6};
  EXPECT_THAT(run(profile).error.value_or(""), HasSubstr("does not report the capability srv6"));
  EXPECT_EQ(run(devices::default_profile("mutant:srh-not-accepted"), "responder.write").cases.at(0).verdict(),
            Verdict::inconclusive);
}

TEST(Runner, WhatAnApiCannotSetIsNotApplicableAndFailsNothing) {
  for (const std::string lack : {"retry_counts", "capability_flags"}) {
    const RunResult result =
        FaultyTestbed(devices::on_result<tester::DeviceInfo>([&](const devices::QpFacts& /*qp*/,
                                                                 tester::DeviceInfo& info) {
          info.lacks = {lack};
        })).run();
    EXPECT_EQ(exit_code(result), ExitCode::passed) << lack;
    // The wire supplies all that the flags would.
    EXPECT_EQ(std::ranges::count(result.cases, Verdict::not_applicable, &CaseResult::verdict) > 0,
              lack == "retry_counts")
        << lack;
  }
}

std::string_view verdict_of(const RunResult& result, std::string_view id) {
  return name(
      std::ranges::find(result.cases, id, [](const CaseResult& one) { return one.spec->id; })->verdict());
}

const Alteration& alteration_of(const auto& models, std::string_view wanted) {
  return std::ranges::find_if(models, [&](const auto& model) { return model.name == wanted; })->alteration;
}

TEST(Runner, TheWireSuppliesWhatAnEarlyApiCannot) {
  const RunResult limited = run(devices::default_profile("variant:early-api"));
  const RunResult endless = run(devices::default_profile("variant:early-api-backing-off"));
  for (const auto* id :
       {"requestor.timeout-retransmission", "requestor.timeout-length", "requestor.fast-loss-detection",
        "responder.trim-nack", "requestor.nack-across-planes"}) {
    EXPECT_EQ(verdict_of(limited, id), "PASS") << id;
    EXPECT_EQ(verdict_of(endless, id), "PASS") << id;
  }
  for (const auto& [id, needs_a_limit] : {std::pair{"requestor.retry-limit", true},
                                          {"requestor.nack-limit", true},
                                          {"requestor.backoff", false},
                                          {"requestor.timer-after-nack", false}}) {
    EXPECT_EQ(verdict_of(needs_a_limit ? limited : endless, id), "PASS") << id;
    EXPECT_EQ(verdict_of(needs_a_limit ? endless : limited, id), "NOT_APPLICABLE") << id;
  }
}

TEST(Runner, AProfileMayStateTheWindowsAndTrimNacks) {
  tester::Profile profile = devices::default_profile("variant:early-api");
  profile.mprs = {2, 6};
  profile.capabilities = {{tester::Capability::trim_nack, true}, {tester::Capability::service_time, true}};
  const RunResult result = run(profile);
  EXPECT_EQ(exit_code(result), ExitCode::passed);
  EXPECT_EQ(verdict_of(result, "responder.trim-nack"), "PASS");
  EXPECT_EQ(verdict_of(result, "responder.service-time"), "NOT_APPLICABLE");
  EXPECT_THAT(requirement(result, "MRC-11.1-1").findings.at(0).claim.observed, HasSubstr("MPR 2, 6,"));
  profile.mprs = {64};
  EXPECT_THAT(run(profile).error.value_or(""), HasSubstr("the agent reports max_mpr 32"));
}

TEST(Runner, NoDefectPassesBehindAnEarlyApiAndRoundedWindows) {
  // A device that falls silent and sends no new write either may have run out of EVs.
  for (const auto& [variant, mutant, id, verdict] :
       {std::tuple{"early-api", "no-timer", "requestor.timeout-retransmission", "INCONCLUSIVE"},
        {"early-api", "timeout-fixed", "requestor.timeout-length", "FAIL"},
        {"early-api", "timeout-halved", "requestor.timeout-length", "FAIL"},
        {"early-api-backing-off", "nack-doubles-timer", "requestor.timer-after-nack", "INCONCLUSIVE"},
        {"rounded-windows", "psn-range-exceeded", "requestor.psn-range", "FAIL"}}) {
    FaultyTestbed testbed(alteration_of(devices::all_variants(), variant) +
                          alteration_of(devices::all_mutants(), mutant));
    EXPECT_EQ(verdict_of(testbed.run(id), id), verdict) << mutant;
  }
}

TEST(RunnerSweep, NoRetryCountsThatADeviceKeepsToItselfFailIt) {
  for (const std::uint8_t linear : std::array<std::uint8_t, 4>{0, 1, 2, 7}) {
    for (const std::uint8_t exponential : std::array<std::uint8_t, 4>{0, 2, 7, RetryPolicy::forever}) {
      const Alteration counts = devices::on_connect([=](Connection& connection) {
        connection.retry = {connection.retry.timeout, linear, exponential};
      });
      const RunResult result =
          FaultyTestbed(alteration_of(devices::all_variants(), "early-api") + counts).run();
      EXPECT_EQ(result.error, std::nullopt);
      for (const CaseResult& one : result.cases) {
        EXPECT_THAT(name(one.verdict()), ::testing::AnyOf("PASS", "NOT_APPLICABLE", "INCONCLUSIVE"))
            << one.spec->id << " with " << +linear << " and " << +exponential;
      }
    }
  }
}

TEST(Runner, AnAgentWithOnlyTheBasicCallsStillPassesWhatNeedsNoOthers) {
  const RunResult result = run(devices::default_profile("variant:basic-agent"));
  EXPECT_EQ(requirement(result, "MRC-7.5.4-3").verdict, Verdict::not_applicable);
  EXPECT_GE(to_result(result).count(Verdict::pass), 95U);
  EXPECT_EQ(exit_code(result), ExitCode::passed);
}

TEST(Runner, ARandomFailureShrinksToAFewStepsThatFailAlike) {
  for (const auto& [model, id] : {std::pair{"mutant:early-immediate-lost", "responder.random"},
                                  std::pair{"mutant:retransmitted-middle-wrong-va", "requestor.random"}}) {
    const tester::Profile profile = devices::default_profile(model);
    const RunResult shrunk = run(profile, id);
    const CaseResult& result = shrunk.cases.at(0);
    ASSERT_EQ(result.verdict(), Verdict::fail) << model;
    EXPECT_LE(result.sequence.size(), 10U) << explorer::to_text(result.sequence);
    const RunResult again = run_suite(*make_virtual_testbed(profile), profile, select_cases(id), Seed{1}, {},
                                      {.sequence = result.sequence});
    EXPECT_TRUE(frames(again.cases.at(0)) == frames(result)) << model;
  }
}

TEST(Runner, AnInterruptKeepsWhatWasFinishedAndIsNoPass) {
  const RunResult result = FaultyTestbed({}).run(
      "*", {.starting = [](const tester::Case& /*spec*/, std::size_t index, std::size_t /*total*/) {
        if (index == 3) {
          throw tester::Interrupted();
        }
      }});
  EXPECT_EQ(count(result, Verdict::pass), 3U);
  EXPECT_EQ(count(result, Verdict::not_tested), result.cases.size() - 3);
  EXPECT_EQ(exit_code(result), ExitCode::error);
}

}  // namespace
}  // namespace mrc::runner
