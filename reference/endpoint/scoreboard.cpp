#include "reference/endpoint/scoreboard.hpp"

namespace mrc::endpoint {

const Scoreboard::Entry* Scoreboard::find(Index index) const {
  return index >= base_ && index < next() ? &entries_[static_cast<std::size_t>(index - base_)] : nullptr;
}

const Scoreboard::Entry* Scoreboard::find_in_flight(Index index, std::uint32_t retries) const {
  const Entry* entry = find(index);
  return entry != nullptr && entry->fate == Fate::in_flight && entry->retries == retries ? entry : nullptr;
}

std::optional<Index> Scoreboard::oldest_lost() const {
  return lost_.empty() ? std::nullopt : std::optional(*lost_.begin());
}

std::optional<Scoreboard::Timer> Scoreboard::next_timer() const {
  return timers_.empty() ? std::nullopt : std::optional(timers_.top());
}

const Scoreboard::Entry& Scoreboard::handle_sent(Instant now, Index index, std::uint32_t size, EvId ev,
                                                 Duration timeout) {
  if (index == next()) {
    entries_.push_back({.size = size});
    totals_.sent += size;
  } else {
    ++at(index).retries;
    set_fate(index, Fate::in_flight);
  }
  Entry& entry = at(index);
  entry.ev = ev;
  entry.sent = now;
  timers_.push({now + timeout, index, entry.retries});
  return entry;
}

void Scoreboard::handle_received(Index index) {
  if (const Entry* entry = find(index); entry != nullptr && entry->fate != Fate::received) {
    set_fate(index, Fate::received);
  }
}

void Scoreboard::handle_received_before(Index end) {
  while (base_ < end) {
    set_fate(base_, Fate::received);
  }
}

void Scoreboard::handle_lost(Index index, Cause cause) {
  Entry& entry = at(index);
  entry.cause = cause;
  entry.ever_inferred = entry.ever_inferred || cause == Cause::inference;
  set_fate(index, Fate::lost);
}

/// The packet is not `received`.
void Scoreboard::set_fate(Index index, Fate fate) {
  Entry& entry = at(index);
  if (entry.fate == Fate::lost) {
    lost_.erase(index);
    totals_.lost -= entry.size;
  }
  entry.fate = fate;
  if (fate == Fate::lost) {
    lost_.insert(index);
    totals_.lost += entry.size;
  } else if (fate == Fate::received) {
    totals_.received += entry.size;
    ++received_count_;
  }

  for (; !entries_.empty() && entries_.front().fate == Fate::received; ++base_) {
    entries_.pop_front();
  }
  while (!timers_.empty() && find_in_flight(timers_.top().index, timers_.top().retries) == nullptr) {
    timers_.pop();
  }
}

}  // namespace mrc::endpoint
