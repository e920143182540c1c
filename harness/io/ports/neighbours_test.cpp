// The Linux kernel is the second opinion on these frames: see harness/dev/e2e/live_test.cpp.
#include "harness/io/ports/neighbours.hpp"

#include <gtest/gtest.h>

#include "reference/wire/random.hpp"

namespace mrc::ports {
namespace {

constexpr MacAddress mac_a{{2, 0, 0, 0, 0, 1}};
constexpr MacAddress mac_b{{2, 0, 0, 0, 0, 2}};

IpAddress ip(const std::string& text) {
  return IpAddress::parse(text).value();
}

TEST(Neighbours, ResolveEachOtherOnBothIpVersionsWithOrWithoutATag) {
  for (const std::string prefix : {"192.0.2.", "2001:db8::"}) {
    for (const auto vlan : {std::optional<wire::VlanTag>(), std::optional(wire::VlanTag{.id = 100})}) {
      Neighbours a(mac_a, ip(prefix + "1"), vlan);
      Neighbours b(mac_b, ip(prefix + "2"), vlan);
      EXPECT_FALSE(b.handle_frame(a.solicit(ip(prefix + "3"))).reply);

      const Neighbours::Outcome outcome = b.handle_frame(a.solicit(ip(prefix + "2")));
      ASSERT_TRUE(outcome.reply);
      EXPECT_TRUE(a.handle_frame(*outcome.reply).consumed);
      EXPECT_EQ(a.find(ip(prefix + "2")), mac_b);
    }
  }
}

TEST(Neighbours, AnotherVlanIsNotAnswered) {
  const Neighbours a(mac_a, ip("192.0.2.1"), wire::VlanTag{.id = 100});
  Neighbours b(mac_b, ip("192.0.2.2"), std::nullopt);
  EXPECT_FALSE(b.handle_frame(a.solicit(ip("192.0.2.2"))).reply);
}

TEST(Neighbours, DamagedFramesThrowNothing) {
  Neighbours b(mac_b, ip("2001:db8::2"), std::nullopt);
  const Buffer question = Neighbours(mac_a, ip("2001:db8::1"), std::nullopt).solicit(ip("2001:db8::2"));
  Random random(Seed{1});
  for (int i = 0; i < 2000; ++i) {
    Buffer frame = question;
    frame[random.below(static_cast<std::uint32_t>(frame.size()))] = static_cast<std::uint8_t>(random.next());
    frame.resize(frame.size() - random.below(2) * std::size_t{random.below(80)});
    EXPECT_NO_THROW(b.handle_frame(frame));
  }
}

}  // namespace
}  // namespace mrc::ports
