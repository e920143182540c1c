// What happened in a case beside its frames: the agent's calls, and what the tester chose to do.
#pragma once

#include <deque>

#include "conformance/result/finding.hpp"
#include "conformance/tester/agent.hpp"

namespace mrc::tester {

struct Remark {
  std::string text;
  /// It is about a frame that the tester has lost on purpose, and so never sent.
  bool is_lost_frame = false;
};

/// Its bytes are cut to `Journal::most_bytes`.
struct AgentCall {
  Call call;
  /// The reply, or the words of a refusal.
  std::variant<Reply, std::string> outcome;
};

struct JournalEntry {
  Instant time;
  FrameNumber after;
  std::variant<Remark, AgentCall> what;
};

class Journal {
 public:
  static constexpr std::size_t most_entries = 20'000;
  static constexpr std::size_t most_bytes = 64;

  /// A poll that finds nothing is left out. Of looks at the same memory or QP in a row, the last is kept.
  void add(JournalEntry entry);
  /// `numbers` are as from put_in_order().
  void renumber(const std::vector<FrameNumber>& numbers);
  const std::deque<JournalEntry>& entries() const { return entries_; }

 private:
  std::deque<JournalEntry> entries_;
};

}  // namespace mrc::tester
