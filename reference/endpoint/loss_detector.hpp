// SACK-based loss detection (7.4.5). Spraying reorders packets, so a gap in PSNs proves nothing. As in RACK
// (RFC 8985), a packet is lost when one that left long after it has arrived.
#pragma once

#include "reference/endpoint/scoreboard.hpp"

namespace mrc::endpoint {

class LossDetector {
 public:
  void handle_sent(Index index, const Scoreboard::Entry& entry) {
    // Only once for each packet. After that the timer has to find its loss.
    if (!entry.ever_inferred) {
      sent_.push_back({index, entry.retries});
    }
  }

  struct Evidence {
    Instant sent;        ///< When the packet that triggered a SACK left.
    Index arrivals = 0;  ///< How many packets that SACK counts: those to cack_psn, and ooo_count.
    Duration patience{};
  };

  /// The next packet that the evidence shows to be lost. It is not named again.
  std::optional<Index> poll_lost(const Scoreboard& board, const Evidence& evidence) {
    for (; !sent_.empty(); sent_.pop_front()) {
      const auto [index, retries] = sent_.front();
      if (const Scoreboard::Entry* entry = board.find_in_flight(index, retries)) {
        // Some packets have arrived that no bitmap has named yet, and this could be one.
        const bool in_doubt = evidence.arrivals > board.received_count() && index != board.first_hole();
        if (evidence.sent - entry->sent < evidence.patience * (in_doubt ? 2 : 1)) {
          return std::nullopt;
        }
        sent_.pop_front();
        return index;
      }
    }
    return std::nullopt;
  }

  /// Keeps the queue short when no evidence comes.
  void forget_settled(const Scoreboard& board) {
    while (!sent_.empty() && board.find_in_flight(sent_.front().index, sent_.front().retries) == nullptr) {
      sent_.pop_front();
    }
  }

 private:
  struct Copy {
    Index index;
    std::uint32_t retries;
  };

  std::deque<Copy> sent_;  ///< In the order in which they left.
};

}  // namespace mrc::endpoint
