#include "harness/tools/run/selftest.hpp"

#include <gtest/gtest.h>

#include <fmt/format.h>
#include "conformance/cases/cases.hpp"
#include "conformance/monitor/rules.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::runner {
namespace {

std::string ids(const std::vector<RequirementId>& requirements) {
  std::string text;
  for (const RequirementId requirement : requirements) {
    text.append(requirement->id).append(" ");
  }
  return text;
}

TEST(SelftestSweep, EveryMutantIsCaughtAloneAndEveryCheckThatCanPassCanFail) {
  std::set<std::pair<std::string, RequirementId>> proven;
  std::set<RequirementId> caught;
  const std::vector<devices::Mutant>& mutants = devices::listed_mutants();
  try_all(
      mutants.size(), [&](std::size_t i) { return try_mutant(mutants[i], Seed{1}); },
      [&](std::size_t i, const Trial& trial) {
        const devices::Mutant& mutant = mutants[i];
        EXPECT_FALSE(trial.caught_by.empty()) << mutant.name << " escaped";
        EXPECT_EQ(ids(trial.false_failures), "") << "failed falsely on " << mutant.name;
        for (const std::string& id : trial.caught_by) {
          proven.emplace(id, mutant.requirement);
          caught.insert(mutant.requirement);
        }
      });
  for (const tester::Case& spec : cases::all_cases()) {
    EXPECT_FALSE(spec.covers.empty()) << spec.id;
    for (const RequirementId requirement : spec.covers) {
      EXPECT_TRUE(proven.contains({std::string(spec.id), requirement}))
          << "no mutant fails " << requirement->id << " in " << spec.id;
    }
  }
  // harness/tools/check proves the other rules, on captures.
  for (const monitor::Rule& rule : monitor::all_rules) {
    EXPECT_TRUE(rule.passes != monitor::Rule::Passes::always || caught.contains(rule.requirement))
        << "no mutant for the rule on " << rule.requirement->id;
  }
}

/// The cases that a variant leaves undecided. A mixture may leave those of its parts, and a few more.
std::set<std::string> pinned_undecided(const std::string& variant) {
  // A timestamp wraps after 8.4 ms, and NSCC is told that the round trip is 1 ms.
  const std::set<std::string> by_timestamp{"responder.adjusted-timestamp", "responder.service-time",
                                           "responder.timestamp-echo", "responder.trim-nack"};
  std::set<std::string> by_delay{"requestor.service-time", "requestor.window-holds",
                                 "responder.endpoint-service-time"};
  by_delay.insert(by_timestamp.begin(), by_timestamp.end());
  const std::map<std::string, std::set<std::string>> pinned{
      {"slow-data-path", by_timestamp},
      {"slow-replies", by_delay},
      // The threshold and the bitmap's anchor are the vendor's choice.
      {"sack-only-on-demand", {"responder.sack-threshold"}},
      {"short-of-buffers", {"responder.sack-threshold"}},
      {"bitmap-after-cack", {"responder.bitmap-rotation"}}};
  return pinned.contains(variant) ? pinned.at(variant) : std::set<std::string>();
}

using VariantSweep = ::testing::TestWithParam<std::uint64_t>;
INSTANTIATE_TEST_SUITE_P(Seeds, VariantSweep, ::testing::Values(1, 2, 3));

TEST_P(VariantSweep, NoVariantFailsAndEachLeavesOnlyItsPinnedCasesUndecided) {
  const std::size_t cases = select_cases().size();
  const Seed seed{GetParam()};
  for (const devices::Variant& variant : variants_for(seed)) {
    SCOPED_TRACE(fmt::format("{}, seed {}", variant.name, raw(seed)));
    const Trial trial =
        try_variant(variant, seed, raw(seed) == 1 ? tester::Effort{.share = 0.25} : tester::brief);
    EXPECT_EQ(ids(trial.false_failures), "");
    if (variant.name.starts_with("mixture-")) {
      EXPECT_LE(trial.undecided.size(), cases / 20) << ::testing::PrintToString(trial.undecided);
    } else {
      EXPECT_EQ(trial.undecided, pinned_undecided(variant.name));
    }
  }
}

TEST(Selftest, ItNoticesAMutantThatIsBlamedForMoreThanItAdmits) {
  devices::Mutant mutant = devices::all_mutants().front();
  const RequirementId broken = std::exchange(mutant.requirement, RequirementId("MRC-7.5-1"));
  const Trial trial = try_mutant(mutant, Seed{1});
  EXPECT_TRUE(trial.caught_by.empty());
  EXPECT_EQ(trial.false_failures, std::vector{broken});
}

TEST(SelftestSweep, AWrongRtxIsNotTakenForAWrongEntropyWhereAFlowLabelIsZero) {
  const auto mutant = std::ranges::find(devices::all_mutants(), "sack-rtx-clear", &devices::Mutant::name);
  ASSERT_NE(mutant, devices::all_mutants().end());
  for (const Seed seed : {Seed{2}, Seed{3}}) {
    const Trial trial = try_mutant(*mutant, seed);
    EXPECT_FALSE(trial.caught_by.empty());
    EXPECT_EQ(ids(trial.false_failures), "");
  }
}

TEST(Selftest, EachSeedHasItsOwnMixturesAndAnyCanBeRunByName) {
  const devices::Variant mixed = variants_for(Seed{7}).back();
  EXPECT_EQ(mixed.name, "mixture-56");
  EXPECT_NE(mixed.summary, devices::all_variants().back().summary);
  EXPECT_TRUE(devices::is_model("variant:mixture-56"));
  for (const char* other :
       {"variant:mixture-", "variant:mixture-056", "variant:mixture-5x", "mixture-5", ""}) {
    EXPECT_FALSE(devices::is_model(other)) << other;
  }
}

TEST(Selftest, AVariantGetsTheWarningThatItAdmitsAndNoFailure) {
  for (const devices::Variant& variant : devices::listed_variants()) {
    if (!variant.warns.empty() && !variant.name.starts_with("mixture-")) {
      const Trial trial = try_variant(variant, Seed{4}, tester::brief);
      EXPECT_FALSE(trial.caught_by.empty()) << variant.name;
      EXPECT_EQ(ids(trial.false_failures), "") << variant.name;
    }
  }
}

TEST(Selftest, NamesAreUnique) {
  const std::vector<std::string> models = devices::all_models();
  std::set<std::string_view> names(models.begin(), models.end());
  for (const tester::Case& spec : cases::all_cases()) {
    names.insert(spec.id);
  }
  EXPECT_EQ(names.size(), models.size() + cases::all_cases().size());
}

}  // namespace
}  // namespace mrc::runner
