// What a run found, by case and by requirement. Every report is a view of a `RunResult`.
#pragma once

#include "conformance/bench/case.hpp"
#include "harness/runner/exit_code.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {

struct CaseResult {
  const bench::Case* spec = nullptr;
  /// The case's own checks, and the passive rules over its traffic.
  Ledger checks;
  Ledger rules;
  bench::Trace trace;
  std::set<Reading> readings;
  /// The steps of a random case, if they are not the whole of what its seed gives.
  bench::Sequence sequence;
  Duration elapsed{};  ///< On the run's clock.
                       /// It ended on a silence of the device's that nothing measured explains.
  bool met_silence = false;
  /// What it measured and, for a switch, what the hook `counters` printed after it.
  std::vector<std::string> notes;
  std::string counters;

  /// NOT_TESTED if it never ran. A passive rule can fail a case, but cannot pass one.
  Verdict verdict() const;
  /// Violations first.
  std::vector<const Finding*> findings() const;
  /// In no order, for those who weigh them.
  std::vector<Finding*> open_findings();
  /// Sorts the trace by time, and corrects the frame numbers in findings and notes.
  void put_in_order();
};

struct RunResult {
  Environment environment = Environment::virtual_time;
  Seed seed{};
  bench::Knowledge knowledge;
  Checkup checkup;
  bench::Trace preflight;
  /// Of a switch: what the ports of the traces are, such as "input 1".
  std::vector<std::string> ports;
  /// One for each case that was selected.
  std::deque<CaseResult> cases;
  /// Why the run stopped early, if the rig broke.
  std::optional<std::string> error;
  bool interrupted = false;

  bool complete() const { return !error && !interrupted; }
};

struct CaseFinding {
  const CaseResult* source;
  const Finding* finding;

  /// The frame that the finding names, or null.
  const bench::Record* record() const;
};

struct RequirementResult {
  RequirementId requirement;
  Verdict verdict = Verdict::not_tested;
  /// The same, but that cases which did not run are not counted against a PASS. Shards are merged by this.
  Verdict partial_verdict = Verdict::not_tested;
  /// The worst first, and among those the ones from cases made for this requirement.
  std::vector<CaseFinding> findings;
  /// The cases of the whole suite that cover it, run or not.
  std::vector<const bench::Case*> cases;
  /// Why it has this verdict, when no finding says so.
  std::string note;
};

/// What a PASS says: that all of a requirement's cases passed or, as in `mrc check`, that it held in this
/// traffic.
enum class Scope : std::uint8_t { suite, traffic };

/// Every requirement of the catalogue, in its order.
std::vector<RequirementResult> by_requirement(const RunResult& run, Scope scope = Scope::suite);

/// The MUST and FORMAT rows that were tried and could not be decided.
std::set<RequirementId> undecided_rows(const RunResult& run);

ExitCode exit_code(const RunResult& run);

}  // namespace mrc::runner
