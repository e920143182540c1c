// Where a case states its checks, and where they are weighed against the quality of the evidence.
#pragma once

#include <functional>
#include <map>

#include "conformance/result/ledger.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::tester {

/// Ends a case early. The requirements that it had yet to pass get `verdict`. `see` is as in a `Finding`.
class Stop : public std::runtime_error {
 public:
  Stop(Verdict outcome, const std::string& reason, std::string_view other_case = {})
      : std::runtime_error(reason), verdict(outcome), see(other_case) {}

  /// The device did not do something that the case needs and does not judge. A later try that passes does not
  /// make up for it.
  static Stop silence(const std::string& reason, std::string_view other_case = {}) {
    Stop stop(Verdict::inconclusive, reason, other_case);
    stop.is_silence = true;
    return stop;
  }

  Verdict verdict;
  std::string_view see;
  bool is_silence = false;
};

class Judge {
 public:
  /// `accepted` are the readings that the profile lets pass.
  explicit Judge(Readings accepted) : pinned_(accepted), accepted_(accepted) {}

  /// Returns `holds`. Any requirement can be failed, but only one that the case covers can be passed.
  bool check(RequirementId requirement, bool holds, Claim claim);
  /// Like check(), but a failure also ends the case.
  void require(RequirementId requirement, bool holds, Claim claim);
  [[noreturn]] void fail(RequirementId requirement, Claim claim);

  /// For integers, enums and sequence numbers. By default they are fields of a frame that arrived whole.
  bool check_equal(RequirementId requirement, std::string what, auto expected, auto observed,
                   FrameNumber frame, Evidence evidence = Evidence::conclusive) {
    return check(
        requirement, expected == observed,
        {std::move(what), std::to_string(+raw(expected)), std::to_string(+raw(observed)), frame, evidence});
  }

  /// Holds if `fits` is true of a reading that the profile, and the case so far, allow. The others are
  /// then ruled out, because a device cannot change its mind.
  bool check_reading(RequirementId requirement, OpenPoint point, const std::function<bool(Reading)>& fits,
                     Claim claim);
  /// The first reading of `point` that would still pass, for use in a claim's `expected`.
  Reading expected_reading(OpenPoint point) const { return accepted_[point]; }
  /// Notes a reading for the report, and judges nothing.
  void observe(Reading reading) { observed_.insert(reading); }

  /// This requirement cannot pass, and the case goes on.
  void undecided(RequirementId requirement, std::string reason, std::string_view see = {});
  /// This requirement does not apply to the device or its agent, and the case goes on.
  void inapplicable(RequirementId requirement, std::string reason);
  /// A WARN, whatever the requirement's level: it holds only by the suite's tolerance.
  void warn(RequirementId requirement, Claim claim);

  /// Something may explain a failure that is not the device's fault. Those on evidence no stronger than
  /// `strongest` become INCONCLUSIVE.
  void doubt_failures(std::string reason, Evidence strongest = Evidence::circumstantial);
  /// Frames are missing or repeated. Passes become INCONCLUSIVE, and so do circumstantial failures.
  void doubt_everything(std::string reason);
  bool has_doubt() const { return !doubts_.empty(); }

  /// Added to what later violations say was observed.
  void set_circumstance(std::string circumstance) { circumstance_ = std::move(circumstance); }
  /// Put before what they say was checked: a script's line.
  void set_place(std::string place) { place_ = std::move(place); }

  /// A measurement for the report, whatever the verdict.
  void note(std::string sentence) { notes_.push_back(std::move(sentence)); }
  const std::vector<std::string>& notes() const { return notes_; }

  /// The result of a case that covers `covered`, and ran to its end or to `stop`.
  Ledger conclude(std::span<const RequirementId> covered, const std::optional<Stop>& stop) const;
  const std::set<Reading>& observed() const { return observed_; }

 protected:
  /// Withdraws a violation that is in doubt.
  void weigh(Finding& finding) const;

 private:
  void add_violation(RequirementId requirement, Claim claim);

  std::string circumstance_;
  std::string place_;
  Readings pinned_;
  Readings accepted_;
  Ledger ledger_;
  std::set<Reading> observed_;
  /// The first reason for each strength of evidence.
  std::map<Evidence, std::string> doubts_;
  std::optional<std::string> doubt_of_passes_;
  std::vector<std::string> notes_;
};

}  // namespace mrc::tester
