#include <gtest/gtest.h>

#include "reference/wire/address.hpp"
#include "reference/wire/feedback.hpp"
#include "reference/wire/random.hpp"

namespace mrc {
namespace {

TEST(Psn, WrapsAt24Bits) {
  EXPECT_EQ(Psn(0xFFFFFF) + 1, Psn(0));
  EXPECT_EQ(Psn(0) - 1, Psn(0xFFFFFF));
  EXPECT_EQ(Psn(0x1000005), Psn(5));
}

TEST(Psn, DistanceIsSignedAcrossTheWrap) {
  EXPECT_EQ(Psn(2) - Psn(0xFFFFFE), 4);
  EXPECT_EQ(Psn(0xFFFFFE) - Psn(2), -4);
  EXPECT_EQ(Psn(0x7FFFFF) - Psn(0), 0x7FFFFF);
  EXPECT_EQ(Psn(0x800000) - Psn(0), -0x800000);
}

TEST(Address, ReadsAndPrintsTheUsualForms) {
  EXPECT_EQ(to_string(*IpAddress::parse("2001:DB8:0::1")), "2001:db8::1");
  EXPECT_EQ(to_string(*IpAddress::parse("192.0.2.1")), "192.0.2.1");
  EXPECT_EQ(to_string(*MacAddress::parse("02-00-AB-00-00-01")), "02:00:ab:00:00:01");
}

TEST(Address, RejectsOtherText) {
  EXPECT_FALSE(IpAddress::parse("192.0.2"));
  EXPECT_FALSE(IpAddress::parse("2001:db8::1/64"));
  EXPECT_FALSE(MacAddress::parse("02:00:00:00:00"));
  EXPECT_FALSE(MacAddress::parse("02:00:00:00:00:0g"));
}

TEST(Random, MatchesThePublishedSplitMix64Sequence) {
  Random random(Seed{0});
  EXPECT_EQ(random.next(), 0xE220A8397B1DCDAFU);
  EXPECT_EQ(random.next(), 0x6E789E6AA1B965F4U);
}

TEST(Random, DerivedSeedsDependOnSeedAndLabel) {
  EXPECT_NE(derive(Seed{1}, "ab"), derive(Seed{1}, "ba"));
  EXPECT_NE(derive(Seed{1}, "ab"), derive(Seed{2}, "ab"));
}

TEST(Readings, ChoosingOneRulesOutItsRivalOnly) {
  Readings readings = Readings::any();
  readings.choose(Reading::msb_first);
  EXPECT_EQ(readings.of(OpenPoint::bitmap_order), std::vector{Reading::msb_first});
  EXPECT_EQ(readings.of(OpenPoint::eeth_size).size(), 2U);
  EXPECT_EQ(Readings::first().of(OpenPoint::eeth_size), std::vector{Reading::eeth_36});
}

TEST(Feedback, EncodesEachReading) {
  EXPECT_EQ(wire::reflect({0x1234, 0xC001}, Reading::label_high), 0x1234C001U);
  EXPECT_EQ(wire::reflect({0x1234, 0xC001}, Reading::port_high), 0xC0011234U);
  EXPECT_EQ(wire::bitmap_bit(1, Reading::lsb_first), 2U);
  EXPECT_EQ(wire::bitmap_bit(1, Reading::msb_first), 0x4000000000000000U);
}

TEST(Feedback, RcvdBytesRoundsUpAndWraps) {
  EXPECT_EQ(wire::rcvd_bytes_field(256), 1U);
  EXPECT_EQ(wire::rcvd_bytes_field(257), 2U);
  EXPECT_EQ(wire::rcvd_bytes_field((1ULL << 32U) + 1), 1U);
}

}  // namespace
}  // namespace mrc
