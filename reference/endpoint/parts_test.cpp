// The endpoint's small state machines, each alone.
#include <gtest/gtest.h>

#include <set>

#include "reference/endpoint/ev_set.hpp"
#include "reference/endpoint/memory.hpp"
#include "reference/endpoint/receive_window.hpp"
#include "reference/endpoint/retry.hpp"
#include "reference/endpoint/scoreboard.hpp"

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

TEST(Scoreboard, APacketAcknowledgedWhileWaitingIsNotSentAgain) {
  Scoreboard board;
  board.handle_sent(0, 100, {}, Instant(5ns));
  board.handle_sent(1, 100, {}, Instant(6ns));
  board.handle_lost(0, /*nacked=*/false);
  EXPECT_EQ(board.oldest_lost(), 0);
  EXPECT_EQ(board.bytes_in_flight(), 100U);
  board.handle_received(0);
  EXPECT_EQ(board.oldest_lost(), std::nullopt);
  EXPECT_EQ(board.first_hole(), 1);
  EXPECT_EQ(board.bytes_in_flight(), 100U);
}

TEST(Scoreboard, ARetransmissionReplacesItsTimer) {
  Scoreboard board;
  board.handle_sent(0, 100, {}, Instant(5ns));
  board.handle_sent(1, 100, {}, Instant(6ns));
  board.handle_lost(1, /*nacked=*/true);
  board.handle_sent(1, 100, {}, Instant(9ns));
  board.handle_received(0);
  EXPECT_EQ(board.next_timer()->deadline, Instant(9ns));
}

TEST(EvSet, UsesEveryValueBeforeRepeatingOne) {
  EvSet evs(256, Seed{1});
  std::set<std::uint16_t> ports;
  for (int i = 0; i < 256; ++i) {
    ports.insert(evs.next().udp_port);
  }
  EXPECT_EQ(ports.size(), 256U);
}

TEST(EvSet, PassesOverTheValueToAvoid) {
  EvSet evs(2, Seed{1});
  const wire::Entropy bad = evs.next();
  EXPECT_NE(evs.next(bad), bad);
  EXPECT_NE(evs.next(bad), bad);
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
