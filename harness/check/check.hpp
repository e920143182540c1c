// Judges captures (docs/captures.md). Each report is a function from a `Result` to text.
//
// This folder prints nothing and writes no file, and the rules are in conformance/rules. Read `Pass` next,
// which joins `Frames` and rules::Watch.
#pragma once

#include "conformance/bench/profile.hpp"
#include "conformance/rules/statistics.hpp"
#include "conformance/rules/tally.hpp"
#include "harness/check/frames.hpp"
#include "harness/runner/results.hpp"

namespace mrc::check {

struct Request {
  std::optional<bench::Profile> profile;
  std::vector<std::uint16_t> ports;
  rules::Vantage vantage = rules::Vantage::path;
  std::optional<IpAddress> at;
  bool complete = false;
  std::optional<IpAddress> device;
};

struct RequirementResult {
  RequirementId requirement;
  Verdict verdict = Verdict::not_tested;
  /// Of its rules, those that are violated or undecided, the worst first.
  std::vector<rules::Conclusion> problems;
  bool has_rule = false;
  std::string note;
};

/// What all writes add up to, from the first MRC frame until `end` after it.
struct Sample {
  Duration end;
  rules::Counts counts;
};

struct Result {
  Request request;
  std::vector<std::string> files;
  std::vector<std::string> interfaces;
  Census census;
  std::vector<std::string> warnings;
  /// Why a file was not read to its end.
  std::vector<std::string> errors;
  bool interrupted = false;

  /// Every requirement of the catalogue, in its order.
  std::vector<RequirementResult> requirements;
  std::vector<rules::Statistics> connections;
  std::vector<Sample> timeline;

  std::size_t count(Verdict verdict) const;
  runner::ExitCode exit_code() const;
};

/// `progress` is called now and then with the number of frames so far, and stops the check by returning
/// false. Throws capture::Unreadable if an input is no capture.
Result check(const std::vector<capture::Input>& inputs, const Request& request,
             const std::function<bool(std::uint64_t)>& progress = {});

}  // namespace mrc::check
