// What was found out about a rig before any case ran. `mrc doctor` prints it, and every live report has it.
#pragma once

#include <algorithm>
#include <functional>

#include "conformance/tester/agent.hpp"

namespace mrc::testbed {

/// A warning may cost verdicts, but lets the run go on. An error ends it.
enum class Health : std::uint8_t { ok, warning, error };
constexpr auto names_of(Health /*tag*/) {
  return std::to_array<std::string_view>({"ok", "warning", "error"});
}

struct RigCheck {
  /// Public, as case ids are (docs/doctor.md).
  std::string_view check;
  /// The port that it is about, if one.
  std::string subject;
  Health health = Health::ok;
  std::string message;
  /// A command, or for a problem that none mends, one that shows more.
  std::string mend;

  /// Of a warning: a run on this rig will leave verdicts undecided, unless it is the device that is at fault.
  bool costs_verdicts = false;

  /// The message and the mend.
  std::string sentence() const { return mend.empty() ? message : message + "; try: " + mend; }
};

/// A broken rig, with the command that mends it.
class Fault : public tester::RigError {
 public:
  Fault(const std::string& problem, const std::string& command)
      : RigError(RigCheck{.message = problem, .mend = command}.sentence()), message(problem), mend(command) {}
  std::string message;
  std::string mend;
};

class RigChecks {
 public:
  const std::vector<RigCheck>& all() const { return all_; }
  void add(RigCheck check) { all_.push_back(std::move(check)); }

  /// Adds what `body` returns as ok, unless that is empty. If it throws RigError, adds the error and throws
  /// it on.
  void examine(std::string_view check, const std::string& subject, const std::function<std::string()>& body);
  bool costs_verdicts() const { return std::ranges::any_of(all_, &RigCheck::costs_verdicts); }
  /// Throws the first error as a Fault, if there is one.
  void insist() const;

 private:
  std::vector<RigCheck> all_;
};

}  // namespace mrc::testbed
