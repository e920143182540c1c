// Runs cases on a stage, and makes sure that a failure is the device's before it reports one.
//
// It prints nothing and writes no file. Read `Stage` and `RunResult` first.
#pragma once

#include "harness/runner/results.hpp"
#include "harness/runner/switch_stage.hpp"

namespace mrc::runner {

struct Progress {
  /// `index` counts from 0.
  std::function<void(const bench::Case&, std::size_t index, std::size_t total)> starting;
  std::function<void(const RunResult&, const CaseResult&)> finished;
};

/// What is otherwise left to the seed.
struct RandomOptions {
  /// The steps of the random cases.
  bench::Sequence sequence;
  /// Whether a failure on the seed's steps is cut down to a few.
  bool shrink = true;
  /// The first PSN of each QP whose case leaves that to chance.
  std::optional<Psn> first_psn;
};

enum class Subject : std::uint8_t { an_endpoint, a_switch };
inline Subject subject_of(const bench::Profile& profile) {
  return profile.as_switch ? Subject::a_switch : Subject::an_endpoint;
}

/// The cases whose ids match a shell pattern, or with none, all. A pattern that starts with "MRC-" or "UET-"
/// matches the requirements that they cover.
std::vector<const bench::Case*> select_cases(const std::optional<std::string>& pattern = std::nullopt,
                                             Subject subject = Subject::an_endpoint);

/// Always returns a result. A broken rig or an interrupt ends the run, and the result says so.
RunResult run_suite(Stage& stage, const bench::Profile& profile, const std::vector<const bench::Case*>& cases,
                    Seed seed, const Progress& progress = {}, const RandomOptions& random = {});
/// The same for a switch. Its stage is closed whatever happens.
RunResult run_suite(SwitchStage& stage, const bench::Profile& profile,
                    const std::vector<const bench::Case*>& cases, Seed seed, const Progress& progress = {});

}  // namespace mrc::runner
