#include "reference/sim/world.hpp"

#include <gmock/gmock.h>

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;

/// Sends back whatever it gets.
class Echo : public Node {
 public:
  void handle_frame(Instant /*now*/, Plane /*port*/, Bytes frame) override {
    waiting_.emplace_back(frame.begin(), frame.end());
  }
  void handle_timeout(Instant /*now*/) override {}
  std::optional<Plane> poll_transmit(Instant /*now*/, Buffer& frame, PlaneSet free) override {
    if (waiting_.empty() || !free[0]) {
      return std::nullopt;
    }
    frame = waiting_.front();
    waiting_.pop_front();
    return Plane{};
  }
  std::optional<Instant> poll_timeout() const override { return std::nullopt; }

 private:
  std::deque<Buffer> waiting_;
};

TEST(World, AFilterChangesWhatCrossesAndABusyLinkHoldsItsSenderBack) {
  Echo echo;
  World world;
  std::vector<std::pair<Duration, int>> heard;
  const World::LinkId out =
      world.add({.to = {&echo}, .latency = 5ns, .filter = [](Instant /*now*/, std::vector<Transit>& frames) {
                   frames.push_back({{2}, 1ns});
                 }});
  world.add(
      {.from = {&echo},
       .latency = 5ns,
       .occupancy = [](Instant /*now*/, std::size_t /*size*/) { return 100ns; },
       .at_end = [&](Instant time, Bytes frame) { heard.emplace_back(time.time_since_epoch(), frame[0]); }});
  world.send(out, {1});
  while (world.advance(Instant(1s))) {
  }
  EXPECT_THAT(heard, ::testing::ElementsAre(std::pair(10ns, 1), std::pair(110ns, 2)));
  EXPECT_EQ(world.now(), Instant(1s));
}

}  // namespace
}  // namespace mrc::sim
