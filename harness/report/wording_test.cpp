#include "harness/report/wording.hpp"

#include <gmock/gmock.h>

#include "harness/report/frames_around.hpp"
#include "harness/report/glossary.hpp"

namespace mrc::report {
namespace {

using ::testing::ElementsAre;
using ::testing::Key;

TEST(Wording, NoNumberHasAnExponent) {
  EXPECT_EQ(decimal(10830.4, 4), "10830");
  EXPECT_EQ(decimal(1.2e12), "1200000000000");
  EXPECT_EQ(decimal(1e-5), "0.00001");
  EXPECT_EQ(decimal(0.1 + 0.2), "0.3");
  EXPECT_EQ(decimal(-2500), "-2500");
  EXPECT_EQ(decimal(0), "0");
  EXPECT_EQ(figure(0.5), "0.500");
  EXPECT_EQ(figure(10830.4), "10830");
  EXPECT_EQ(to_string(Duration(std::chrono::microseconds(-10830))), "-10.83 ms");
  EXPECT_EQ(to_string(Duration(std::chrono::hours(4))), "14400 s");
}

TEST(Wording, OnlyWholeWordsAreTerms) {
  EXPECT_THAT(terms_in("Two SACKs came, and a NACK."), ElementsAre(Key("NACK"), Key("SACK")));
  EXPECT_THAT(terms_in("Waived: NOT_TESTED x rqmsn=1"),
              ElementsAre(Key("NOT_TESTED"), Key("waived"), Key("RQMSN")));
  EXPECT_THAT(terms_in("AVERAGE airplane info"), ElementsAre());
}

TEST(Ladders, ACopyOfTheMarkedPacketIsShownHoweverFarAway) {
  std::vector<wire::Packet> writes(100);
  std::vector<const wire::Packet*> packets;
  for (wire::Packet& write : writes) {
    write.bth.opcode = wire::Opcode::write_only;
    write.bth.psn = Psn(packets.size() == 90 ? 3 : static_cast<std::uint32_t>(packets.size()));
    packets.push_back(&write);
  }
  EXPECT_THAT(frames_around(packets, {90}), ElementsAre(3, 86, 87, 88, 89, 90, 91, 92, 93, 94));
}

}  // namespace
}  // namespace mrc::report
