// The endpoint's small state machines, each alone.
#include <gtest/gtest.h>

#include "reference/endpoint/flight.hpp"
#include "reference/endpoint/loss_detector.hpp"
#include "reference/endpoint/memory.hpp"
#include "reference/endpoint/receive_window.hpp"
#include "reference/endpoint/retry.hpp"
#include "reference/endpoint/rtt.hpp"
#include "reference/endpoint/scheduler.hpp"

namespace mrc::endpoint {
namespace {

using namespace std::chrono_literals;
using Position = ReceiveWindow::Position;

TEST(ReceiveWindow, ClassifiesBothEdgesAcrossTheWrap) {
  const Psn start(0xFFFFF0);
  ReceiveWindow window(start, 384);
  EXPECT_EQ(window.locate(start + 383), Position::fresh);
  EXPECT_EQ(window.locate(start + 384), Position::ahead);
  EXPECT_EQ(window.locate(start - 0x7FFFFF), Position::duplicate);
  EXPECT_EQ(window.locate(start - 0x800000), Position::far_behind);
  window.add(start + 383);
  EXPECT_EQ(window.locate(start + 383), Position::duplicate);
}

TEST(ReceiveWindow, AdvancesOverEverythingThatAHoleHeldBack) {
  ReceiveWindow window(Psn(10), 128);
  window.add(Psn(11));
  window.add(Psn(13));
  EXPECT_EQ(window.cack_psn(), Psn(9));
  EXPECT_EQ(window.take_bitmap(Reading::lsb_first).bits, 0b10100U);
  window.add(Psn(10));
  EXPECT_EQ(window.cack_psn(), Psn(11));
  EXPECT_EQ(window.ooo_count(), 1);
  EXPECT_EQ(window.take_bitmap(Reading::lsb_first).bits, 0b101U);
}

TEST(ReceiveWindow, AnchorsTheBitmapAsInTheExampleOfSection7522) {
  ReceiveWindow window(Psn(406), 1024);
  window.add(Psn(900));
  while (window.take_bitmap(Reading::lsb_first).offset + 405 < 700) {
  }
  for (const std::uint32_t psn : {673U, 704U, 705U}) {
    window.add(Psn(psn));
    window.defer_report(Psn(psn));
  }
  window.add(Psn(680));
  const ReceiveWindow::Bitmap bitmap = window.take_bitmap(Reading::lsb_first);
  EXPECT_EQ(bitmap.offset, 268);
  EXPECT_EQ(bitmap.bits, 1ULL | 1ULL << 7U | 1ULL << 31U | 1ULL << 32U);
}

TEST(Retry, IsLinearThenDoublesUpToTheCap) {
  const RetryPolicy policy{.timeout = 22, .linear = 2, .exponential = 3};
  EXPECT_EQ(retry_wait(policy, 0), 1024ns * (1 << 22));
  EXPECT_EQ(retry_wait(policy, 2), 1024ns * (1 << 22));
  EXPECT_EQ(retry_wait(policy, 3), 1024ns * (1 << 23));
  EXPECT_EQ(retry_wait(policy, 5), 1024ns * (1 << 24));
  EXPECT_TRUE(may_retry(policy, 4));
  EXPECT_FALSE(may_retry(policy, 5));
  EXPECT_TRUE(may_retry({.exponential = RetryPolicy::forever}, 1000000));
}

using Cause = Scoreboard::Cause;

/// `count` packets of 1000 bytes that left 1 us apart, each with a timer of 100 us.
struct Sent {
  explicit Sent(Index count) {
    for (Index index = 0; index < count; ++index) {
      send(index, index * 1us);
    }
  }
  void send(Index index, Duration at) {
    detector.handle_sent(index, board.handle_sent(Instant(at), index, 1000, {}, 100us));
  }
  std::optional<Index> lost_by(Duration sent, Index arrivals) {
    return detector.poll_lost(board, {Instant(sent), arrivals, 10us});
  }
  std::uint64_t in_flight() const { return flight.bytes(board.totals()); }

