// What the samples of pcaps/ do not show: needs, pairing, the summary and the limits.
#include <gmock/gmock.h>

#include "conformance/monitor/monitor.hpp"
#include "harness/report/conformance.hpp"
#include "harness/tools/check/testing.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::check::testing {
namespace {

using namespace std::chrono_literals;
using monitor::Vantage;
using samples::Story;
using ::testing::HasSubstr;

const Request at_responder{.profile = tester::Profile{}, .vantage = Vantage::responder, .complete = true};

std::string reason(const Analysis& result, RequirementId requirement) {
  const std::vector<Finding>& findings = result.result.row(requirement).findings;
  return findings.empty() ? "none" : findings.front().message();
}

TEST(Check, EveryRuleHasASampleThatBreaksIt) {
  std::set<const monitor::Rule*> broken;
  for (const samples::Sample& sample : samples::violation_samples()) {
    broken.insert(sample.broken);
  }
  for (const monitor::Rule& rule : monitor::all_rules) {
    EXPECT_NE(broken.contains(&rule), rule.needs.terms) << rule.name;
  }
}

TEST(Check, ARuleWhoseNeedsAreUnmetNamesTheOptions) {
  Story story({});
  story.sack(10).packet.as<wire::Sack>()->m = wire::PathMark::none;
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.2.3-3"), Verdict::fail);
  const Analysis unsure = check_shots(story.shots());
  EXPECT_EQ(verdict(unsure, "MRC-7.5.2.3-3"), Verdict::inconclusive);
  EXPECT_THAT(reason(unsure, "MRC-7.5.2.3-3"), HasSubstr("--vantage responder --complete"));
  EXPECT_THAT(reason(unsure, "MRC-7.5.5.1-1"), HasSubstr("--dut"));
  EXPECT_EQ(unsure.result.exit_code, ExitCode::passed);
}

TEST(Check, AFalseSackThatARetransmissionSoonMakesTrueFailsOnlyInACaptureThatIsInOrder) {
  const auto judged = [](bool has_disorder) {
    Story story({});
    const Instant asked = story.sack(8).time;
    for (Story::Line& line : story.lines) {
      line.time += line.time > asked ? 10us : 0us;
    }
    wire::Sack& sack = *story.sack(8).packet.as<wire::Sack>();
    sack.cack_psn = story.sack(8).packet.bth.psn = Story::first_psn + 8;
    sack.ack_psn_offset = 0;
    sack.sack_bitmap = 1;
    sack.ooo_count = 0;
    story.sack(14).time = has_disorder ? story.write(14).time - 1us : story.sack(14).time;
    return verdict(check_shots(story.shots(), at_responder), "MRC-7.5-3");
  };
  EXPECT_EQ(judged(false), Verdict::fail);
  EXPECT_EQ(judged(true), Verdict::inconclusive);
}

TEST(Check, AConnectionWhoseSacksNeverAgreeWithItsArrivalsIsSaidToBeUnjudged) {
  Story story({});
  story.for_each<wire::Sack>([](wire::Packet& /*packet*/, wire::Sack& sack) { sack.ooo_count += 70; });
  const Analysis result = check_shots(story.shots(), at_responder);
  EXPECT_EQ(verdict(result, "MRC-7.5-2"), Verdict::inconclusive);
  EXPECT_THAT(reason(result, "MRC-7.5-2"), HasSubstr("no SACK agreed"));
}

TEST(Check, AClaimOfCompletenessThatTheFramesContradictIsNotBelieved) {
  Story story({});
  story.remove(story.write(11));
  const Analysis result = check_shots(story.shots(), at_responder);
  EXPECT_EQ(violations(result), "");
  EXPECT_THAT(reason(result, "MRC-7.5-2"), HasSubstr("answers a packet that is not in it"));
}

TEST(Check, AFileThatIsLostWholeMakesTheCaptureIncomplete) {
  Story story({});
  story.remove(story.first(wire::Opcode::probe));
  const std::string rest = samples::to_pcapng(story.shots());
  const std::string cut = samples::to_pcapng({story.shots().front()});
  const Analysis result = check_files({rest, cut.substr(0, cut.size() - 40)}, at_responder);
  EXPECT_THAT(reason(result, "MRC-7.5-2"), HasSubstr("could not be read"));
}

TEST(Check, APsnBeyondTheWindowIsNotExcusedByTheNextSack) {
  Story story({.vantage = Vantage::requestor});
  story.for_each<wire::Sack>([](wire::Packet& /*packet*/, wire::Sack& sack) { sack.mpr = 1; });
  const auto send = [&](int number, Duration after) {
    Story::Line line = story.write(15);
    line.time += after;
    line.packet.bth.psn = Story::first_psn + number;
    line.packet.as<wire::Write>()->meth.msn = line.packet.as<wire::Write>()->meth.msn + (number - 15);
    story.lines.push_back(line);
  };
  const Request at_requestor{.profile = tester::Profile{}, .vantage = Vantage::requestor, .complete = true};
  for (int number = 16; number <= 14 + 128; ++number) {
    send(number, Duration(number));
  }
  EXPECT_EQ(verdict(check_shots(story.shots(), at_requestor), "MRC-7.4.4-11"), Verdict::pass);

  send(143, 143ns);
  send(144, 144ns);
  Story::Line later = story.sack(15);
  later.time += 10us;
  later.packet.bth.psn = later.packet.as<wire::Sack>()->cack_psn = Story::first_psn + 144;
  story.lines.push_back(later);
  EXPECT_EQ(verdict(check_shots(story.shots(), at_requestor), "MRC-7.4.4-11"), Verdict::inconclusive);
}

TEST(Check, AnOooCountIsNotExcusedByLaterArrivals) {
  Story story({});
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.2.2-3"), Verdict::pass);
  ++story.sack(9).packet.as<wire::Sack>()->ooo_count;
  EXPECT_GT(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.2.2-3"), Verdict::pass);
}

TEST(Check, AWrongSackIsNotForgottenWhenItsQpIsConnectedAnew) {
  Story story({});
  Story::Line anew = story.write(0);
  anew.time += 6s;
  story.lines.push_back(anew);
  story.sack(15).packet.as<wire::Sack>()->entropy ^= 1U;
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.2.1-1"), Verdict::fail);
}

TEST(Check, AnswersThatAllNameTheFirstProbeDoNotPass) {
  Story story({});
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.4.6-3"), Verdict::pass);
  std::optional<std::int16_t> first;
  story.for_each<wire::Sack>([&](wire::Packet& /*packet*/, wire::Sack& sack) {
    if (sack.pr) {
      first = sack.ack_psn_offset = first.value_or(sack.ack_psn_offset);
    }
  });
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.4.6-3"), Verdict::inconclusive);
}

TEST(Check, RqmsnIsJudgedInAMessageTooLongToRemember) {
  samples::Exchange exchange("reference", {.pmtu = 256}, /*ipv4=*/false, Seed{1});
  exchange.write(256 * 2000, /*immediate=*/true);
  exchange.run_until(1s);
  samples::Shots shots = exchange.seen_at(Vantage::requestor);
  EXPECT_EQ(violations(check_shots(shots)), "");
  for (samples::Shot& shot : shots) {
    if (wire::Packet packet = wire::parse(shot.frame, {})->packet;
        packet.bth.opcode == wire::Opcode::write_middle) {
      ++packet.as<wire::Write>()->meth.rqmsn;
      shot.frame = wire::encode(packet);
    }
  }
  EXPECT_EQ(verdict(check_shots(shots), "MRC-6.2.2.4-2"), Verdict::fail);
}

TEST(Check, ALastHopTrimNeedsNoNack) {
  Story story({.trimmed = {7, 11}});
  story.remove(story.nack(11));
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.3-3"), Verdict::fail);
  story.write(11).packet.ip.dscp = wire::Codepoints{}.trimmed_lasthop;
  Request unknown = at_responder;
  unknown.profile.reset();
  for (const Request& request : {at_responder, unknown}) {
    EXPECT_NE(verdict(check_shots(story.shots(), request), "MRC-7.5.3-3"), Verdict::fail);
  }
}

TEST(Check, AMarkInTheOuterHeaderNeedsASack) {
  Story story({});
  wire::Packet& write = story.write(14).packet;
  write.bth.a = false;
  write.outer = {write.ip};
  story.remove(story.sack(14));
  EXPECT_EQ(violations(check_shots(story.shots(), at_responder)), "");
  write.outer->ip.ecn = wire::Ecn::ce;
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.2-3"), Verdict::warn);
}

TEST(Check, AnotherClassInTheOuterHeaderDoesNotPass) {
  Story story({});
  wire::Packet& sack = story.sack(1).packet;
  sack.outer = {sack.ip};
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.5.1-1"), Verdict::pass);
  sack.outer->ip.dscp = {};
  EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), "MRC-7.5.5.1-1"), Verdict::inconclusive);
}

