#include "harness/tools/run/selftest.hpp"

#include <future>

#include "conformance/devices/switch_models.hpp"
#include "harness/io/ports/host_cores.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::runner {
namespace {

/// `broken` are the requirements that the model really breaks, its own first, and `most` is their worst fair
/// verdict.
Trial try_model(const std::string& model, const std::vector<RequirementId>& broken, Verdict most, Seed seed,
                const tester::Effort& effort, std::optional<tester::TimeScale> scale) {
  tester::Profile profile = devices::default_profile(model);
  profile.least_scale = scale;
  const std::vector<const tester::Case*> cases = select_cases(std::nullopt, subject_of(profile));
  const RunResult run = run_suite(*make_virtual_testbed(profile), profile, cases, seed,
                                  {.keeps_all_frames = false}, {.shrink = false, .effort = effort});
  if (run.interrupted) {
    throw tester::Interrupted();
  }

  Trial trial;
  for (const Result result = to_result(run); const Requirement& requirement : catalogue) {
    const Result::Row& row = result.row(RequirementId(requirement));
    const auto listed = std::ranges::find(broken, RequirementId(requirement));
    bool is_false = false;
    for (const Finding& finding : row.findings) {
      const std::string& id = finding.source.case_id;
      // On the explorer's long walks one defect has consequences that break other requirements too.
      const bool is_consequence =
          most == Verdict::fail && is_violation(finding.verdict) && id.starts_with("explore.");
      is_false = is_false || (finding.verdict >= Verdict::warn && !is_consequence &&
                              (listed == broken.end() || finding.verdict > most));
      if (finding.verdict == Verdict::inconclusive) {
        trial.undecided.insert(id);
      }
      if (!broken.empty() && listed == broken.begin() && is_violation(finding.verdict) &&
          (trial.caught_by.empty() || trial.caught_by.back() != id)) {
        trial.caught_by.push_back(id);
      }
    }
    if (is_false) {
      trial.false_failures.emplace_back(requirement);
    }
  }
  return trial;
}

}  // namespace

Trial try_mutant(const devices::Mutant& mutant, Seed seed, std::optional<tester::TimeScale> scale) {
  std::vector<RequirementId> broken{mutant.requirement};
  broken.insert(broken.end(), mutant.also.begin(), mutant.also.end());
  const auto is_explorers = [&](const tester::Case* spec) {
    return std::ranges::count(spec->covers, mutant.requirement) != 0;
  };
  if (std::ranges::none_of(select_cases("explore.*"), is_explorers)) {
    Trial trial = try_model(model_name(mutant), broken, Verdict::fail, seed, tester::brief, scale);
    if (!trial.caught_by.empty()) {
      return trial;
    }
  }
  return try_model(model_name(mutant), broken, Verdict::fail, seed, {}, scale);
}

Trial try_variant(const devices::Variant& variant, Seed seed, const tester::Effort& effort,
                  std::optional<tester::TimeScale> scale) {
  return try_model(model_name(variant), variant.warns, Verdict::warn, seed, effort, scale);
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
  const std::size_t workers = ports::usable_cores();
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
