#include "conformance/tester/bench.hpp"

#include <gmock/gmock.h>

#include "reference/wire/encode.hpp"

namespace mrc::tester {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr RequirementId subject = "MRC-7.4.1-1";
constexpr RequirementId other = "MRC-6.4-1";
constexpr std::array covered{subject};

/// A port, clock and agent that do only what a test tells them to.
struct Fake : Port, Clock, Agent {
  void send(Bytes /*frame*/) override {}
  std::optional<Arrival> receive() override {
    return flood ? Arrival{time, Buffer(60)} : std::exchange(arrival, std::nullopt);
  }
  std::uint64_t lost() override { return dropped; }
  Instant now() override { return time; }
  void advance(Instant deadline) override { time = deadline; }
  Duration take_uncertainty() override { return jitter; }
  Reply execute(const Call& /*call*/) override { return Done{}; }

  Instant time;
  std::optional<Arrival> arrival;
  bool flood = false;
  std::uint64_t dropped = 0;
  Duration jitter{};
};

struct BenchTest : ::testing::Test {
  Verdict verdict(const std::optional<Stop>& stop = std::nullopt) {
    bench.check_ports();
    return bench.conclude(covered, stop).worst();
  }

  /// An ACK from the device, after `change`.
  void arrive(const std::function<void(wire::Packet&)>& change) {
    wire::Packet packet;
    packet.ip = {.src = fixture.addressing.device, .dst = fixture.addressing.tester};
    packet.bth.opcode = wire::Opcode::ack;
    packet.body = wire::Aeth{};
    change(packet);
    fake.arrival = Arrival{fake.time, encode(packet)};
    bench.settle();
  }

  Fake fake;
  Fixture fixture{
      {{fake, {}, {}}}, {&fake}, fake, {*IpAddress::parse("192.0.2.1"), *IpAddress::parse("192.0.2.2")}};
  DeviceFacts facts;
  Bench bench{fixture, facts, Seed{1}};
};

TEST_F(BenchTest, ACaseThatChecksNothingDoesNotPass) {
  EXPECT_EQ(verdict(), Verdict::inconclusive);
}

TEST_F(BenchTest, OnlyCoveredRequirementsPass) {
  bench.check(subject, true, {});
  bench.check(other, true, {});
  const Ledger result = bench.conclude(covered, std::nullopt);
  EXPECT_EQ(result.verdict(subject), Verdict::pass);
  EXPECT_EQ(result.verdict(other), Verdict::not_tested);
}

TEST_F(BenchTest, ACaseThatStopsEarlyPassesNothing) {
  bench.check(subject, true, {});
  EXPECT_EQ(verdict(Stop(Verdict::inconclusive, "stopped")), Verdict::inconclusive);
}

TEST_F(BenchTest, FramesLostByTheTesterVoidAPass) {
  bench.check(subject, true, {});
  fake.dropped = 1;
  EXPECT_EQ(verdict(), Verdict::inconclusive);
}

TEST_F(BenchTest, FramesLostByTheTesterVoidAFailure) {
  bench.check(other, false, {"a", "1", "2"});
  fake.dropped = 1;
  EXPECT_EQ(verdict(), Verdict::inconclusive);
}

TEST_F(BenchTest, SpeakingAnUnknownDialectVoidsFailuresOnly) {
  bench.reading_of(OpenPoint::bitmap_order);
  bench.check(subject, true, {});
  EXPECT_EQ(verdict(), Verdict::pass);
  bench.check(subject, false, {"a", "1", "2"});
  EXPECT_EQ(verdict(), Verdict::inconclusive);
}

TEST_F(BenchTest, AnIntervalIsUndecidedWhenJitterStraddlesABound) {
  fake.jitter = 10ms;
  EXPECT_EQ(bench.check_interval(subject, "gap", 110ms, 100ms, 400ms, {}), Verdict::pass);
  EXPECT_EQ(verdict(), Verdict::pass);
  bench.check_interval(subject, "gap", 95ms, 100ms, 400ms, {});
  EXPECT_EQ(verdict(), Verdict::inconclusive);
  bench.check_interval(subject, "gap", 89ms, 100ms, 400ms, {});
  EXPECT_EQ(verdict(), Verdict::fail);
}

TEST_F(BenchTest, ADeviceMayTakeEitherReadingButNotBoth) {
  const auto only = [](Reading one) { return [one](Reading reading) { return reading == one; }; };
  EXPECT_TRUE(bench.check_reading(subject, OpenPoint::bitmap_order, only(Reading::msb_first), {}));
  EXPECT_FALSE(
      bench.check_reading(subject, OpenPoint::bitmap_order, only(Reading::lsb_first), {"a", "1", "2"}));
  const auto outcome = bench.conclude(covered, std::nullopt);
  ASSERT_THAT(outcome.findings(), ::testing::Not(::testing::IsEmpty()));
  EXPECT_THAT(outcome.findings().front().message(), HasSubstr("earlier frames showed \"msb-first\""));
}

TEST_F(BenchTest, OnlyTheDevicesMrcTrafficIsParsed) {
  arrive([](wire::Packet& /*packet*/) {});
  EXPECT_TRUE(bench.trace().back().parsed);
  arrive([](wire::Packet& packet) { packet.ip.src = *IpAddress::parse("192.0.2.9"); });
  EXPECT_FALSE(bench.trace().back().parsed);
  arrive([](wire::Packet& packet) { packet.bth.opcode = wire::Opcode{0x81}; });
  EXPECT_FALSE(bench.trace().back().parsed);
  EXPECT_EQ(bench.latest(), FrameNumber{3});
}

TEST_F(BenchTest, AFloodEndsTheCase) {
  fake.flood = true;
  EXPECT_THROW(bench.settle(), Stop);
}

}  // namespace
}  // namespace mrc::tester