TEST(Check, AHostWithBothRolesMustBeNamed) {
  Story story({});
  for (Story::Line line : std::list(story.lines)) {
    std::swap(line.packet.ip.src, line.packet.ip.dst);
    story.lines.push_back(line);
  }
  EXPECT_THAT(reason(check_shots(story.shots(), at_responder), "MRC-7.5-2"), HasSubstr("--at"));
  Request named = at_responder;
  named.at = named.device = IpAddress::parse("2001:db8::2");
  const Analysis result = check_shots(story.shots(), named);
  EXPECT_EQ(verdict(result, "MRC-7.5-2"), Verdict::pass);
  EXPECT_EQ(verdict(result, "MRC-6.2.2.1-3"), Verdict::pass);
}

TEST(Check, OnlyTheNamedDeviceIsJudgedAndRepeatsAreGrouped) {
  Story story({});
  story.for_each<wire::Write>([](wire::Packet& packet, wire::Write& /*write*/) { packet.udp.checksum = 1; });
  const Analysis all = check_shots(story.shots());
  const auto group = report::groups_of(all.result.row("MRC-7.5.5.2-2")).at(0);
  EXPECT_EQ(group.front()->source.by, "2001:db8::1");
  EXPECT_THAT(report::frames_of(group), ::testing::EndsWith(" and 6 more"));
  EXPECT_EQ(violations(check_shots(story.shots(), {.device = IpAddress::parse("2001:db8::2")})), "");
}

