#include "reference/sim/world.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {

World::LinkId World::add(Link link) {
  const LinkId id{lines_.size()};
  if (link.from.node != nullptr) {
    const auto known = std::ranges::find(senders_, link.from.node, &Sender::node);
    (known != senders_.end() ? *known : senders_.emplace_back(Sender{link.from.node}))
        .links[link.from.number] = id;
  }
  lines_.push_back({std::move(link)});
  return id;
}

void World::deliver(const Link& link, Bytes frame) {
  if (link.at_end) {
    link.at_end(now_, frame);
  }
  if (link.to.node != nullptr) {
    link.to.node->handle_frame(now_, link.to.number, frame);
  }
}

void World::send(LinkId link, Buffer frame) {
  auto& [cable, free_at] = lines_.at(raw(link));
  if (cable.at_start) {
    cable.at_start(now_, frame);
  }
  free_at = now_ + (cable.occupancy ? cable.occupancy(now_, frame.size()) : Duration());
  if (!cable.filter) {
    carry(link, {std::move(frame)});
    return;
  }
  std::vector<Transit> frames;
  frames.push_back({std::move(frame)});
  cable.filter(now_, frames);
  for (Transit& each : frames) {
    carry(link, std::move(each));
  }
}

void World::carry(LinkId link, Transit transit) {
  const Link& cable = lines_[raw(link)].link;
  if (const Duration time = cable.latency + transit.delay; time == Duration::zero()) {
    deliver(cable, transit.frame);
  } else {
    under_way_.emplace_hint(under_way_.end(), now_ + time, std::pair(link, std::move(transit.frame)));
  }
}

void World::transmit() {
  for (const Sender& sender : senders_) {
    for (Buffer frame;;) {
      PlaneSet free = all_planes;
      for (const auto& [port, link] : sender.links) {
        free[raw(port)] = lines_[raw(link)].free_at <= now_;
      }
      const std::optional<Plane> port = sender.node->poll_transmit(now_, frame, free);
      if (!port) {
        break;
      }
      send(sender.links.at(*port), std::exchange(frame, {}));
    }
  }
}

std::optional<Instant> World::next_event() const {
  std::optional<Instant> next = under_way_.empty() ? std::nullopt : std::optional(under_way_.begin()->first);
  for (const Sender& sender : senders_) {
    next = earliest(next, sender.node->poll_timeout());
  }
  for (const Line& line : lines_) {
    next = line.free_at > now_ ? earliest(next, line.free_at) : next;
  }
  return next;
}

bool World::advance(Instant deadline) {
  transmit();  // A call from outside may have given a node something to send.
  const std::optional<Instant> next = next_event();
  now_ = std::max(now_, *earliest(deadline, next));
  while (!under_way_.empty() && under_way_.begin()->first <= now_) {
    const auto [link, frame] = std::move(under_way_.extract(under_way_.begin()).mapped());
    deliver(lines_[raw(link)].link, frame);
    if (lines_[raw(link)].link.to.node != nullptr) {
      transmit();
    }
  }
  for (const Sender& sender : senders_) {
    sender.node->handle_timeout(now_);
  }
  transmit();
  return next && *next < deadline;
}

}  // namespace mrc::sim
