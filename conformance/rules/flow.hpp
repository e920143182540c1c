// The two directions of a connection as the rules follow them, and the checks that use them.
//
// A capture may lack frames, hold them twice, or have them a little out of order. So a check compares frames
// whose relation does not depend on order, or else says what it needs (rules.hpp).
#pragma once

#include "conformance/rules/history.hpp"
#include "conformance/rules/statistics.hpp"
#include "conformance/rules/tally.hpp"

namespace mrc::rules {

/// Frames that wait for an answer. Each counts for its rule when that comes, or when it is overdue.
class Awaited {
 public:
  /// `key` is what an answer will name. Does nothing unless the rule applies.
  void add(RuleId rule, Index key, const Sighting& seen, Tally& tally);
  /// Answers every key from `first`, which is `last` or no_index, to `last`.
  void answer(Index first, Index last, Instant now, Tally& tally);
  /// An answer to `named` is taken for one to all. That is hard to believe of those that have waited long.
  void doubt_late(Index named, Instant now, Tally& tally) const;
  /// The other end has sent something, so its silence is not that of a closed QP.
  void handle_life(Instant now, std::string_view answer, Tally& tally) {
    if (!entries_.empty()) {
      last_life_ = now;
      blame_overdue(now, answer, tally);
    }
  }
  void finish(Tally& tally) const;

 private:
  struct Entry {
    RuleId rule;
    Index key;
    Sighting seen;
  };
  struct Answer {
    Index key = no_index;
    Instant time;
  };

  void blame_overdue(Instant now, std::string_view answer, Tally& tally);
  bool was_just_answered(Index key, Instant now) const;

  std::vector<Entry> entries_;
  /// Recent answers: the capture may have their cause, or a copy of it, next.
  Answer recent_through_;
  std::vector<Answer> recent_;
  Index highest_recent_ = no_index;
  Duration slowest_{};
  Instant last_life_;
};

/// Recent probes or endpoint requests, by their 16-bit ids.
class Identifiers {
 public:
  struct Entry {
    std::uint16_t id;
    std::uint32_t icrc;
    wire::EndpointOp op{};
    std::uint8_t open = 1;  ///< Different requests with this id, less the answers.
    bool shared = false;    ///< Two were open at once.
  };

  void add(const Entry& entry, Instant now);
  Entry* find(std::uint16_t id);
  /// Takes an answer that names no entry, and judges the one before it: that may have had its request just
  /// after it.
  void handle_stray(RuleId rule, const Sighting& seen, std::uint16_t id, Tally& tally);
  void finish(Tally& tally) const;

 private:
  struct Stray {
    RuleId rule;
    std::uint16_t id;
    Sighting seen;
  };

  std::vector<Entry> entries_;
  std::size_t added_ = 0;
  Instant since_;
  std::vector<Stray> stray_;  ///< One at most. An optional would make every flow larger.
};

/// Which of an open point's two readings still explain all that a connection did.
class Choices {
 public:
  explicit Choices(const Readings& allowed) : open_(allowed) {}

  bool has(Reading reading) const { return open_.has(reading); }
  /// False, with no change, if neither is left.
  bool narrow(Reading one, bool one_fits, Reading other, bool other_fits, Statistics& statistics) {
    if (one_fits != other_fits && has(one_fits ? one : other)) {
      open_.rule_out(one_fits ? other : one);
      statistics.readings.set(raw(one_fits ? one : other));
    }
    return (one_fits && has(one)) || (other_fits && has(other));
  }

 private:
  Readings open_;
};

/// One life of a requestor's QP. It starts afresh when the QP is connected again.
struct Progress {
  Index highest = no_index;
  Index acknowledged = no_index;  ///< The highest cack_psn seen.
  /// Every copy of a later PSN passes the capture while it runs. It is known from the first SACK that names
  /// all that has arrived.
  std::optional<Index> frontier;
  Instant last_write;
  Index before_pause = no_index;  ///< The highest PSN before the latest pause.

  std::uint32_t pmtu = 0;
  std::optional<std::pair<Index, std::uint16_t>> last_first;  ///< With its MSN.
  std::optional<std::pair<Index, Request>> last_immediate;

