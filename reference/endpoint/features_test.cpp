// Loss detection, congestion control and the optional capabilities, between two endpoints.
#include <gmock/gmock.h>

#include "reference/endpoint/testing.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::endpoint::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using wire::Opcode;
using wire::Packet;
using Delays = std::vector<Duration>;

constexpr std::uint32_t megabyte = 1 << 20;

bool is_write_of(const Packet& p, std::uint32_t psn) {
  return is_write(p.bth.opcode) && p.bth.psn == Psn(psn);
}

/// The first packet of this opcode that `from` has to send at `now`.
std::optional<Packet> next_sent(Host& from, Instant now, Opcode opcode) {
  for (Buffer frame; from.endpoint.poll_transmit(now, frame);) {
    if (const Packet packet = wire::parse(frame, {})->packet; packet.bth.opcode == opcode) {
      return packet;
    }
  }
  return std::nullopt;
}

TEST(FastLoss, ALostPacketAndALostTailAreRepairedWithinAFewRoundTrips) {
  for (const std::uint32_t lost : {3U, 63U}) {
    Network net({});
    net.a.qp().post_send(net.a.write(net.b, 1, 0, 65536));
    net.fate = [&](Buffer&, const Packet& p) {
      return is_write_of(p, lost) && !p.bth.rtx ? Delays{} : Delays{5us};
    };
    ASSERT_TRUE(net.run());
    EXPECT_LT(net.now, Instant(100us));
    EXPECT_EQ(net.a.qp().counters().retransmissions, 1U);
  }
}