TEST(Check, APinnedReadingFailsTheOther) {
  Request pinned = at_responder;
  pinned.profile->readings.choose(Reading::msb_first);
  EXPECT_EQ(verdict(check_shots(Story({}).shots(), pinned), "MRC-7.5.2.2-1"), Verdict::fail);
}

TEST(Check, TheSummaryCountsWhatTheStoryTells) {
  const Analysis result = check_shots(Story({}).shots());
  ASSERT_EQ(result.connections.size(), 1U);
  const monitor::Statistics& connection = *result.connections[0].statistics;
  EXPECT_EQ(connection.writes, 17U);
  EXPECT_EQ(connection.payload_bytes, 600U + 701 + 400 + 100 + 1280 + 200);
  EXPECT_EQ(connection.retransmissions, 1U);
  EXPECT_EQ(connection.trims, 1U);
  EXPECT_EQ(connection.ecn_marks, 1U);
  EXPECT_EQ(connection.reordering, 2);
  EXPECT_EQ(connection.nacks, 1U);
  EXPECT_TRUE(connection.ends.requestor_qpn && connection.ends.responder_qpn);
  EXPECT_EQ(result.timeline.back().counts.payload_bytes, connection.payload_bytes);
  // Two hops of a microsecond each way.
  EXPECT_EQ(check_shots(Story({Vantage::requestor}).shots()).connections.at(0)->shortest_trip, 4us);
}

TEST(Check, TwoQpsWithTheSamePsnsArePairedByTheirNumbers) {
  Story story({});
  for (Story::Line line : std::list(story.lines)) {
    const auto renumber = [](auto* feedback) {
      if (feedback != nullptr) {
        feedback->spdcid ^= 1U;
        feedback->dpdcid ^= 1U;
      }
    };
    renumber(line.packet.as<wire::Sack>());
    renumber(line.packet.as<wire::Neth>());
    renumber(line.packet.as<wire::Peth>());
    line.packet.bth.dqp = Qpn{raw(line.packet.bth.dqp) ^ 1U};
    if (raw(line.packet.bth.dqp) > 3) {
      story.lines.push_back(line);
    }
  }
  const Analysis result = check_shots(story.shots(), at_responder);
  EXPECT_EQ(violations(result), "");
  ASSERT_EQ(result.connections.size(), 2U);
  EXPECT_EQ(raw(*result.connections[0]->ends.requestor_qpn) ^ 1U,
            raw(*result.connections[1]->ends.requestor_qpn));
  EXPECT_EQ(result.connections[0]->acks, result.connections[1]->acks);
}

