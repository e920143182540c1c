// The fate of each packet that a requestor has sent and the responder has not cumulatively acknowledged,
// with one timer for each (7.4.1).
#pragma once

#include <deque>
#include <queue>
#include <set>

#include "reference/endpoint/send_queue.hpp"
#include "reference/wire/feedback.hpp"

namespace mrc::endpoint {

class Scoreboard {
 public:
  enum class Fate : std::uint8_t { in_flight, lost, received };

  struct Entry {
    Fate fate = Fate::in_flight;
    bool nacked = false;  ///< The latest loss was reported by a NACK, not by the timer.
    std::uint32_t retries = 0;
    std::uint32_t size = 0;  ///< Nominal (8.3.1).
    wire::Entropy entropy;   ///< Of the latest transmission.
  };

  /// The first packet that is not known to have arrived, and the first that was never sent.
  Index first_hole() const { return base_; }
  Index next() const { return base_ + static_cast<Index>(entries_.size()); }
  std::uint64_t bytes_in_flight() const { return bytes_in_flight_; }
  /// Null outside [first_hole(), next()).
  const Entry* find(Index index) const;
  /// The oldest packet that waits to be sent again.
  std::optional<Index> oldest_lost() const;

  /// `index` is next() or a lost packet.
  void handle_sent(Index index, std::uint32_t size, wire::Entropy entropy, Instant deadline);
  /// Packets that were never sent are ignored.
  void handle_received(Index index);
  /// `end` is at most next().
  void handle_received_before(Index end);
  /// `index` is in flight.
  void handle_lost(Index index, bool nacked);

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
  std::uint64_t bytes_in_flight_ = 0;
};

}  // namespace mrc::endpoint