TEST(FastLoss, ReorderingByABaseRttBringsNoRetransmission) {
  Network net({}, {}, Seed{}, megabyte);
  net.a.qp().post_send(net.a.write(net.b, 1, 0, megabyte));
  Random random(Seed{1});
  net.fate = [&](Buffer&, const Packet&) { return Delays{5us + Duration(random.below(12'000))}; };
  ASSERT_TRUE(net.run());
  EXPECT_EQ(net.b.qp().counters().bytes_placed, megabyte);
  EXPECT_EQ(net.a.qp().counters().retransmissions, 0U);
}

TEST(FastLoss, ASecondLossOfThePacketIsLeftToTheTimer) {
  Network net({.retry = {.timeout = 10}});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8192));
  std::vector<Instant> copies;
  net.fate = [&](Buffer&, const Packet& p) {
    return is_write_of(p, 0) && (copies.push_back(net.now), copies.size() < 3) ? Delays{} : Delays{5us};
  };
  ASSERT_TRUE(net.run());
  ASSERT_EQ(copies.size(), 3U);
  EXPECT_LT(copies[1] - copies[0], 100us);
  EXPECT_EQ(copies[2] - copies[1], ack_timeout(10));
}

TEST(Congestion, MarksWithDelayShrinkTheWindowAndCalmRestoresIt) {
  Network net({.nscc = {{.base_rtt = 10us}}}, {}, Seed{}, std::size_t{8} * megabyte);
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8 * megabyte));
  EXPECT_EQ(net.a.qp().window(), 187'500U);
  net.fate = [](Buffer& frame, Packet p) {
    p.ip.ecn = wire::Ecn::ce;
    frame = encode(p);
    return Delays{12us};
  };
  net.run_for(300us);
  EXPECT_LT(net.a.qp().window(), 20'000U);
  net.fate = [](Buffer&, const Packet&) { return Delays{5us}; };
  net.run_for(300us);
  EXPECT_EQ(net.a.qp().window(), 187'500U);
}

TEST(Congestion, TheReceiversPenaltyLeavesOnePacketUntilItIsLifted) {
  Network net({.nscc = {{.base_rtt = 2us}}}, {}, Seed{}, megabyte);
  net.a.qp().post_send(net.a.write(net.b, 1, 0, megabyte));
  net.b.qp().set_penalty({.penalty = 127});
  net.run_for(20us);
  EXPECT_LT(net.a.qp().window(), 2 * 1112U);
  net.b.qp().set_penalty({.restore = true});
  net.run_for(4us);
  EXPECT_EQ(net.a.qp().window(), 37'500U);
  EXPECT_THROW(Network({.flow_control = false}).b.qp().set_penalty({.penalty = 1}), Refused);
}

TEST(DynamicMpr, TheRequestorFollowsTheResponderOnlyWhenItIsOn) {
  for (const bool on : {true, false}) {
    Network net({.pmtu = 256, .mpr = 4, .mpr_dest = 4, .dynamic_mpr = on}, {.fixed_window = megabyte}, Seed{},
                megabyte);
    net.fate = [](Buffer& frame, Packet p) {
      if (auto* sack = p.as<wire::Sack>(); sack != nullptr && sack->mpr == 0) {
        sack->mpr = 1;
        frame = encode(p);
      }
      return Network::deliver();
    };
    if (on) {
      net.b.qp().set_mpr(2);
    } else {
      EXPECT_THROW(net.b.qp().set_mpr(2), Refused);
    }
    net.a.qp().post_send(net.a.write(net.b, 1, 0, 8));
    ASSERT_TRUE(net.run());
    net.a.qp().post_send(net.a.write(net.b, 2, 0, megabyte));
    net.transmit(net.a, net.b);
    EXPECT_EQ(net.a.qp().counters().data_packets, on ? 1 + 256U : 1 + 512U);
  }
}

TEST(DynamicMpr, ASackWithoutOneIsCountedAndChangesNothing) {
  Network net({.dynamic_mpr = true}, {.probes = false});
  net.fate = [](Buffer& frame, Packet p) {
    if (auto* sack = p.as<wire::Sack>()) {
      sack->mpr = 0;
      frame = encode(p);
    }
    return Network::deliver();
  };
  for (const std::uint64_t id : {1U, 2U}) {
    net.a.qp().post_send(net.a.write(net.b, id, 0, 8));
    ASSERT_TRUE(net.run());
  }
  EXPECT_EQ(net.a.qp().poll_completions().size(), 2U);
  EXPECT_EQ(net.a.qp().counters().zero_mprs, 2U);
}

TEST(ServiceTime, AReplyAccountsForItsWaitUnlessTheTimestampIsPrivateOrTheCapabilityOff) {
  const auto echo = [](const Settings& settings, bool tsr) {
    Network net({}, settings);
    net.a.qp().post_send({});
    Packet write = *next_sent(net.a, Instant(1280ns), Opcode::write_only);
    if (tsr) {
      write.as<wire::Write>()->tseth->tsr = true;
    }
    net.b.endpoint.handle_frame(Instant(5us), Plane{0}, encode(write));
    return next_sent(net.b, Instant(5us + 3 * 128ns), Opcode::sack)->as<wire::Sack>()->tx_timestamp;
  };
  EXPECT_EQ(echo({.service_time = true}, false), 13);
  EXPECT_EQ(echo({.service_time = true, .timestamps = false}, false), 3);
  EXPECT_EQ(echo({.service_time = true}, true), 10);
  EXPECT_EQ(echo({}, false), 10);
}

TEST(OtherReadings, EachChangesWhatIsOnTheWire) {
  for (const bool other : {false, true}) {
    Settings settings;
    for (const Reading reading :
         {Reading::copied_nack_length, Reading::outer_label, Reading::probes_as_control,
          Reading::answers_as_data, Reading::m_first, Reading::first_bit_set}) {
      settings.readings.choose(other ? reading : settings.readings[info(reading).point]);
    }
    settings.readings.choose(Reading::window_nack);
    Network net({.mpr_dest = 1}, settings);
    net.a.qp().post_send({.immediate = 7, .solicited = true});
    Packet write = *next_sent(net.a, {}, Opcode::write_only_imm);
    EXPECT_EQ(write.bth.m, other);  // A10
    EXPECT_EQ(write.bth.se, !other);
    net.a.endpoint.handle_timeout(Instant(1ms));
    EXPECT_EQ(next_sent(net.a, {}, Opcode::probe)->ip.dscp == settings.codepoints.control, other);  // A9

    const auto answer = [&](const Packet& request, Opcode opcode) {
      net.b.endpoint.handle_frame({}, Plane{0}, encode(request));
      return next_sent(net.b, {}, opcode).value();
    };
    write.bth.psn = Psn(128);
    EXPECT_EQ(udp_length(answer(write, Opcode::nack)) == udp_length(write), other);  // A5
    write.bth.psn = Psn(1);
    write.outer = wire::Srv6{.ip = {.flow_label = 0x1234}};
    const Packet sack = answer(write, Opcode::sack);
    EXPECT_EQ(sack.as<wire::Sack>()->entropy >> 16U == 0x1234, other);       // A8
    EXPECT_EQ(sack.as<wire::Sack>()->sack_bitmap, other ? 0b101U : 0b100U);  // A15
    write.bth = {.opcode = Opcode::endpoint_request, .dqp = wire::endpoint_qpn};
    write.body = wire::Erth{};
    EXPECT_EQ(answer(write, Opcode::endpoint_response).ip.dscp == write.ip.dscp, other);  // A9
  }
}

TEST(Endpoint, NamesTheQpThatCompletedASolicitedReceive) {
  Network net({});
  net.b.qp().post_receive(1);
  net.a.qp().post_send({.immediate = 7, .solicited = true});
  ASSERT_TRUE(net.run());
  EXPECT_THAT(net.b.endpoint.poll_completed_qps(), ElementsAre(net.b.qpn));
  EXPECT_THAT(net.b.qp().poll_completions(),
              ElementsAre(Completion{Queue::receive, 1, Status::success, 7, true, 0}));
}

}  // namespace
}  // namespace mrc::endpoint::testing