TEST(Check, AFrameWithAWrongFcsIsNotTheSendersFault) {
  const auto all = samples::form_samples();
  const std::string whole = std::ranges::find(all, "forms/fcs.pcapng", &samples::Sample::file)->bytes;
  for (const std::size_t at : {whole.find("ZZZZ"), whole.rfind("ZZZZ")}) {
    const Analysis result = check_files({std::string(whole).replace(at, 1, "z")}, {});
    EXPECT_EQ(violations(result), "");
    EXPECT_EQ(result.counts.damaged, 1U);
  }
}

TEST(Check, AQpThatIsConnectedAnewIsNotBlamedWhicheverPacketComesFirst) {
  for (int missing = 0; missing < 14; ++missing) {
    Story story({});
    for (Story::Line line : std::list(story.lines)) {
      line.time += 4100ms;
      if (auto* write = line.packet.as<wire::Write>()) {
        write->reth.r_key = MemoryKey{7};
      }
      if (!is_write(line.packet.bth.opcode) || line.packet.bth.rtx ||
          line.packet.bth.psn - Story::first_psn >= missing) {
        story.lines.push_back(line);
      }
    }
    EXPECT_EQ(violations(check_shots(story.shots())), "") << missing;
  }
}

TEST(Check, APauseAmidDisorderIsNotTakenForANewConnection) {
  samples::Exchange exchange("reference", {.pmtu = 1024}, /*ipv4=*/false, Seed{1});
  exchange.impairer = [](const wire::Packet& packet, bool last_hop) {
    const bool is_late = last_hop && is_write(packet.bth.opcode) && raw(packet.bth.psn) % 2 == 0;
    return samples::Exchange::Impairment{.delay = is_late ? 3us : 0us};
  };
  exchange.write(40 * 1024);
  exchange.run_until(1s);
  const samples::Shots& whole = exchange.seen_at(Vantage::responder);
  for (std::size_t first = 1; first < whole.size(); ++first) {
    samples::Shots shots = whole;
    for (samples::Shot& shot : std::span(shots).subspan(first)) {
      shot.time += 2ms;
    }
    const Analysis result = check_shots(shots, at_responder);
    EXPECT_EQ(violations(result), "") << first;
    EXPECT_EQ(verdict(result, "MRC-7.5-2"), Verdict::pass) << first << ": " << reason(result, "MRC-7.5-2");
  }
}

TEST(Check, WhatHasAnInnocentAndAGuiltyExplanationIsUndecided) {
  using Edit = void (*)(Story&);
  const std::vector<std::pair<RequirementId, Edit>> edits{
      {RequirementId("MRC-7.4.4-1"),
       [](Story& s) { s.lines.push_back({s.write(15).time + 4ms, s.write(15).packet}); }},
      {RequirementId("MRC-7.5.1.1-1"), [](Story& s) { s.sack(9).packet.as<wire::Sack>()->dpdcid ^= 1U; }},
      {RequirementId("MRC-7.5-3"), [](Story& s) { s.write(7, true).time += 20us; }},
      {RequirementId("MRC-7.4.6-3"),
       [](Story& s) {
         s.for_each<wire::Peth>([](wire::Packet& /*packet*/, wire::Peth& probe) {
           probe.probe_id += probe.probe_id == 103 ? 1 : 0;
         });
       }},
      {RequirementId("MRC-7.4.4-10"),
       [](Story& s) { s.sack(9).packet.as<wire::Sack>()->tx_timestamp += 5000; }}};
  for (const auto& [requirement, edit] : edits) {
    Story story({});
    EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), requirement), Verdict::pass)
        << requirement->id;
    edit(story);
    EXPECT_EQ(verdict(check_shots(story.shots(), at_responder), requirement), Verdict::inconclusive)
        << requirement->id;
  }
}

