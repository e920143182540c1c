#include "reference/endpoint/ev_set.hpp"

#include <algorithm>

#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

EvSet::EvSet(const std::vector<Path>& paths, std::uint16_t min_active, Seed seed)
    : min_active_(min_active), random_(seed) {
  entries_.reserve(paths.size());
  for (const Path& path : paths) {
    rings_.resize(std::max<std::size_t>(rings_.size(), raw(path.ev.plane) + 1U));
    Ring& ring = rings_[raw(path.ev.plane)];
    ring.order.push_back(static_cast<EvId>(entries_.size()));
    ++ring.active;
    entries_.push_back({path});
  }
  next_plane_ = random_.below(static_cast<std::uint32_t>(rings_.size()));
}

std::vector<EvId> EvSet::assumed_bad() const {
  std::vector<EvId> ids(suspects_.size());
  std::ranges::transform(suspects_, ids.begin(), &Suspect::id);
  return ids;
}

std::size_t EvSet::active_count() const {
  std::size_t count = 0;
  for (std::size_t plane = 0; plane < rings_.size(); ++plane) {
    count += usable_[plane] ? rings_[plane].active : 0;
  }
  return count;
}

std::optional<EvId> EvSet::next(PlaneSet free, std::optional<EvId> avoid) {
  if (avoid && (!is_active(*avoid) || active_count() == 1)) {
    avoid.reset();
  }
  for (std::size_t tried = 0; tried < rings_.size(); ++tried) {
    const std::size_t plane = (next_plane_ + tried) % rings_.size();
    const std::size_t avoided = avoid && plane_of(*avoid) == plane ? 1 : 0;
    if (free[plane] && usable_[plane] && rings_[plane].active > avoided) {
      next_plane_ = plane + 1;
      return take(rings_[plane], avoid);
    }
  }
  return std::nullopt;
}

/// The ring has an active path other than `avoid`.
EvId EvSet::take(Ring& ring, std::optional<EvId> avoid) {
  while (true) {
    // Each round has its own order, so that QPs with the same set do not walk it in step.
    const auto left = static_cast<std::uint32_t>(ring.order.size() - ring.cursor);
    std::swap(ring.order[ring.cursor], ring.order[ring.cursor + random_.below(left)]);
    const EvId id = ring.order[ring.cursor];
    ring.cursor = left > 1 ? ring.cursor + 1 : 0;
    if (state(id) == EvState::good && id != avoid) {
      return id;
    }
    if (state(id) == EvState::skip && is_active(id)) {
      set_state(id, EvState::good);
    }
  }
}

const Path& EvSet::for_reply(Plane plane, wire::Entropy entropy) const {
  const auto start = static_cast<std::uint16_t>(entropy.udp_port - wire::first_dynamic_port);
  std::optional<EvId> elsewhere;
  std::optional<EvId> inactive;
  for (std::size_t i = 0; i < size(); ++i) {
    const auto id = static_cast<EvId>((start + i) % size());
    if (is_active(id) && usable_[plane_of(id)]) {
      if (path(id).ev.plane == plane) {
        return path(id);
      }
      elsewhere = elsewhere.value_or(id);
    } else if (state(id) != EvState::denied && usable_[plane_of(id)]) {
      inactive = inactive.value_or(id);
    }
  }
  return path(elsewhere ? *elsewhere : inactive.value());
}

void EvSet::set_state(EvId id, EvState state, bool timed_skip) {
  Entry& entry = entries_[raw(id)];
  if (entry.state == EvState::assumed_bad) {
    std::erase_if(suspects_, [id](const Suspect& suspect) { return suspect.id == id; });
  }
  std::size_t& active = rings_[plane_of(id)].active;
  active -= is_active(id) ? 1U : 0U;
  entry.state = state;
  entry.timed_skip = timed_skip;
  active += is_active(id) ? 1U : 0U;
}

