#include "conformance/tester/journal.hpp"

namespace mrc::tester {
namespace {

void cut_short(Buffer& bytes) {
  bytes =
      Buffer(bytes.begin(), bytes.begin() + std::min<std::ptrdiff_t>(std::ssize(bytes), Journal::most_bytes));
}

/// What a call looks at, if it does no more.
std::optional<std::uint64_t> object_of_look(const JournalEntry& entry) {
  const auto* made = std::get_if<AgentCall>(&entry.what);
  if (made != nullptr && std::holds_alternative<ReadMemory>(made->call)) {
    return std::get<ReadMemory>(made->call).extent.address;
  }
  if (made != nullptr && std::holds_alternative<QueryQp>(made->call)) {
    return raw(std::get<QueryQp>(made->call).qpn);
  }
  return std::nullopt;
}

}  // namespace

void Journal::add(JournalEntry entry) {
  if (auto* made = std::get_if<AgentCall>(&entry.what)) {
    auto* reply = std::get_if<Reply>(&made->outcome);
    if (auto* polled = std::get_if<Polled>(reply)) {
      if (polled->completions.empty()) {
        return;
      }
      polled->snapshot.reset();
    } else if (auto* read = std::get_if<Data>(reply)) {
      cut_short(read->data);
    } else if (auto* write = std::get_if<WriteMemory>(&made->call)) {
      cut_short(write->data);
    }
  }
  if (!entries_.empty() && object_of_look(entry) &&
      object_of_look(entry) == object_of_look(entries_.back())) {
    entries_.pop_back();
  } else if (entries_.size() == most_entries) {
    entries_.pop_front();
  }
  entries_.push_back(std::move(entry));
}

void Journal::renumber(const std::vector<FrameNumber>& numbers) {
  for (JournalEntry& entry : entries_) {
    entry.after = raw(entry.after) - 1 < numbers.size() ? numbers[raw(entry.after) - 1] : entry.after;
  }
}

}  // namespace mrc::tester
