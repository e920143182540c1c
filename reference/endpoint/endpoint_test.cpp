// What the conformance cases cannot see or do not yet ask: verbs, states, and two references together.
#include <gmock/gmock.h>

#include "reference/endpoint/testing.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::endpoint::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using wire::Opcode;
using wire::Packet;
using Delays = std::vector<Duration>;

constexpr RetryPolicy quick{.timeout = 8, .linear = 2, .exponential = 2};

Completion sent(std::uint64_t id, Status status = Status::success) {
  return {Queue::send, id, status};
}

TEST(QueuePair, RefusesVerbsInTheWrongState) {
  Host host({}, 1, Seed{1}, 16);
  EXPECT_THAT([&] { host.qp().post_receive(1); }, ThrowsMessage<Refused>(HasSubstr("reset, not init")));
  host.qp().to_init();
  EXPECT_THAT([&] { host.qp().post_send({}); }, ThrowsMessage<Refused>(HasSubstr("init, not rts")));
  EXPECT_THAT([&] { host.qp().to_rtr({.pmtu = 1000}, {MacAddress{}}); },
              ThrowsMessage<Refused>(HasSubstr("pmtu is 1000")));
  EXPECT_THAT([&] { host.qp().to_rtr({.mpr_dest = 33}, {MacAddress{}}); },
              ThrowsMessage<Refused>(HasSubstr("outside 1..32")));
  EXPECT_EQ(host.qp().state(), QpState::init);
  host.endpoint.destroy_qp(host.qpn);
  EXPECT_THROW(host.qp(), Refused);
}

TEST(QueuePair, RefusesLocalMemoryThatIsNotRegistered) {
  Network net({});
  EXPECT_THROW(net.a.qp().post_send(net.a.write(net.b, 1, 65535, 2)), Refused);
}

TEST(QueuePair, ErrorFlushesAndResetAllowsANewConnection) {
  Network net({});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8));
  net.a.qp().post_receive(2);
  net.a.qp().to_error();
  net.a.qp().post_send(net.a.write(net.b, 3, 0, 8));
  EXPECT_THAT(net.a.qp().poll_completions(),
              ElementsAre(sent(1, Status::flushed), Completion{Queue::receive, 2, Status::flushed},
                          sent(3, Status::flushed)));

  net.a.qp().to_reset();
  net.a.connect(net.b, {});
  net.a.qp().post_send(net.a.write(net.b, 4, 0, 8));
  ASSERT_TRUE(net.run());
  EXPECT_THAT(net.a.qp().poll_completions(), ElementsAre(sent(4)));
}

TEST(Endpoint, AnErrorThatOvertakesGoodRequestsDoesNotFailThem) {
  Network net({.retry = quick});
  SendRequest bad = net.a.write(net.b, 2, 0, 8);
  bad.r_key = MemoryKey{raw(bad.r_key) + 1};
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8));
  net.a.qp().post_send(bad);
  net.a.qp().post_send(net.a.write(net.b, 3, 0, 8));
  net.fate = [](Buffer&, const Packet& p) {
    return is_write(p.bth.opcode) && p.bth.psn == Psn(0) && !p.bth.rtx ? Delays{} : Network::deliver();
  };
  ASSERT_TRUE(net.run());
  EXPECT_THAT(net.a.qp().poll_completions(),
              ElementsAre(sent(1), sent(2, Status::remote_access_error), sent(3, Status::flushed)));
  EXPECT_EQ(net.b.qp().state(), QpState::error);
}

TEST(Endpoint, AFatalReplyAboutACompletedRequestIsIgnored) {
  for (const wire::Body& fatal :
       {wire::Body(wire::Aeth{wire::Syndrome::remote_access}),
        wire::Body(wire::Neth{.nack_reason = wire::NackReason::unexpected_event})}) {
    Network net({.retry = quick});
    net.a.qp().post_send(net.a.write(net.b, 1, 0, 4096));
    ASSERT_TRUE(net.run());
    net.a.qp().post_send(net.a.write(net.b, 2, 0, 8));
    net.fate = [&](Buffer& frame, Packet p) {
      if (p.bth.opcode == Opcode::sack) {
        p.bth = {.opcode = std::holds_alternative<wire::Aeth>(fatal) ? Opcode::ack : Opcode::nack,
                 .dqp = p.bth.dqp};
        p.body = fatal;
        frame = encode(p);
      }
      return Network::deliver();
    };
    ASSERT_TRUE(net.run());
    EXPECT_THAT(net.a.qp().poll_completions(), ElementsAre(sent(1), sent(2)));
  }
}

