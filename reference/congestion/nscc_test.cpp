// The expected values are worked by hand from the formulas in docs/reference.md.
#include "reference/congestion/nscc.hpp"

#include <gtest/gtest.h>

namespace mrc::congestion {
namespace {

using namespace std::chrono_literals;

constexpr Link link{gigabits(100), 4096};

/// A sender at 100 Gb/s and 12 us, whose window starts at 225,000 bytes.
struct Sender {
  explicit Sender(const NsccConfig& config = {}, Link on = link) : nscc(NsccParameters(config, on)) {}

  void ack(Duration at, std::uint64_t bytes, Duration delay, bool marked = false) {
    nscc.handle_ack({.now = Instant(at), .newly_received = bytes, .rtt = 12us + delay, .marked = marked});
  }
  void trim(Duration at, std::uint64_t in_flight = 0) {
    nscc.handle_nack({.now = Instant(at), .size = 4096, .in_flight = in_flight, .trimmed = true});
  }
  void shrink_to(std::uint32_t bytes) { nscc.handle_loss(225'000 - bytes); }
  double window() const { return static_cast<double>(nscc.window()); }

  Nscc nscc;
};

TEST(NsccParameters, DefaultsScaleWithTheNetwork) {
  const NsccParameters p({}, link);
  EXPECT_EQ(p.target, 9us);
  EXPECT_NEAR(p.alpha * 1000, 1365.3, 0.1);
  EXPECT_DOUBLE_EQ(p.fi, 20480);
  EXPECT_DOUBLE_EQ(p.eta, 614.4);
  EXPECT_EQ(p.adjust_bytes, 32768U);

  const NsccParameters lossy({.base_rtt = 6us}, {gigabits(800), 4096, false});
  EXPECT_EQ(lossy.target, 6us);
  EXPECT_EQ(lossy.qa_threshold, 24us);
  EXPECT_DOUBLE_EQ(lossy.fi_scale, 1);
}

TEST(Nscc, TheCeilingIsOneAndAHalfBdpAndFallsWithTheBaseRtt) {
  Sender s;
  EXPECT_EQ(s.window(), 225'000);
  s.ack(20us, 4096, -4us);
  EXPECT_EQ(s.window(), 150'000);
  EXPECT_EQ(Sender({.max_cwnd = 50'000}).window(), 50'000);
}

TEST(Nscc, BelowTheTargetItGrowsInProportionOnceEnoughBytesHaveCome) {
  Sender s;
  s.shrink_to(100'000);
  s.ack(1us, 20'000, 3us);
  EXPECT_EQ(s.window(), 100'000);
  s.ack(2us, 20'000, 6us);
  EXPECT_NEAR(s.window(), 100'000 + 1365.33 * (20'000 * 6 + 20'000 * 3) / 100'000, 1);
}

TEST(Nscc, AboveTheTargetWithoutAMarkItGrowsFairlyAndByEtaOnceAPeriod) {
  Sender s;
  s.shrink_to(100'000);
  s.ack(12us, 10'000, 9us);
  EXPECT_NEAR(s.window(), 100'000 + 2048 + 614.4, 1);
}

TEST(Nscc, AMarkBelowTheTargetOrAnAmbiguousRttLeavesTheWindow) {
  Sender s;
  s.shrink_to(100'000);
  s.ack(1us, 50'000, 3us, /*marked=*/true);
  s.nscc.handle_ack({.now = Instant(50us), .newly_received = 50'000});
  EXPECT_EQ(s.window(), 100'000);
}

TEST(Nscc, MarksWithDelayCutByTheAverageOnceARoundTrip) {
  Sender s({.eta = 0});
  for (int i = 0; i < 2000; ++i) {
    s.ack(1us, 0, 12us, /*marked=*/true);
  }
  EXPECT_EQ(s.window(), 225'000);
  s.ack(13us, 0, 12us, /*marked=*/true);
  s.ack(14us, 0, 12us, /*marked=*/true);
  EXPECT_NEAR(s.window(), 225'000 * (1 - 0.8 * 3 / 12), 1);
  for (int i = 0; i < 2000; ++i) {
    s.ack(i < 1999 ? 15us : 26us, 0, 100us, /*marked=*/true);
  }
  EXPECT_NEAR(s.window(), 90'000, 1);
}

TEST(Nscc, AWindowWithoutDelayStartsTheFastIncreaseAndDelayEndsIt) {
  Sender s({.adjust_bytes_threshold = 1'000'000});
  s.shrink_to(10'000);
  s.ack(1us, 10'000, 0us);
  EXPECT_EQ(s.window(), 10'000);
  s.ack(2us, 40'000, 0us);
  EXPECT_EQ(s.window(), 20'000);
  s.ack(3us, 4000, 2us);
  s.ack(4us, 4000, 0us);
  EXPECT_EQ(s.window(), 20'000);
}

TEST(Nscc, QuickAdaptTakesWhatAPeriodDeliveredAndIgnoresOlderFeedback) {
  Sender s;
  s.trim(1us);
  EXPECT_EQ(s.window(), 225'000 - 4096);
  s.ack(5us, 16'000, 10us, /*marked=*/true);
  s.trim(22us, /*in_flight=*/10'000);
  EXPECT_EQ(s.window(), 16'000);
  s.trim(23us);
  s.trim(24us);
  EXPECT_EQ(s.window(), 16'000);
  s.trim(25us);
  EXPECT_EQ(s.window(), 16'000 - 4096);
}

TEST(Nscc, QuickAdaptSparesAFlowAboveTheGateAndCanBeDisabled) {
  for (const auto& [config, delivered] :
       {std::pair{NsccConfig{}, 29'000U}, std::pair{NsccConfig{.disable_qa = true}, 16'000U}}) {
    Sender s(config);
    s.trim(1us);
    s.ack(5us, delivered, 10us, /*marked=*/true);
    s.trim(22us);
    EXPECT_EQ(s.window(), 225'000 - 2 * 4096);
  }
}

TEST(Nscc, WithoutTrimmingALongDelayBringsQuickAdapt) {
  Sender s({}, {gigabits(100), 4096, false});
  s.ack(1us, 0, 1us);
  s.ack(30us, 8192, 49us);
  EXPECT_EQ(s.window(), 8192);
}

TEST(Nscc, OtherNacksLeaveTheWindowAndLossStopsAtOnePacket) {
  Sender s;
  s.nscc.handle_nack({.size = 4096});
  EXPECT_EQ(s.window(), 225'000);
  s.nscc.handle_loss(1'000'000);
  EXPECT_EQ(s.window(), 4096);
}

TEST(Nscc, APenaltyOf64ForARoundTripHalvesTheWindowAndRestoreUndoesIt) {
  Sender s;
  for (int i = 0; i < 50; ++i) {
    s.nscc.handle_ack({.newly_received = 4500, .in_flight = 225'000, .rtt = 12us, .penalty = 64});
  }
  EXPECT_EQ(s.window(), 112'500);
  s.nscc.handle_ack({});
  EXPECT_EQ(s.window(), 112'500);
  s.nscc.handle_ack({.restore = true});
  EXPECT_EQ(s.window(), 225'000);
}

TEST(Nscc, APenaltyOf64HalvesTheWindowAlsoWhenTheFlightDrains) {
  Sender s;
  for (std::uint64_t left = 225'000; left > 0;) {
    left -= 4500;
    s.nscc.handle_ack({.newly_received = 4500, .in_flight = left, .rtt = 12us, .penalty = 64});
  }
  EXPECT_EQ(s.window(), 112'500);
}

}  // namespace
}  // namespace mrc::congestion
