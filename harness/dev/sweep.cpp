// Runs the suite on built-in devices over many seeds, and prints each wrong verdict: a variant that is
// blamed, or a mutant that is not. It takes too long for CI.
#include <fmt/format.h>
#include <fnmatch.h>

#include <boost/program_options.hpp>
#include <iostream>

#include "harness/tools/run/selftest.hpp"
#include "harness/tools/run/testing.hpp"
#include "reference/wire/text.hpp"

namespace mrc::runner::testing {
namespace {

struct Options {
  std::string models = "variant:*";
  std::string cases = "*";
  std::string paths;
  std::uint64_t first = 1;
  std::uint64_t last = 1;
  double share = tester::brief.share;
  std::uint32_t frames = 0;
};

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) == 0;
}

struct Job {
  std::string model;
  /// What it rightly warns of. Empty for a mutant.
  std::optional<std::vector<RequirementId>> warns;
  std::string path;
};

/// The paths go round, so that each device meets another with each seed.
std::vector<Job> jobs_for(const Options& options, Seed seed) {
  std::vector<Job> jobs;
  for (const devices::Variant& variant : variants_for(seed)) {
    jobs.push_back({model_name(variant), variant.warns});
  }
  for (const devices::Mutant& mutant : devices::listed_mutants()) {
    jobs.push_back({model_name(mutant)});
  }
  std::vector<std::string> paths;
  for (const auto& [name, impairment] : impairments()) {
    if (matches(options.paths, name)) {
      paths.push_back(name);
    }
  }
  if (paths.empty() && !options.paths.empty()) {
    throw std::invalid_argument("--paths matches no impairment of harness/tools/run/testing.hpp");
  }
  for (std::size_t i = 0; i < jobs.size() && !paths.empty(); ++i) {
    jobs[i].path = paths[(i + raw(seed)) % paths.size()];
  }
  std::erase_if(jobs, [&](const Job& job) {
    return !matches(options.models, job.model) ||
           (!paths.empty() && devices::default_profile(job.model).as_switch);
  });
  return jobs;
}

std::string frames_before(const Finding& finding, const tester::Trace& trace, std::uint32_t count) {
  std::string lines;
  const std::uint32_t last = raw(finding.claim.frame.value_or(FrameNumber{}));
  for (std::uint32_t index = last - std::min(last, count); index < last; ++index) {
    const tester::Record& record = trace.at(index);
    lines += fmt::format("\n  {} {} {} plane {}: {}", index + 1, record.time.time_since_epoch().count(),
                         record.direction == tester::Direction::to_device ? "->" : "<-", raw(record.plane),
                         record.parsed && *record.parsed ? summarise(**record.parsed) : "?");
  }
  return lines;
}

std::vector<std::string> wrong_verdicts(const Options& options, const Job& job, Seed seed) {
  Lab lab{.device = devices::default_profile(job.model),
          .wire = job.path.empty() ? Wire::perfect : Wire::unknown,
          .seed = seed,
          .effort = {.share = options.share}};
  if (!job.path.empty()) {
    lab.path.push_back(impairments().at(job.path));
  }
  const RunResult run = lab.device.as_switch ? run_suite(*make_virtual_testbed(lab.device), lab.device,
                                                         select_cases(options.cases, Subject::a_switch), seed)
                                             : lab.run(options.cases);
  std::vector<std::string> blamed;
  for (const CaseResult& result : run.cases) {
    for (const Finding* finding : result.findings()) {
      const bool is_admitted = job.warns && finding->verdict == Verdict::warn &&
                               std::ranges::count(*job.warns, finding->requirement) != 0;
      // A path that drops a whole class is rightly an ERROR.
      const bool is_broken = job.warns && finding->verdict == Verdict::error &&
                             (job.path.empty() || finding->message().starts_with("The tester broke"));
      if ((is_violation(finding->verdict) && !is_admitted) || is_broken) {
        blamed.push_back(fmt::format("{}, {}: {}{}", result.spec->id, finding->requirement->id,
                                     finding->message(),
                                     frames_before(*finding, result.trace, options.frames)));
      }
    }
  }
  if (job.warns) {
    return blamed;
  }
  return blamed.empty() ? std::vector<std::string>{"missed"} : std::vector<std::string>();
}

int sweep(const Options& options) {
  std::size_t runs = 0;
  std::size_t wrong = 0;
  for (std::uint64_t seed = options.first; seed <= options.last; ++seed) {
    const std::vector<Job> jobs = jobs_for(options, Seed{seed});
    std::vector<std::vector<std::string>> found(jobs.size());
    const auto trial = [&](std::size_t i) {
      found[i] = wrong_verdicts(options, jobs[i], Seed{seed});
      return Trial();
    };
    try_all(jobs.size(), trial, [&](std::size_t i, const Trial& /*unused*/) {
      ++runs;
      wrong += found[i].empty() ? 0U : 1U;
      for (const std::string& line : found[i]) {
        fmt::print("{}, seed {}{}: {}\n", jobs[i].model, seed,
                   jobs[i].path.empty() ? "" : ", " + jobs[i].path, line);
      }
    });
    std::cout << fmt::format("Through seed {}: {} of {} runs are wrong.\n", seed, wrong, runs) << std::flush;
  }
  return wrong == 0 && runs > 0 ? 0 : 1;
}

}  // namespace
}  // namespace mrc::runner::testing

int main(int argc, char** argv) try {
  namespace po = boost::program_options;
  mrc::runner::testing::Options options;
  po::options_description known("./dev sweep");
  const auto add = [&](const char* name, auto& value, const char* help) {
    known.add_options()(name, po::value(&value)->default_value(value), help);
  };
  add("models", options.models, "the devices, as a pattern");
  add("cases", options.cases, "the cases, as a pattern");
  add("paths", options.paths, "put each endpoint behind one of the impairments that match");
  add("first", options.first, "the first seed");
  add("last", options.last, "the last seed");
  add("share", options.share, "the explorer's steps, as a share of a default run's");
  add("frames", options.frames, "show so many frames up to each finding");
  po::variables_map given;
  try {
    po::store(po::parse_command_line(argc, argv, known), given);
    po::notify(given);
  } catch (const po::error& error) {
    std::cerr << error.what() << "\n" << known;
    return 2;
  }
  return mrc::runner::testing::sweep(options);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