/// When too many paths seem bad, those that have rested longest are tried again.
void EvSet::keep_minimum() {
  while (!suspects_.empty() && active_count() < min_active_) {
    set_state(suspects_.front().id, EvState::good);
  }
}

void EvSet::handle_congestion(EvId id) {
  if (state(id) == EvState::good) {
    set_state(id, EvState::skip);
  }
}

void EvSet::skip_until(EvId id, Instant end) {
  if (state(id) == EvState::good) {
    set_state(id, EvState::skip, /*timed_skip=*/true);
    timed_skips_.emplace_back(end, id);
  }
}

bool EvSet::handle_loss(Instant now, EvId id, Instant sent, std::optional<Instant> probe_at) {
  if (!is_active(id) || !usable_[plane_of(id)] || sent < entries_[raw(id)].proven_at) {
    return false;
  }
  set_state(id, EvState::assumed_bad);
  suspects_.push_back({id, now, probe_at});
  keep_minimum();
  return !is_active(id);
}

bool EvSet::handle_proof(EvId id, Instant sent) {
  if (state(id) != EvState::assumed_bad) {
    return false;
  }
  entries_[raw(id)].proven_at = sent;
  set_state(id, EvState::good);
  return true;
}

void EvSet::set_denied(const Ev& ev, bool denied) {
  const auto is_it = [&](const Entry& entry) { return entry.path.ev == ev; };
  if (std::none_of(entries_.begin(), entries_.end(), is_it)) {
    throw Refused("that EV is not in the QP's profile");
  }
  const auto stays = [&](const Entry& entry) { return !is_it(entry) && entry.state != EvState::denied; };
  if (denied && std::none_of(entries_.begin(), entries_.end(), stays)) {
    throw Refused("that EV is the last that is not denied");
  }
  for (std::size_t i = 0; i < size(); ++i) {
    if (is_it(entries_[i])) {
      set_state(static_cast<EvId>(i), denied ? EvState::denied : EvState::good);
    }
  }
  set_planes(up_);
}

void EvSet::set_planes(PlaneSet up) {
  const bool leaves_one = std::any_of(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.state != EvState::denied && up[raw(entry.path.ev.plane)];
  });
  up_ = up;
  usable_ = leaves_one ? up : all_planes;
  // The port explains their losses, and they are to be in use as soon as it is back.
  for (const Suspect& suspect : std::vector(suspects_)) {
    if (!usable_[plane_of(suspect.id)]) {
      set_state(suspect.id, EvState::good);
    }
  }
  keep_minimum();
}

void EvSet::handle_timeout(Instant now) {
  for (; !timed_skips_.empty() && timed_skips_.front().first <= now;
       timed_skips_.erase(timed_skips_.begin())) {
    if (const EvId id = timed_skips_.front().second; state(id) == EvState::skip) {
      set_state(id, EvState::good);
    }
  }
  for (Suspect& suspect : suspects_) {
    if (suspect.probe_at <= now) {
      suspect.probe_at.reset();
    }
  }
}

std::optional<Instant> EvSet::poll_timeout() const {
  std::optional<Instant> deadline =
      timed_skips_.empty() ? std::nullopt : std::optional(timed_skips_.front().first);
  for (const Suspect& suspect : suspects_) {
    deadline = earliest(deadline, suspect.probe_at);
  }
  return deadline;
}

bool EvSet::has_probe_due() const {
  return std::any_of(suspects_.begin(), suspects_.end(), [](const Suspect& s) { return !s.probe_at; });
}

std::optional<EvId> EvSet::take_probe_due(Instant now, PlaneSet free, Duration least, Duration most) {
  for (Suspect& suspect : suspects_) {
    if (!suspect.probe_at && free[plane_of(suspect.id)]) {
      suspect.probe_at = now + std::clamp(now - suspect.since, least, std::max(least, most));
      return suspect.id;
    }
  }
  return std::nullopt;
}

}  // namespace mrc::endpoint
