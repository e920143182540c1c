// Runs cases on a testbed, and makes sure that a failure is the device's before it reports one.
//
// It prints nothing and writes no file. Read `Testbed` and `RunResult` first.
#pragma once

#include "harness/testbed/testbed.hpp"
#include "harness/tools/run/results.hpp"

namespace mrc::runner {

struct Progress {
  /// `index` counts from 0.
  std::function<void(const tester::Case&, std::size_t index, std::size_t total)> starting;
  std::function<void(const RunResult&, const CaseResult&)> finished;
  /// Each case runs so often, with seeds that count up from the run's.
  std::uint32_t repeats = 1;
  /// If it holds of a case, nothing more is run.
  std::function<bool(const RunResult&, const CaseResult&)> is_last = {};
  /// If not, a case without a finding gives up its trace and its journal when it has finished. The next one
  /// then works in memory that is still in the cache.
  bool keeps_all_frames = true;
};

/// What is otherwise left to the seed.
struct RandomOptions {
  /// The steps of the random cases.
  tester::Sequence sequence;
  /// Whether a failure on the seed's steps is cut down to a few.
  bool shrink = true;
  /// The first PSN of each QP whose case leaves that to chance.
  std::optional<Psn> first_psn;
  tester::Effort effort;
  /// The explorer's cases take the counters round, and then share this much of the wall's time.
  std::optional<Duration> deep;
};

enum class Subject : std::uint8_t { an_endpoint, a_switch };
inline Subject subject_of(const tester::Profile& profile) {
  return profile.as_switch ? Subject::a_switch : Subject::an_endpoint;
}

/// The cases whose ids match a shell pattern, or with none, all. A pattern that starts with "MRC-" or "UET-"
/// matches the requirements that they cover.
std::vector<const tester::Case*> select_cases(const std::optional<std::string>& pattern = std::nullopt,
                                              Subject subject = Subject::an_endpoint);

/// Likewise, of any case.
bool matches(const tester::Case& spec, const std::string& pattern);

/// Always returns a result. A broken rig or an interrupt ends the run, and the result says so. A
/// switch's testbed is closed whatever happens.
RunResult run_suite(Testbed& testbed, const tester::Profile& profile,
                    const std::vector<const tester::Case*>& cases, Seed seed, const Progress& progress = {},
                    const RandomOptions& random = {});

}  // namespace mrc::runner
