// Times the answers that frames are owed. silence_rules.cpp says which those are.
#pragma once

#include "conformance/monitor/history.hpp"
#include "conformance/monitor/rule_results.hpp"

namespace mrc::monitor {

/// Frames that wait for an answer. Each counts for its rule when that comes, or when it is overdue.
class Awaited {
 public:
  static constexpr Index any_key = std::numeric_limits<Index>::max();
  /// `key` is what an answer will name. Does nothing unless the rule applies.
  void add(RuleId rule, Index key, const ObservedPacket& seen, RuleResults& results);
  /// Answers every key from `first`, which is `last` or no_index, to `last`.
  void answer(Index first, Index last, Instant now, RuleResults& results);
  /// An answer to `named` is taken for one to all. That is hard to believe of those that have waited long.
  void doubt_late(Index named, Instant now, RuleResults& results) const;
  /// The other end has sent something, so its silence is not that of a closed QP. An overdue frame
  /// with a key beyond `accepted` can no longer be answered, and is blamed once its key is reached.
  void handle_life(Instant now, std::string_view answer, RuleResults& results, Index accepted = any_key) {
    if (!entries_.empty()) {
      last_life_ = now;
      blame_overdue(now, answer, results, accepted);
    }
  }
  /// Whether an answer may still come in time.
  bool is_waiting() const { return !entries_.empty() && !entries_.back().is_overdue; }
  bool empty() const { return entries_.empty(); }
  /// A packet has come again, and so its first copy may never have arrived.
  void forget_overdue() {
    std::erase_if(entries_, [](const Entry& entry) { return entry.is_overdue; });
  }
  void finish(RuleResults& results) const;

 private:
  struct Entry {
    RuleId rule;
    Index key;
    ObservedPacket seen;
    bool is_overdue = false;
  };
  struct Answer {
    Index key = no_index;
    Instant time;
  };

  void blame_overdue(Instant now, std::string_view answer, RuleResults& results, Index accepted);
  bool was_just_answered(Index key, Instant now) const;

  std::vector<Entry> entries_;
  /// Recent answers: the capture may have their cause, or a copy of it, next.
  Answer recent_through_;
  std::vector<Answer> recent_;
  Index highest_recent_ = no_index;
  Duration slowest_{};
  Instant last_life_;
};

}  // namespace mrc::monitor
