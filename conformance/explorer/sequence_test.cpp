#include "conformance/explorer/sequence.hpp"

#include <gmock/gmock.h>

namespace mrc::explorer {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Sequence, EveryRandomOneSurvivesItsTextForm) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const Sequence sequence = random_sequence(Seed{seed});
    EXPECT_EQ(parse_steps(to_text(sequence)), sequence);
  }
}

TEST(Sequence, EveryChoiceSurvivesItsTextForm) {
  for (std::size_t of = 0; of < dimensions.size(); ++of) {
    // A switch's packets are in no sequence.
    for (std::size_t value = 0; dimensions[of].actions != "g" && value < dimensions[of].size(); ++value) {
      const Sequence sequence{with({static_cast<Action>(dimensions[of].actions.front())}, {of, value})};
      EXPECT_EQ(parse_steps(to_text(sequence)), sequence) << dimensions[of].name;
    }
  }
}

TEST(Sequence, BadTextNamesTheStep) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "'' is no step"},
           {"w8,,s", "'' is no step"},
           {"w8,y", "'y' is no step"},
           {"w", "'w' is no step"},
           {"w8,s2", "'s2' is no step"},
           {"w4097", "up to 4096"},
           {"w-1", "'w-1' is no step"},
           {"s:", "s has no choice ''"},
           {"s:pmtu=256", "s has no choice 'pmtu'"},
           {"q:pmtu=300", "pmtu is one of: 256 512"},
           {std::string(most_steps, ','), "the limit is 20000"}}) {
    EXPECT_THAT([given = text] { parse_steps(given); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  }
}

TEST(Sequence, ShrinkingKeepsOnlyWhatTheFailureNeeds) {
  const auto has_short_trim_after_long_write = [](const Sequence& sequence) {
    const auto write = std::ranges::find_if(
        sequence, [](const Step& step) { return step.action == Action::write && step.amount >= 100; });
    return std::any_of(write, sequence.end(), [](const Step& step) { return has(step, "keep=headers"); });
  };
  EXPECT_EQ(to_text(shrink(parse_steps("t,i8,w800:region=odd,s,l,o3,t:ar=set:keep=headers,s,w5,p"),
                           has_short_trim_after_long_write, [] { return true; })),
            "w100,t:keep=headers");
}

TEST(Sequence, ShrinkingStopsWhenItIsToldTo) {
  int tries = 0;
  const Sequence whole = random_sequence(Seed{1});
  EXPECT_EQ(shrink(
                whole, [&](const Sequence& /*candidate*/) { return ++tries < 0; }, [&] { return tries < 7; }),
            whole);
  EXPECT_EQ(tries, 7);
}

}  // namespace
}  // namespace mrc::explorer
