// EV profiles and EV states, alone and between two endpoints.
#include <gmock/gmock.h>

#include "reference/endpoint/ev_profile.hpp"
#include "reference/endpoint/testing.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/trim.hpp"
#include "reference/wire/usid.hpp"

namespace mrc::endpoint::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using ::testing::ThrowsMessage;
using wire::Opcode;
using wire::Packet;
using Delays = std::vector<Duration>;

EvSet automatic(std::uint16_t count, std::size_t planes = 1, std::uint16_t min_active = 1) {
  return {make_paths({.count = count}, NextHops(planes, MacAddress{}), Seed{1}), min_active, Seed{2}};
}

/// How often each path comes up.
std::map<int, int> draw(EvSet& evs, int times, PlaneSet free = all_planes) {
  std::map<int, int> counts;
  for (int i = 0; i < times; ++i) {
    ++counts[raw(evs.next(free).value())];
  }
  return counts;
}

TEST(EvProfile, AutomaticEvsAreDistinctDynamicPorts) {
  std::set<std::uint16_t> ports;
  for (const Path& path : make_paths({.count = 256}, {MacAddress{}}, Seed{1})) {
    ports.insert(path.entropy.udp_port);
  }
  EXPECT_EQ(ports.size(), 256U);
  EXPECT_GE(*ports.begin(), 49152);
}

TEST(EvProfile, GeneratedFieldsKeepTheirBoundsAndCoverThemEvenlyWithoutRepeats) {
  const std::vector<EvField> fields{{.width = 8, .mask = 0xFF, .min = 10, .max = 15},
                                    {.width = 8, .initial = 0xAB},
                                    {.width = 16, .initial = 0x8000, .mask = 0x0101, .max = 3}};
  const std::vector<Ev> evs = generate_evs(fields, EvFormat::structured, 24, {Plane{0}}, Seed{3});
  std::map<int, int> first;
  std::map<int, int> last;
  for (const Ev& ev : evs) {
    ++first[ev.value[0] << 8 | ev.value[1]];
    ++last[ev.value[2] << 8 | ev.value[3]];
  }
  EXPECT_THAT(first, ElementsAre(Pair(0x0AAB, 4), Pair(0x0BAB, 4), Pair(0x0CAB, 4), Pair(0x0DAB, 4),
                                 Pair(0x0EAB, 4), Pair(0x0FAB, 4)));
  EXPECT_THAT(last, ElementsAre(Pair(0x8000, 6), Pair(0x8001, 6), Pair(0x8100, 6), Pair(0x8101, 6)));
  EXPECT_EQ(std::set(evs.begin(), evs.end()).size(), 24U);
}

TEST(EvProfile, ABadProfileIsRefusedWithItsCause) {
  const auto refused = [](const EvProfile& profile, const std::string& cause) {
    const NextHops hops{MacAddress{}, std::nullopt};
    EXPECT_THAT([&] { make_paths(profile, hops, Seed{}); }, ThrowsMessage<Refused>(HasSubstr(cause)));
  };
  refused({.mode = EvMode::listed}, "number of EVs is 0");
  refused({.count = 4, .min_active = 5}, "min_active is 5");
  refused({.mode = EvMode::listed, .evs = {{.plane = Plane{1}}}}, "plane 1");
  refused({.mode = EvMode::generated, .fields = {{.width = 17}}}, "17 bits");
  refused({.mode = EvMode::generated, .fields = {{.width = 8, .mask = 3, .max = 4}}}, "inconsistent");
}

TEST(EvSet, UsesEveryPathInEachRoundAndInANewOrder) {
  EvSet evs = automatic(64);
  std::array<std::vector<EvId>, 2> rounds;
  for (std::vector<EvId>& round : rounds) {
    std::generate_n(std::back_inserter(round), 64, [&] { return *evs.next(all_planes); });
    EXPECT_EQ(std::set(round.begin(), round.end()).size(), 64U);
  }
  EXPECT_NE(rounds[0], rounds[1]);
}

