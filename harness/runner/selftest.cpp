#include "harness/runner/selftest.hpp"

#include "harness/runner/runner.hpp"

namespace mrc::runner {
namespace {

/// `broken` are the requirements that the model really breaks, its own first.
Trial try_model(const std::string& model, const std::vector<RequirementId>& broken, Seed seed) {
  const bench::Profile profile = devices::default_profile(model);
  const RunResult run = run_suite(*make_virtual_stage(factory_for(profile)), profile, select_cases(), seed);
  if (run.interrupted) {
    throw bench::Interrupted();
  }

  Trial trial;
  for (const RequirementResult& result : by_requirement(run)) {
    const auto listed = std::find(broken.begin(), broken.end(), result.requirement);
    if (listed == broken.end() && result.verdict >= Verdict::warn) {
      trial.false_failures.push_back(result.requirement);
    }
    for (const CaseFinding& found : result.findings) {
      const std::string_view id = found.source->spec->id;
      if (!broken.empty() && listed == broken.begin() && is_violation(found.finding->verdict) &&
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
  return try_model(model_name(variant), {}, seed);
}

}  // namespace mrc::runner