  /// For the responder's state: how many PSNs past the frontier have arrived, and how far cack_psn is
  /// verified.
  std::int64_t arrivals = 0;
  Index verified = no_index;
  std::uint32_t verified_bytes = 0;
  bool sizes_known = true;
  /// The responder's byte count less ours lies in this range, but for what it may count besides.
  struct Bytes {
    Index received;
    std::uint32_t low;
    std::uint32_t high;
  };
  std::optional<Bytes> bytes;
  std::uint64_t duplicate_bytes = 0;
  std::uint64_t probe_bytes = 0;

  /// For the requestor's window and paths.
  std::uint8_t largest_mpr = 0;
  std::optional<Instant> mpr_since;
  std::optional<Index> last_nacked;
  std::uint32_t paths_reused = 0;

  /// A NAK, or NACK UNEXP_EVENT.
  std::optional<std::pair<Instant, wire::Opcode>> ended;
  std::optional<std::uint16_t> control_p_key;
  bool nacks_trims = false;
  /// Until then a request may have had its answer among replies that were not yet known to be this flow's.
  Instant blind_until = Instant::min();
  Awaited sacks;
  Awaited acks;
  Awaited nacks;
  Awaited probe_answers;
  Awaited resends;
  Identifiers probes;

  /// A frame that looks wrong, but whose cause may be yet to come in the capture.
  struct Held {
    Sighting seen;
    Index highest;
  };
  std::vector<Held> held;
};

/// The requests from one QP to another.
struct Flow : Progress {
  Flow(const Ends& ends, const Readings& allowed) : statistics{ends}, choices(allowed) {}

  Index index_of(Psn psn) const {
    return highest == no_index ? Index{raw(psn)} : highest + (psn - Psn(static_cast<std::uint32_t>(highest)));
  }
  bool is_past_frontier(Index index) const { return frontier && index > *frontier; }

  Statistics statistics;
  Choices choices;
  History history;
};

/// The ACKs, SACKs and NACKs to one QP.
struct Replies {
  Replies(const Ends& ends, const Readings& allowed) : statistics{ends}, choices(allowed) {}

  Statistics statistics;
  Choices choices;
  Flow* flow = nullptr;
  std::uint64_t tries_to_pair = 0;
  std::optional<Instant> last_unpaired;
  std::optional<std::pair<Instant, wire::Sack>> last_sack;
  std::array<std::uint32_t, 8> recent_icrcs{};
};

/// Whether a check may still wait for frames that the capture has out of order.
enum class Patience : bool { none, some };

/// A bitmap with its lowest PSN in bit 0.
std::uint64_t in_psn_order(std::uint64_t bitmap, Reading order);
/// Those of its bits that are for PSNs beyond cack_psn.
std::uint64_t beyond_cack(const wire::Sack& sack, Reading order);
inline constexpr std::array bitmap_orders{Reading::lsb_first, Reading::msb_first};

/// The name of a field, or nothing.
std::string_view first_difference(const Request& a, const Request& b);

/// False if the packet's fields cannot be trusted.
bool check_packet(const Sighting& seen, Tally& tally);
/// For the first whole copy of a PSN.
void check_message(const Sighting& seen, const Slot& slot, Flow& flow, Tally& tally);
/// `slot` does not have `copy` yet.
void check_repeat(const Sighting& seen, const Copy& copy, const std::optional<Request>& request,
                  const Slot& slot, Flow& flow, Tally& tally);
/// Before a PSN becomes the highest.
void check_pause(const Sighting& seen, Flow& flow, Tally& tally);
void check_pdcids(const Sighting& seen, Replies& replies, Tally& tally);
void check_sack(const Sighting& seen, const wire::Sack& sack, Replies& replies, Tally& tally);

/// These return false if they would rather be called again later.
bool check_sending(const Sighting& seen, Flow& flow, Tally& tally, Patience patience);
bool check_reflection(const Sighting& seen, Flow& flow, Tally& tally, Patience patience);
bool check_reception(const Sighting& seen, Flow& flow, Tally& tally, Patience patience);

/// `slot` is null for a probe.
void await_reply(const Sighting& request, const Slot* slot, Flow& flow, Tally& tally);
void note_reply(const Sighting& reply, Flow& flow, Tally& tally);

void check_probing(const Sighting& seen, Identifiers& identifiers, Tally& tally);

}  // namespace mrc::rules
