#include "conformance/tester/sequence.hpp"

#include <gmock/gmock.h>

namespace mrc::tester {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Sequence, EveryRandomOneSurvivesItsTextForm) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Sequence sequence = random_sequence(Seed{seed});
    EXPECT_EQ(parse_sequence(to_string(sequence)), sequence);
  }
}

TEST(Sequence, BadTextNamesTheStep) {
  for (const auto& [text, message] :
       std::vector<std::pair<std::string, std::string>>{{"", "'' is no step"},
                                                        {"w8,,s", "'' is no step"},
                                                        {"w8,x", "'x' is no step"},
                                                        {"w", "'w' is no step"},
                                                        {"w8,s2", "'s2' is no step"},
                                                        {"w4097", "up to 4096"},
                                                        {"w-1", "'w-1' is no step"},
                                                        {"s,l", "has 0 messages"}}) {
    EXPECT_THAT([given = text] { parse_sequence(given); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  }
}

TEST(Sequence, ShrinkingKeepsOnlyWhatTheFailureNeeds) {
  const auto has_trim_after_long_write = [](const Sequence& sequence) {
    const auto write = std::ranges::find_if(
        sequence, [](const Step& step) { return step.action == Step::Action::write && step.amount >= 100; });
    return std::any_of(write, sequence.end(),
                       [](const Step& step) { return step.action == Step::Action::trim; });
  };
  EXPECT_EQ(to_string(shrink(parse_sequence("t,i8,w800,s,l,o3,t,s,w5,p"), has_trim_after_long_write, 100)),
            "w100,t");
}

TEST(Sequence, ShrinkingStopsAfterItsTries) {
  int tries = 0;
  const Sequence whole = random_sequence(Seed{1});
  EXPECT_EQ(shrink(
                whole, [&](const Sequence& /*candidate*/) { return ++tries < 0; }, 7),
            whole);
  EXPECT_EQ(tries, 7);
}

}  // namespace
}  // namespace mrc::tester
