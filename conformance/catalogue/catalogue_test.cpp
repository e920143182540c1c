#include <gtest/gtest.h>

#include "conformance/result/ledger.hpp"

namespace mrc {
namespace {

constexpr RequirementId must = "MRC-6.4-1";
constexpr RequirementId should = "MRC-7.5.2-2";

TEST(Catalogue, HoldsEachIdOnceWithAKnownRole) {
  const std::set<std::string_view> roles{"requestor", "responder", "endpoint", "switch"};
  std::set<std::string_view> ids;
  for (const Requirement& requirement : catalogue) {
    EXPECT_TRUE(ids.insert(requirement.id).second) << requirement.id;
    EXPECT_TRUE(roles.contains(requirement.role)) << requirement.id;
    EXPECT_TRUE(requirement.statement.ends_with('.')) << requirement.id;
    EXPECT_FALSE(requirement.id.starts_with("UET") && requirement.binds()) << "second-hand rows only warn";
  }
  EXPECT_EQ(ids.size(), 187U);
}

TEST(Catalogue, FindsARequirementAndItsSection) {
  EXPECT_EQ((*RequirementId::find("MRC-7.4.4-12"))->section(), "7.4.4");
  EXPECT_FALSE(RequirementId::find("MRC-7.4.4-13"));
}

TEST(Ledger, TheLevelDecidesBetweenFailAndWarn) {
  Ledger ledger;
  ledger.add_violation(should, {"a", "1", "2"});
  EXPECT_EQ(ledger.worst(), Verdict::warn);
  ledger.add_violation(must, {"b", "1", "2"});
  EXPECT_EQ(ledger.worst(), Verdict::fail);
  EXPECT_EQ(ledger.findings().back().message(), "b: expected 1, observed 2");
}

TEST(Ledger, APassNeverHidesAnythingElse) {
  Ledger ledger;
  EXPECT_EQ(ledger.verdict(must), Verdict::not_tested);
  ledger.add_pass(must);
  EXPECT_EQ(ledger.verdict(must), Verdict::pass);
  ledger.add_reason(must, Verdict::inconclusive, "unclear");
  ledger.add_pass(must);
  EXPECT_EQ(ledger.verdict(must), Verdict::inconclusive);
}

TEST(Ledger, CountsRepeatsAndKeepsTheFirstFrame) {
  Ledger ledger;
  ledger.add_violation(must, {"a", "1", "2", FrameNumber{3}});
  ledger.add_violation(must, {"a", "1", "5", FrameNumber{9}});
  ASSERT_EQ(ledger.findings().size(), 1U);
  EXPECT_EQ(ledger.findings()[0].repeats, 1U);
  EXPECT_EQ(ledger.findings()[0].claim.frame, FrameNumber{3});
}

TEST(Ledger, AWithdrawnViolationIsInconclusiveAndNotAPass) {
  Ledger ledger;
  ledger.add_pass(must);
  ledger.add_violation(must, {"a", "1", "2"});
  ledger.findings().front().withdraw("Frames were lost");
  EXPECT_EQ(ledger.verdict(must), Verdict::inconclusive);
}

}  // namespace
}  // namespace mrc