TEST(Endpoint, ALostAckIsAskedForAgain) {
  Network net({.retry = quick});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 3000));
  int acks = 0;
  net.fate = [&](Buffer&, const Packet& p) {
    return p.bth.opcode == Opcode::ack && ++acks <= 2 ? Delays{} : Network::deliver();
  };
  ASSERT_TRUE(net.run());
  EXPECT_EQ(acks, 3);
  EXPECT_THAT(net.a.qp().poll_completions(), ElementsAre(sent(1)));
}

TEST(Endpoint, SacksWithoutAnyAckEndInRetryExceeded) {
  Network net({.retry = quick});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8));
  net.fate = [](Buffer&, const Packet& p) {
    return p.bth.opcode == Opcode::ack ? Delays{} : Network::deliver();
  };
  ASSERT_TRUE(net.run());
  EXPECT_THAT(net.a.qp().poll_completions(), ElementsAre(sent(1, Status::retry_exceeded)));
}

TEST(Endpoint, AProbeSavesARetransmissionWhenOnlyFeedbackWasLost) {
  Network net({.retry = quick});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 4096));
  std::vector<Psn> resent;
  net.fate = [&](Buffer&, const Packet& p) {
    if (is_write(p.bth.opcode) && p.bth.rtx) {
      resent.push_back(p.bth.psn);
    }
    const bool lost = (is_write(p.bth.opcode) && p.bth.psn == Psn(1) && !p.bth.rtx) ||
                      (p.bth.opcode == Opcode::sack && !p.as<wire::Sack>()->pr);
    return lost ? Delays{} : Network::deliver();
  };
  ASSERT_TRUE(net.run());
  EXPECT_THAT(resent, ElementsAre(Psn(1)));
  EXPECT_THAT(net.a.qp().poll_completions(), ElementsAre(sent(1)));
}

TEST(Endpoint, HoldsBackWriteImmsBeyondTheRespondersLimit) {
  Network net({.max_wimm = 2, .max_wimm_dest = 2});
  for (std::uint32_t i = 0; i < 3; ++i) {
    net.a.qp().post_send({.id = i, .immediate = i});
  }
  net.transmit(net.a, net.b);
  EXPECT_EQ(net.in_flight.size(), 2U);
}

TEST(Endpoint, StopsAtTheCongestionWindowAndAsksForAnAck) {
  // The window holds two packets and a part of a third.
  for (const bool overshoot : {false, true}) {
    Network net({}, {.overshoot_window = overshoot, .fixed_window = 3000});
    net.a.qp().post_send(net.a.write(net.b, 1, 0, 8192));
    net.transmit(net.a, net.b);
    ASSERT_EQ(net.in_flight.size(), overshoot ? 3U : 2U);
    EXPECT_TRUE(wire::parse(net.in_flight.rbegin()->second.frame, {})->packet.bth.a);
  }
}

TEST(Endpoint, QpsTakeTurns) {
  Network net({});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 2048));
  net.a.qpn = net.a.endpoint.create_qp();
  net.a.connect(net.b, {.sq_psn = Psn(100)});
  net.a.qp().post_send(net.a.write(net.b, 2, 0, 2048));
  std::vector<bool> second;
  net.fate = [&](Buffer&, const Packet& p) {
    second.push_back(raw(p.bth.psn) >= 100);
    return Delays{};
  };
  net.transmit(net.a, net.b);
  EXPECT_THAT(second, ElementsAre(second[0], !second[0], second[0], !second[0]));
}

TEST(Endpoint, AcceptsAnSrv6HeaderAndReportsItsCongestionMark) {
  Network net({}, {.probes = false});
  net.a.memory[0] = 42;
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 1));
  std::vector<wire::PathMark> marks;
  net.fate = [&](Buffer& frame, Packet p) {
    if (const auto* sack = p.as<wire::Sack>()) {
      marks.push_back(sack->m);
    }
    p.outer = wire::Srv6{.ip = {.ecn = wire::Ecn::ce}};
    frame = encode(p);
    return Network::deliver();
  };
  ASSERT_TRUE(net.run());
  EXPECT_EQ(net.b.memory[0], 42);
  EXPECT_THAT(marks, ElementsAre(wire::PathMark::skip_once));
}

}  // namespace
}  // namespace mrc::endpoint::testing