TEST(EvSet, PassesOverThePathToAvoidUnlessItIsTheOnlyOne) {
  EvSet two = automatic(2);
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(two.next(all_planes, EvId{0}), EvId{1});
  }
  EXPECT_EQ(automatic(1).next(all_planes, EvId{0}), EvId{0});
}

TEST(EvSet, ACongestedPathMissesOneTurn) {
  EvSet evs = automatic(8);
  evs.handle_congestion(EvId{3});
  EXPECT_FALSE(draw(evs, 7).contains(3));
  EXPECT_TRUE(draw(evs, 8).contains(3));
}

TEST(EvSet, OnlyFreePlanesThatAreUpAreUsed) {
  EvSet evs = automatic(6, 3);
  evs.set_planes(0b011);
  EXPECT_THAT(draw(evs, 4, 0b110), ElementsAre(Pair(1, 2), Pair(4, 2)));
  EXPECT_EQ(evs.next(0b100), std::nullopt);
  evs.set_planes(0);
  EXPECT_EQ(draw(evs, 6).size(), 6U);
}

TEST(EvSet, ALossFromBeforeTheLastProofIsOldNews) {
  EvSet evs = automatic(4);
  EXPECT_TRUE(evs.handle_loss(Instant(5us), EvId{0}, Instant(1us)));
  EXPECT_FALSE(draw(evs, 12).contains(0));
  EXPECT_TRUE(evs.handle_proof(EvId{0}, Instant(6us)));
  EXPECT_FALSE(evs.handle_loss(Instant(9us), EvId{0}, Instant(2us)));
  EXPECT_EQ(evs.state(EvId{0}), EvState::good);
}

TEST(EvSet, TheLongestBadReturnsToKeepTheMinimum) {
  EvSet evs = automatic(4, 1, /*min_active=*/2);
  for (const EvId id : {EvId{2}, EvId{0}, EvId{1}}) {
    evs.handle_loss({}, id, {});
  }
  EXPECT_THAT(draw(evs, 4), ElementsAre(Pair(2, 2), Pair(3, 2)));
}

TEST(EvSet, NoFeedbackUndoesADenialAndTheLastEvCannotBeDenied) {
  EvSet evs = automatic(2);
  evs.set_denied(evs.path(EvId{0}).ev, true);
  evs.handle_proof(EvId{0}, {});
  evs.handle_loss({}, EvId{1}, {});
  EXPECT_THAT(draw(evs, 4), ElementsAre(Pair(1, 4)));
  EXPECT_THROW(evs.set_denied(evs.path(EvId{1}).ev, true), Refused);
  evs.set_denied(evs.path(EvId{0}).ev, false);
  EXPECT_EQ(draw(evs, 2).size(), 2U);
}

/// A long transfer in which every data packet is seen by `watch`, which may lose or change it.
struct Transfer {
  explicit Transfer(const Settings& settings, const Connection& connection = {})
      : net(connection, settings, Seed{1}, 1 << 22) {
    net.a.qp().post_send(net.a.write(net.b, 1, 0, 1 << 22));
    net.fate = [this](Buffer& frame, const Packet& p) {
      if (is_write(p.bth.opcode)) {
        ++ports[p.udp.sport];
        ++planes[raw(plane_of(p))];
      }
      return watch(frame, p) ? Delays{5us} : Delays{};
    };
  }
  EvSet& evs() { return *net.a.qp().evs(); }
  std::uint16_t port(int ev) { return evs().path(EvId(ev)).entropy.udp_port; }
  /// Counts afresh for this long.
  void observe(Duration time) {
    ports.clear();
    planes.clear();
    net.run_for(time);
  }

  Network net;
  std::function<bool(Buffer&, const Packet&)> watch = [](Buffer&, const Packet&) { return true; };
  std::map<std::uint16_t, int> ports;
  std::map<int, int> planes;
};

const Settings eight_evs{.ev_profile = {.count = 8}, .fixed_window = 16384};