  Scoreboard board;
  LossDetector detector;
  Flight flight;
};

TEST(Scoreboard, APacketAcknowledgedWhileWaitingIsNotSentAgain) {
  Sent s(2);
  s.board.handle_lost(0, Cause::timeout);
  EXPECT_EQ(s.board.oldest_lost(), 0);
  EXPECT_EQ(s.in_flight(), 1000U);
  s.board.handle_received(0);
  EXPECT_EQ(s.board.oldest_lost(), std::nullopt);
  EXPECT_EQ(s.board.first_hole(), 1);
  EXPECT_EQ(s.in_flight(), 1000U);
}

TEST(Scoreboard, ARetransmissionReplacesItsTimer) {
  Sent s(2);
  s.board.handle_lost(1, Cause::nack);
  s.send(1, 9us);
  s.board.handle_received(0);
  EXPECT_EQ(s.board.next_timer()->deadline, Instant(109us));
}

TEST(Flight, FollowsRcvdBytesBeforeAnyBitmapDoesAndIgnoresAStaleValue) {
  Sent s(10);
  EXPECT_EQ(s.flight.handle_report(12, s.board.totals()), 3072U);
  EXPECT_EQ(s.flight.handle_report(8, s.board.totals()), 0U);
  s.board.handle_received_before(2);
  EXPECT_EQ(s.in_flight(), 10'000U - 3072);
}

TEST(Flight, FollowsRcvdBytesAcrossItsWrap) {
  Flight flight;
  const Scoreboard::Totals totals{.sent = (1ULL << 32U) + 1024};
  for (const std::uint32_t report : {0x700000U, 0xE00000U, 0xFFFFFFU}) {
    flight.handle_report(report, totals);
  }
  EXPECT_EQ(flight.handle_report(1, totals), 512U);
  EXPECT_EQ(flight.bytes(totals), 768U);
}

TEST(LossDetector, APacketIsLostOnceOneThatLeftLongAfterItHasArrivedAndOnlyOnce) {
  Sent s(2);
  s.board.handle_received(1);
  EXPECT_EQ(s.lost_by(9us, 1), std::nullopt);
  EXPECT_EQ(s.lost_by(10us, 1), 0);
  s.board.handle_lost(0, Cause::inference);
  s.send(0, 20us);
  EXPECT_EQ(s.lost_by(90us, 1), std::nullopt);
}

TEST(LossDetector, WaitsLongerWhileTheResponderCountsArrivalsThatNoBitmapNamed) {
  Sent s(3);
  EXPECT_EQ(s.lost_by(15us, 1), 0);
  EXPECT_EQ(s.lost_by(15us, 1), std::nullopt);
  EXPECT_EQ(s.lost_by(21us, 1), 1);
}

TEST(RttMeter, TakesOffTheServiceTimeInEitherForm) {
  const Instant sent(1280us);
  EXPECT_EQ(RttMeter(12us, RttMeter::Echo::timestamp).sample(sent + 20us, 10'010, sent), 20us - 1280ns);
  EXPECT_EQ(RttMeter(12us, RttMeter::Echo::service_time).sample(sent + 20us, 10, sent), 20us - 1280ns);
  EXPECT_EQ(RttMeter(12us, RttMeter::Echo::nothing).sample(sent + 20us, 10, sent), 20us);
}

TEST(RttMeter, OnlyATimestampThatCannotHaveWrappedDatesAnAmbiguousCopy) {
  RttMeter meter(12us, RttMeter::Echo::timestamp);
  EXPECT_EQ(meter.sample(Instant(1280ns), 0xFFFF, std::nullopt), 11 * 128ns);
  meter.add(10ms);
  EXPECT_EQ(meter.sample(Instant(1280ns), 0xFFFF, std::nullopt), std::nullopt);
  EXPECT_EQ(RttMeter(12us, RttMeter::Echo::service_time).sample(Instant(9us), 1, std::nullopt), std::nullopt);
}

TEST(Scheduler, AQpThatCannotUseTheFreePlaneKeepsItsTurn) {
  Scheduler scheduler;
  std::vector<std::uint32_t> served;
  for (const std::uint32_t qpn : {1U, 2U, 3U, 4U}) {
    scheduler.update(Qpn{qpn}, qpn != 4, std::nullopt);
  }
  for (int turn = 0; turn < 5; ++turn) {
    scheduler.take_turn(
        [&](Qpn qpn) { return (turn > 0 || qpn != Qpn{1}) && served.emplace_back(raw(qpn)) > 0; });
  }
  EXPECT_EQ(served, (std::vector<std::uint32_t>{2, 1, 3, 2, 1}));
}

TEST(Scheduler, IsNeverLateAndForgetsAQpWithoutTimers) {
  Scheduler scheduler;
  scheduler.update(Qpn{1}, false, Instant(9us));
  scheduler.update(Qpn{1}, false, Instant(5us));
  scheduler.update(Qpn{2}, false, Instant(7us));
  EXPECT_EQ(scheduler.take_due(Instant(5us)), std::vector{Qpn{1}});
  scheduler.update(Qpn{2}, false, std::nullopt);
  EXPECT_EQ(scheduler.poll_timeout(), std::nullopt);
}

TEST(MemoryTable, GrantsOnlyWhatOneRegionCovers) {
  Buffer bytes(100);
  MemoryTable table(Seed{1});
  const MemoryKey key = table.add(bytes, 1000, Access::local);
  EXPECT_EQ(table.find(key, 1090, 10, Access::local)->data(), &bytes[90]);
  EXPECT_FALSE(table.find(key, 1090, 11, Access::local));
  EXPECT_FALSE(table.find(key, 999, 1, Access::local));
  EXPECT_FALSE(table.find(key, ~0ULL, 1002, Access::local));
  EXPECT_FALSE(table.find(key, 1000, 1, Access::remote_write));
  EXPECT_FALSE(table.find(MemoryKey{raw(key) + 1}, 1000, 1, Access::local));
}

}  // namespace
}  // namespace mrc::endpoint
