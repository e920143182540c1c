// The paths over which one QP sprays, the state of each (9.3.1), and which is next (9.3.2).
//
//            mark or trim                     loss, or m = 2
//    SKIP  ◄──────────────   GOOD   ────────────────────────────►  ASSUMED_BAD
//          ──────────────►          ◄────────────────────────────
//           its turn passes            a probe is answered
//
// Only the controller moves an EV into or out of DENIED.
#pragma once

#include "reference/endpoint/path.hpp"
#include "reference/wire/random.hpp"

namespace mrc::endpoint {

/// A path's place in its set.
enum class EvId : std::uint16_t {};

/// Without probes, a bad path is simply tried again after so many times the patience.
inline constexpr int rest_without_probes = 16;

class EvSet {
 public:
  /// There is at least one path. Fewer than `min_active` are in use only if no more are allowed.
  EvSet(const std::vector<Path>& paths, std::uint16_t min_active, Seed seed);

  std::size_t size() const { return entries_.size(); }
  const Path& path(EvId id) const { return entries_[raw(id)].path; }
  EvState state(EvId id) const { return entries_[raw(id)].state; }
  /// The ASSUMED_BAD paths, oldest first.
  std::vector<EvId> assumed_bad() const;
  /// The one path whose entropy `matches`. Paths on different planes can look alike.
  std::optional<EvId> find(const auto& matches) const {
    const auto is_it = [&](const Entry& entry) { return matches(entry.path.entropy); };
    const auto found = std::find_if(entries_.begin(), entries_.end(), is_it);
    return found == entries_.end() || std::any_of(found + 1, entries_.end(), is_it)
               ? std::nullopt
               : std::optional(static_cast<EvId>(found - entries_.begin()));
  }

  /// The next path in rotation on one of the `free` planes. It is not `avoid`, unless no other is in use.
  std::optional<EvId> next(PlaneSet free, std::optional<EvId> avoid = std::nullopt);
  /// The path for the reply to a request with this entropy: always the same one while it is in use, and
  /// the mirror of the request's if both ends list their paths in the same order.
  const Path& for_reply(Plane plane, wire::Entropy entropy) const;

  /// The path is skipped for one turn.
  void handle_congestion(EvId id);
  /// The path is out of use until then, even if that leaves none.
  void skip_until(EvId id, Instant end);
  /// A packet that left at `sent` was lost. The path's first probe is due at `probe_at`, or else at once.
  /// True if that made the path bad.
  bool handle_loss(Instant now, EvId id, Instant sent, std::optional<Instant> probe_at = std::nullopt);
  /// A probe that left at `sent` got through. True if that made the path good again.
  bool handle_proof(EvId id, Instant sent);
  /// Throws Refused if the EV is not in the set, or is the last that is not denied.
  void set_denied(const Ev& ev, bool denied);
  /// The planes that are up at both ends. If that leaves no path it is ignored, so that the QP times out.
  void set_planes(PlaneSet up);

  /// Probes of bad paths become due in handle_timeout(), and timed skips end there.
  void handle_timeout(Instant now);
  std::optional<Instant> poll_timeout() const;
  bool has_probe_due() const;
  /// The path's next probe is due after as long again as it has been bad, within these bounds.
  std::optional<EvId> take_probe_due(Instant now, PlaneSet free, Duration least, Duration most);

 private:
  struct Entry {
    Path path;
    EvState state = EvState::good;
    Instant proven_at = Instant::min();
    bool timed_skip = false;
  };
  /// One plane's paths, in an order that is shuffled after each round.
  struct Ring {
    std::vector<EvId> order;
    std::size_t cursor = 0;
    std::size_t active = 0;  ///< GOOD, or SKIP for one turn.
  };
  struct Suspect {
    EvId id;
    Instant since;
    std::optional<Instant> probe_at;  ///< Empty: due.
  };

  bool is_active(EvId id) const {
    return state(id) == EvState::good || (state(id) == EvState::skip && !entries_[raw(id)].timed_skip);
  }
  std::size_t plane_of(EvId id) const { return raw(path(id).ev.plane); }
  std::size_t active_count() const;
  EvId take(Ring& ring, std::optional<EvId> avoid);
  void set_state(EvId id, EvState state, bool timed_skip = false);
  void keep_minimum();

  std::vector<Entry> entries_;
  std::vector<Ring> rings_;  ///< By plane.
  std::size_t next_plane_ = 0;
  PlaneSet up_ = all_planes;
  PlaneSet usable_ = all_planes;   ///< `up_`, unless that would leave no path.
  std::vector<Suspect> suspects_;  ///< Exactly the ASSUMED_BAD paths, oldest first. All are on usable planes.
  std::vector<std::pair<Instant, EvId>> timed_skips_;  ///< With their ends, the earliest first.
  std::uint16_t min_active_;
  Random random_;
};

}  // namespace mrc::endpoint