TEST(PathHealth, ADeadPathIsLeftWithoutTheTimerAndReturnsWhenAProbeIsAnswered) {
  Transfer t(eight_evs);
  t.watch = [dead = t.port(2)](Buffer&, const Packet& p) { return p.udp.sport != dead; };
  t.net.run_for(200us);
  t.observe(200us);
  EXPECT_EQ(t.evs().state(EvId{2}), EvState::assumed_bad);
  EXPECT_EQ(t.ports.size(), 7U);

  t.watch = [](Buffer&, const Packet&) { return true; };
  t.observe(800us);
  EXPECT_EQ(t.ports.size(), 8U);
  EXPECT_EQ(t.net.a.qp().counters().evs_recovered, 1U);
  EXPECT_EQ(t.net.a.qp().counters().timeouts, 0U);
}

TEST(PathHealth, WithoutProbesABadPathIsTriedAgainAfterARest) {
  Settings settings = eight_evs;
  settings.probes = false;
  Transfer t(settings);
  t.watch = [](Buffer&, const Packet& p) {
    return !is_write(p.bth.opcode) || p.bth.psn != Psn(0) || p.bth.rtx;
  };
  t.net.run_for(100us);
  t.observe(100us);
  EXPECT_EQ(t.ports.size(), 7U);
  t.observe(500us);
  EXPECT_EQ(t.ports.size(), 8U);
  EXPECT_EQ(t.net.a.qp().counters().probes, 0U);
}

TEST(PathHealth, AlwaysSkipMakesAPathBadAndKeepsItSo) {
  Transfer t(eight_evs);
  t.watch = [bad = t.port(5)](Buffer& frame, Packet p) {
    if (auto* sack = p.as<wire::Sack>(); sack != nullptr && p.udp.sport == bad) {
      sack->m = wire::PathMark::always_skip;
      frame = encode(p);
    }
    return true;
  };
  t.net.run_for(300us);
  t.observe(300us);
  EXPECT_EQ(t.ports.size(), 7U);
  EXPECT_FALSE(t.ports.contains(t.port(5)));
}

TEST(PathHealth, ATrimInTheFabricThinsItsPathAndOneOnTheLastHopDoesNot) {
  for (const bool last_hop : {false, true}) {
    Transfer t(eight_evs);
    t.watch = [&, full = t.port(0)](Buffer& frame, const Packet& p) {
      if (is_write(p.bth.opcode) && p.udp.sport == full && !p.bth.rtx) {
        wire::trim(frame, 128, last_hop ? wire::Codepoints{}.trimmed_lasthop : wire::Codepoints{}.trimmed);
      }
      return true;
    };
    t.observe(1ms);
    EXPECT_EQ(t.ports[t.port(0)] < t.ports[t.port(1)] * 3 / 4, !last_hop);
  }
}

TEST(Planes, APeerLeavesAPortThatItIsToldIsDownEvenIfTheFirstUpdateIsLost) {
  Settings settings = eight_evs;
  settings.macs.resize(4);
  Transfer t(settings);
  t.observe(100us);
  EXPECT_THAT(t.planes, Each(Pair(::testing::_, ::testing::Ge(t.planes[0] - 1))));

  std::vector<std::uint32_t> masks;
  t.watch = [&](Buffer&, const Packet& p) {
    return p.as<wire::Erth>() == nullptr ||
           (masks.push_back(p.as<wire::Erth>()->port_status_mask), masks.size() > 1);
  };
  t.net.b.endpoint.set_port(t.net.now, Plane{1}, false);
  t.net.run_for(100us);
  t.observe(200us);
  EXPECT_EQ(t.planes.size(), 3U);
  EXPECT_EQ(t.evs().state(EvId{1}), EvState::good);

  t.net.b.endpoint.set_port(t.net.now, Plane{1}, true);
  t.observe(50us);
  EXPECT_EQ(t.planes.size(), 4U);
  EXPECT_THAT(masks, ElementsAre(0b11010, 0b11010, 0b11110));
}

