// A run as its readers see it. Each format is a function from a `Report` to text.
//
// This folder also has the parts that other commands' reports are made of. It judges nothing and prints
// nothing, and only files.hpp and output_file.hpp write files. Read `Report` first, then html_parts.hpp and
// json_parts.hpp.
#pragma once

#include "harness/runner/results.hpp"
#include "harness/runner/shard.hpp"

namespace mrc::report {

/// How the run was asked for.
struct Invocation {
  std::string version;
  /// The words that repeat the run, without --filter, --seed or --out.
  std::vector<std::string> command;
  std::optional<std::string> filter;
  std::string started;  ///< ISO 8601, in UTC.
  Duration wall{};
  bool is_replay = false;  ///< It has one case, which is not the suite's.
  std::optional<runner::Shard> shard;
  /// The names of the lab's hosts, which `mrc report --anonymise` replaces.
  std::vector<std::string> hosts;
};

/// What was tested and how, such that nobody can take software for hardware.
std::string describe_subject(const runner::RunResult& run);

struct Report {
  Report(const runner::RunResult& result, Invocation how);

  const runner::RunResult& run;
  Invocation invocation;
  std::vector<runner::RequirementResult> requirements;

  /// A shell command that runs just this case again, with the same seed.
  std::string rerun(const runner::CaseResult& result) const;
  /// The profile's reason, if the requirement is a known deviation.
  std::optional<std::string> known_deviation(RequirementId requirement) const;
  bool is_known_failure(RequirementId requirement, Verdict verdict) const {
    return is_violation(verdict) && known_deviation(requirement);
  }
  /// Why the requirement has its verdict when no finding says so, or that a known deviation is gone.
  std::string note_on(const runner::RequirementResult& result) const;
  /// Who sent the frame and, around a switch, at which port it was seen.
  std::string sender(const bench::Record& record) const;
  /// The readings that the device showed, by the number of their open point. Every point has an entry.
  std::map<int, std::vector<bench::HabitInfo>> readings() const;
  /// Those that the cases ran over.
  std::vector<std::string_view> encapsulations() const;

  /// What was wrong with the rig, though the run went on.
  std::vector<std::string> rig_warnings() const;
  /// Whether `verdict` is the ERROR of a broken rig, which `run.error` explains once for all.
  bool is_rig_error(Verdict verdict) const { return run.error && verdict == Verdict::error; }
  /// The requirements with findings that need attention, the worst first. A broken rig's ERRORs are left out.
  std::vector<const runner::RequirementResult*> problems() const;
  /// The outcome in one sentence.
  std::string headline() const;
  /// The verdict whose colour the headline has.
  Verdict outcome() const;
  std::string subject() const { return describe_subject(run); }
  std::string case_counts() const;
  std::string requirement_counts() const;
};

/// A requirement's findings, cut down for a reader: one of each kind, and a few at most.
struct Digest {
  std::vector<runner::CaseFinding> shown;
  std::string rest;  ///< A sentence on how many were left out, if any.
};
Digest digest_of(const runner::RequirementResult& result);

/// For example "54 PASS, 2 FAIL".
std::string describe_counts(const std::function<std::size_t(Verdict)>& count);
Verdict outcome_of(runner::ExitCode code);

/// Where a case's frames are, within the output folder.
std::string capture_path(std::string_view case_id);
inline constexpr std::string_view preflight_id = "preflight";

/// For example "MUST, section 6.4".
std::string citation(RequirementId requirement);
/// Why a deviation from a FORMAT row fails.
inline constexpr std::string_view format_policy =
    "FORMAT rows are fixed by a field, error or timer table, or needed to interoperate. The specification "
    "gives "
    "them no key word; failing a device on them is this suite's policy.";

/// What `mrc doctor --json` prints.
std::string checkup_as_json(const runner::RunResult& run);

std::string to_json(const Report& report);
std::string to_junit(const Report& report);
std::string to_html(const Report& report);

}  // namespace mrc::report
