// The fate of each packet that a requestor has sent and the responder has not cumulatively acknowledged,
// with one timer for each (7.4.1).
#pragma once

#include <deque>
#include <queue>
#include <set>

#include "reference/endpoint/ev_set.hpp"

namespace mrc::endpoint {

/// A packet's position in a QP's stream, from 0. Unlike a PSN it never wraps.
using Index = std::int64_t;

class Scoreboard {
 public:
  enum class Fate : std::uint8_t { in_flight, lost, received };
  enum class Cause : std::uint8_t { nack, timeout, inference };

  struct Entry {
    Fate fate = Fate::in_flight;
    Cause cause = Cause::nack;  ///< Of the latest loss.
    bool ever_inferred = false;
    EvId ev{};  ///< Of the latest transmission, like `sent`.
    std::uint32_t retries = 0;
    std::uint32_t size = 0;  ///< Nominal (8.3.1).
    Instant sent;
  };

  /// Nominal bytes, with each packet counted once.
  struct Totals {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t lost = 0;  ///< And not yet sent again.
  };

  /// The first packet that is not known to have arrived, and the first that was never sent.
  Index first_hole() const { return base_; }
  Index next() const { return base_ + static_cast<Index>(entries_.size()); }
  const Totals& totals() const { return totals_; }
  /// How many packets are known to have arrived.
  Index received_count() const { return received_count_; }
  /// Null outside [first_hole(), next()).
  const Entry* find(Index index) const;
  /// The entry, if the copy that had `retries` before it is still in flight.
  const Entry* find_in_flight(Index index, std::uint32_t retries) const;
  /// The oldest packet that waits to be sent again.
  std::optional<Index> oldest_lost() const;

  /// `index` is next() or a lost packet.
  const Entry& handle_sent(Instant now, Index index, std::uint32_t size, EvId ev, Duration timeout);
  /// Packets that were never sent are ignored.
  void handle_received(Index index);
  /// `end` is at most next().
  void handle_received_before(Index end);
  /// `index` is in flight.
  void handle_lost(Index index, Cause cause);

  struct Timer {
    Instant deadline;
    Index index;
    std::uint32_t retries;

    auto operator<=>(const Timer&) const = default;
  };
  /// The earliest timer of a packet in flight.
  std::optional<Timer> next_timer() const;

 private:
  Entry& at(Index index) { return entries_[static_cast<std::size_t>(index - base_)]; }
  void set_fate(Index index, Fate fate);

  Index base_ = 0;
  std::deque<Entry> entries_;  ///< The front is never `received`.
  std::set<Index> lost_;
  /// Timers are not cancelled but left to surface. The top one is always live.
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> timers_;
  Totals totals_;
  Index received_count_ = 0;
};

}  // namespace mrc::endpoint