TEST(Planes, NothingLeavesOnADisabledPortAndAQpWithNoOtherTimesOut) {
  Network net({.retry = {.timeout = 4, .linear = 1, .exponential = 0}});
  // The reply to b's write is queued when the port goes down.
  net.b.qp().post_send(net.b.write(net.a, 0, 0, 8));
  Buffer frame;
  net.a.endpoint.handle_frame(net.now, net.b.endpoint.poll_transmit(net.now, frame).value(), frame);
  net.a.qp().post_send(net.a.write(net.b, 0, 0, 8));
  net.a.endpoint.set_port(net.now, Plane{0}, false);

  for (int step = 0; step < 100 && net.a.qp().state() == QpState::rts; ++step) {
    EXPECT_EQ(net.a.endpoint.poll_transmit(net.now, frame), std::nullopt);
    net.now = net.a.endpoint.poll_timeout().value();
    net.a.endpoint.handle_timeout(net.now);
  }
  EXPECT_EQ(net.a.qp().poll_completions().at(0).status, Status::retry_exceeded);
}

TEST(EvSet, ATimedSkipMayLeaveNoPathUntilItEnds) {
  EvSet evs = automatic(1);
  evs.skip_until(EvId{0}, Instant(5us));
  EXPECT_EQ(evs.next(all_planes), std::nullopt);
  EXPECT_EQ(evs.poll_timeout(), Instant(5us));
  evs.handle_timeout(Instant(5us));
  EXPECT_EQ(evs.next(all_planes), EvId{0});
}

TEST(EvFormats, AStructuredEvIsTheFlowLabelAndThenThePort) {
  Transfer t({}, {.ev_profile = {{.mode = EvMode::listed,
                                  .format = EvFormat::structured,
                                  .evs = {{.value = {0x12, 0x34, 0x56, 0x78}}}}}});
  t.net.transmit(t.net.a, t.net.b);
  EXPECT_EQ(entropy_of(wire::parse(t.net.in_flight.begin()->second.frame, {})->packet),
            (wire::Entropy{0x1234, 0x5678}));
}

TEST(EvFormats, UnderSrv6EveryPacketOfBothEndsIsSourceRouted) {
  const IpAddress first = wire::UsidBlock{}.container({wire::Usid{1}, wire::Usid{2}});
  const IpAddress second = wire::UsidBlock{}.container({wire::Usid{3}});
  for (const std::optional<IpAddress>& segment : {std::optional<IpAddress>(), {first}, {second}}) {
    Ev ev;
    std::ranges::copy(first.octets(), ev.value.begin());
    std::ranges::copy(segment.value_or(IpAddress()).octets(), ev.value.begin() + 16);
    Transfer t({}, {.ev_profile = {{.mode = EvMode::listed,
                                    .format = segment ? EvFormat::srv6_srh : EvFormat::srv6,
                                    .evs = {ev}}}});
    std::set<Opcode> opcodes;
    t.watch = [&](Buffer&, const Packet& p) {
      opcodes.insert(p.bth.opcode);
      const wire::Srv6& outer = p.outer.value();
      EXPECT_EQ(outer.ip.dst, first);
      EXPECT_EQ(outer.ip.dscp, p.ip.dscp);
      EXPECT_EQ(outer.srh ? std::optional(IpAddress(outer.srh->segments)) : std::nullopt, segment);
      EXPECT_EQ(outer.srh && outer.srh->segments_left == 1, segment == second);
      return true;
    };
    t.net.run_for(30us);
    EXPECT_TRUE(opcodes.contains(Opcode::sack) && opcodes.contains(Opcode::probe));
  }
}

TEST(EvProbe, GivesTheRoundTripOfAPathThatAnswers) {
  Network net({});
  const Settings& peer = net.b.endpoint.settings();
  for (const std::uint8_t id : {std::uint8_t{1}, std::uint8_t{2}}) {
    net.a.endpoint.post_ev_probe(
        net.now, {.id = id, .peer = peer.address, .ev = {{0xC0, id}}, .next_hop = peer.macs[0]});
  }
  net.fate = [](Buffer&, const Packet& p) { return p.udp.sport == 0xC001 ? Delays{} : Delays{3us}; };
  ASSERT_TRUE(net.run());
  const std::vector<EvProbeAnswer> answers = net.a.endpoint.poll_ev_probe_answers();
  ASSERT_EQ(answers.size(), 1U);
  EXPECT_EQ(answers[0].id, 2);
  EXPECT_EQ(answers[0].rtt, 6us);
}

}  // namespace
}  // namespace mrc::endpoint::testing
