#include "reference/endpoint/scoreboard.hpp"

namespace mrc::endpoint {

const Scoreboard::Entry* Scoreboard::find(Index index) const {
  return index >= base_ && index < next() ? &entries_[static_cast<std::size_t>(index - base_)] : nullptr;
}

std::optional<Index> Scoreboard::oldest_lost() const {
  return lost_.empty() ? std::nullopt : std::optional(*lost_.begin());
}

std::optional<Scoreboard::Timer> Scoreboard::next_timer() const {
  return timers_.empty() ? std::nullopt : std::optional(timers_.top());
}

void Scoreboard::handle_sent(Index index, std::uint32_t size, wire::Entropy entropy, Instant deadline) {
  if (index == next()) {
    entries_.emplace_back();
  } else {
    lost_.erase(index);
    ++at(index).retries;
  }
  Entry& entry = at(index);
  entry.fate = Fate::in_flight;
  entry.size = size;
  entry.entropy = entropy;
  bytes_in_flight_ += size;
  timers_.push({deadline, index, entry.retries});
}

void Scoreboard::handle_received(Index index) {
  if (find(index) != nullptr) {
    set_fate(index, Fate::received);
  }
}

void Scoreboard::handle_received_before(Index end) {
  while (base_ < end) {
    set_fate(base_, Fate::received);
  }
}

void Scoreboard::handle_lost(Index index, bool nacked) {
  at(index).nacked = nacked;
  set_fate(index, Fate::lost);
}

void Scoreboard::set_fate(Index index, Fate fate) {
  Entry& entry = at(index);
  if (entry.fate == Fate::in_flight) {
    bytes_in_flight_ -= entry.size;
  } else if (entry.fate == Fate::lost) {
    lost_.erase(index);
  }
  entry.fate = fate;
  if (fate == Fate::lost) {
    lost_.insert(index);
  }

  for (; !entries_.empty() && entries_.front().fate == Fate::received; ++base_) {
    entries_.pop_front();
  }
  for (; !timers_.empty(); timers_.pop()) {
    const Entry* timed = find(timers_.top().index);
    if (timed != nullptr && timed->fate == Fate::in_flight && timed->retries == timers_.top().retries) {
      break;
    }
  }
}

}  // namespace mrc::endpoint
