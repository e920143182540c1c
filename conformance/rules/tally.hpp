// Counts what each rule found, in bounded memory, and turns that into verdicts at the end.
#pragma once

#include "conformance/catalogue/ledger.hpp"
#include "conformance/rules/sighting.hpp"

namespace mrc::rules {

struct Incident {
  Origin origin;
  Claim claim;
  std::string summary;  ///< The frame in one line.
};

/// The times that one host broke one rule.
struct Offence {
  static constexpr std::size_t most_kept = 10;
  static constexpr std::size_t most_hosts = 32;

  /// Empty for all hosts beyond the first `most_hosts`. For a switch, it is the frame's destination.
  std::optional<IpAddress> host;
  std::uint64_t count = 0;
  std::vector<Incident> first;
};

struct Conclusion {
  const Rule* rule;
  /// NOT_TESTED if it met nothing, and also if it held but cannot pass.
  Verdict verdict = Verdict::not_tested;
  std::uint64_t held = 0;
  std::vector<Offence> offences;
  /// Of an INCONCLUSIVE: why and, if options would decide it, which.
  std::string reason;
  std::string options;
  /// It is INCONCLUSIVE for something that a judged host did, and not for how the frames were taken.
  bool is_doubt = false;
};

class Tally {
 public:
  /// `premises` outlive the tally.
  explicit Tally(const Premises& premises) : premises_(premises) {}

  const Premises& premises() const { return premises_; }

  /// Notes that the rule has met a frame of its kind. False if it is not to judge that frame.
  bool applies(RuleId rule, const Sighting& seen) {
    const Needs& needs = rule->needs;
    if (!(rule->blames == Rule::Blames::receiver ? seen.receiver_judged : seen.sender_judged) ||
        (needs.fair_peer && premises_.active) || (needs.complete && !covered_)) {
      return false;
    }
    const bool met = (!needs.profile || premises_.codepoints) && (!needs.complete || premises_.complete) &&
                     (needs.vantage == Vantage::path || needs.vantage == seen.vantage);
    counts_[rule.index()].unmet |= !met;
    return met;
  }

  /// `claim()` is called only for a violation. Returns false for one.
  bool expect(RuleId rule, const Sighting& seen, bool holds, auto claim) {
    if (!applies(rule, seen)) {
      return true;
    }
    if (holds) {
      hold(rule);
    } else if (Incident* incident = add_incident(rule, seen)) {
      incident->claim = claim();
    }
    return holds;
  }
  bool expect_equal(RuleId rule, const Sighting& seen, std::string_view what, auto expected, auto observed) {
    return expect(rule, seen, expected == observed, [&] {
      return Claim{std::string(what), std::to_string(raw(expected)), std::to_string(raw(observed))};
    });
  }
  /// For a frame to which the rule applies().
  void hold(RuleId rule) { ++counts_[rule.index()].held; }

  /// Keeps the rule from passing. `reason` is a literal.
  void doubt(RuleId rule, std::string_view reason) { counts_[rule.index()].doubt = reason; }
  /// The same, and the rule's violations do not count.
  void excuse(RuleId rule, std::string_view reason) { counts_[rule.index()].excuse = reason; }
  /// Like doubt(), for every rule that needs a complete capture.
  void doubt_complete(std::string_view reason) { doubt_complete_ = reason; }
  /// The capture is not complete, whatever was claimed. Only the first reason is kept. `seen` shows it.
  void note_gap(const std::string& reason, const Sighting* seen = nullptr);
  bool has_gap() const { return !gap_.empty(); }
  /// The one vantage that was claimed cannot be true of every connection.
  void note_mixed_vantage() { mixed_vantage_ = true; }
  /// While merged files do not all run, rules that need a complete capture rest.
  void set_covered(bool covered) { covered_ = covered; }
  bool covered() const { return covered_; }

  /// One for each rule.
  std::vector<Conclusion> conclude() const;

 private:
  struct Count {
    std::uint64_t held = 0;
    bool unmet = false;
    std::string_view doubt;
    std::string_view excuse;
    std::vector<Offence> offences;
  };

  /// Null if enough are kept.
  Incident* add_incident(RuleId rule, const Sighting& seen);
  Conclusion conclude(const Rule& rule, const Count& count) const;

  const Premises& premises_;
  std::array<Count, all_rules.size()> counts_;
  std::string gap_;
  bool gap_is_doubt_ = false;
  std::string_view doubt_complete_;
  bool mixed_vantage_ = false;
  bool covered_ = true;
};

/// For a case: the violations, a doubt, or a pass if that counts in a run.
void enter(const Conclusion& conclusion, Ledger& ledger);

}  // namespace mrc::rules
