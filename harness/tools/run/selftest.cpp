#include "harness/tools/run/selftest.hpp"

#include <future>
#include <thread>

#include "conformance/devices/switch_models.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::runner {
namespace {

/// `broken` are the requirements that the model really breaks, its own first.
Trial try_model(const std::string& model, const std::vector<RequirementId>& broken, Seed seed) {
  const tester::Profile profile = devices::default_profile(model);
  const std::vector<const tester::Case*> cases = select_cases(std::nullopt, subject_of(profile));
  const RunResult run =
      run_suite(*make_virtual_testbed(profile), profile, cases, seed, {}, {.shrink = false});
  if (run.interrupted) {
    throw tester::Interrupted();
  }

  Trial trial;
  for (const Result result = to_result(run); const Requirement& requirement : catalogue) {
    const Result::Row& row = result.row(RequirementId(requirement));
    const auto listed = std::ranges::find(broken, RequirementId(requirement));
    if (listed == broken.end() && row.verdict >= Verdict::warn) {
      trial.false_failures.emplace_back(requirement);
    }
    for (const Finding& finding : row.findings) {
      const std::string& id = finding.source.case_id;
      if (finding.verdict == Verdict::inconclusive) {
        trial.undecided.insert(id);
      }
      if (!broken.empty() && listed == broken.begin() && is_violation(finding.verdict) &&
          (trial.caught_by.empty() || trial.caught_by.back() != id)) {
        trial.caught_by.push_back(id);
      }
    }
  }
  return trial;
}

}  // namespace

Trial try_mutant(const devices::Mutant& mutant, Seed seed) {
  std::vector<RequirementId> broken{mutant.requirement};
  broken.insert(broken.end(), mutant.also.begin(), mutant.also.end());
  return try_model(model_name(mutant), broken, seed);
}

Trial try_variant(const devices::Variant& variant, Seed seed) {
  Trial trial = try_model(model_name(variant), variant.warns, seed);
  trial.caught_by.clear();
  return trial;
}

std::vector<devices::Variant> variants_for(Seed seed) {
  std::vector<devices::Variant> variants = devices::listed_variants();
  std::uint64_t number = raw(seed) * devices::listed_mixtures;
  for (auto mixed = variants.rbegin(); mixed != variants.rbegin() + devices::listed_mixtures; ++mixed) {
    *mixed = devices::mixture(number--);
  }
  return variants;
}

void try_all(std::size_t count, const std::function<Trial(std::size_t)>& trial,
             const std::function<void(std::size_t, const Trial&)>& done) {
  const std::size_t workers = std::max(std::thread::hardware_concurrency(), 1U);
  std::deque<std::future<Trial>> running;
  for (std::size_t next = 0; next < count; ++next) {
    // One more than there are cores, so that a slow trial at the front leaves none idle.
    while (running.size() <= workers && next + running.size() < count) {
      running.push_back(std::async(std::launch::async, trial, next + running.size()));
    }
    done(next, running.front().get());
    running.pop_front();
  }
}

}  // namespace mrc::runner