TEST(Check, AFileThatGoesBackInTimeIsNotComplete) {
  samples::Shots shots = Story({}).shots();
  std::stable_partition(shots.begin(), shots.end(),
                        [](const samples::Shot& shot) { return shot.frame.size() < 300; });
  const Analysis result = check_shots(shots, at_responder);
  EXPECT_EQ(violations(result), "");
  EXPECT_NE(verdict(result, "MRC-7.5-2"), Verdict::pass);
}

TEST(Check, FramesCutInTheirHeadersPassNothing) {
  const Analysis result =
      check_files({samples::to_pcapng(Story({}).shots(), {capture::LinkType::ethernet}, 70)}, at_responder);
  EXPECT_EQ(result.result.exit_code, ExitCode::nothing_judged);
  EXPECT_EQ(result.counts.stubs, result.counts.mrc_frames);
}

TEST(Check, AnotherPortIsPointedOut) {
  Story story({});
  for (Story::Line& line : story.lines) {
    line.packet.udp.dport = 5000;
  }
  EXPECT_THAT(check_shots(story.shots()).warnings, ::testing::ElementsAre(HasSubstr("--port 5000")));
  EXPECT_EQ(check_shots(story.shots(), {.ports = {5000}}).counts.mrc_frames, story.lines.size());
}

TEST(Check, AMalformedSrhIsNamedAndHidesNothing) {
  static const IpAddress segment = *IpAddress::parse("fcbb:bbbb:1001::");
  for (const std::size_t field : {1U, 4U}) {
    Story story({});
    story.ack(2).packet.as<wire::Aeth>()->syndrome = {};
    for (Story::Line& line : story.lines) {
      line.packet.outer = {line.packet.ip, wire::Srh{.segments = segment.octets()}};
      line.rewrite = [field](Buffer& frame) { ++frame.at(14 + 40 + field); };
    }
    const Analysis result = check_shots(story.shots());
    EXPECT_EQ(result.counts.malformed_srhs, story.lines.size());
    EXPECT_EQ(verdict(result, "MRC-6.4-1"), Verdict::fail);
  }
}

TEST(Check, AFrameThatSeemsToHoldMrcAndIsNotReadIsAGap) {
  samples::Shots shots = Story({}).shots();
  shots.push_back(shots.back());
  shots.back().frame.insert(shots.back().frame.begin() + 12, {0x99, 0x99, 1, 2});
  const Analysis result = check_shots(shots, at_responder);
  EXPECT_THAT(result.warnings, ::testing::ElementsAre(HasSubstr("EtherType 0x9999")));
  EXPECT_THAT(reason(result, "MRC-7.5-2"), HasSubstr("could not be read"));
}

TEST(Check, TwoRequestsWithOnePsnAreNotAMirrorsCopies) {
  Story story({});
  Story::Line other = story.write(15);
  other.packet.as<wire::Write>()->reth.va += 4096;
  story.lines.push_back(other);
  EXPECT_EQ(verdict(check_shots(story.shots()), "MRC-7.4.4-12"), Verdict::fail);
  story.lines.back() = story.write(15);
  EXPECT_EQ(verdict(check_shots(story.shots()), "MRC-7.4.4-1"), Verdict::inconclusive);
}

TEST(Check, AQpThatIsUsedAgainInASampledCaptureIsNotBlamed) {
  const auto job = [](Seed seed, Duration start, Random& random) {
    samples::Exchange exchange("reference", {.pmtu = 256U << random.below(3)}, /*ipv4=*/false, seed);
    for (std::uint32_t left = 1 + random.below(4); left > 0; --left) {
      const std::uint32_t length = random.below(3000);
      exchange.write(length, random.chance(0.5));
    }
    exchange.run_until(1s);
    samples::Shots kept;
    for (const samples::Shot& shot : exchange.seen_at(Vantage::path)) {
      if (random.chance(0.3)) {
        kept.push_back({shot.time + start, shot.frame});
      }
    }
    return kept;
  };
  Random random(Seed{1});
  for (int i = 0; i < 500; ++i) {
    samples::Shots shots = job(Seed{1}, 0s, random);
    std::ranges::copy(job(Seed{1}, 60s, random), std::back_inserter(shots));
    EXPECT_EQ(violations(check_shots(shots)), "") << i;
  }
}

}  // namespace
}  // namespace mrc::check::testing
