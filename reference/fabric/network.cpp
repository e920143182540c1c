#include "reference/fabric/network.hpp"

#include "reference/fabric/clos.hpp"

namespace mrc::fabric {
namespace {

using switching::PortId;
using switching::TrafficClass;

/// Locally administered. Nothing but a NIC checks them, so all switches share one.
constexpr MacAddress switch_mac{{0x02, 0xFF, 0, 0, 0, 0}};

MacAddress mac_of(std::uint32_t host, std::uint32_t plane) {
  MacAddress mac{{0x02, static_cast<std::uint8_t>(plane)}};
  wire::Octets<2, 5>::store(mac.octets.data(), host);
  return mac;
}

/// A part's seed does not depend on when the part is made.
Seed seed_of(Seed seed, const Place& place, std::string_view what) {
  return derive(derive(seed, to_string(place)), what);
}

}  // namespace

/// One direction of a cable.
struct Network::Link {
  Place cable;
  bool upward;
  switching::Line line;
  /// A link has either a host or a queue at its start, and either a host or a switch at its end.
  Host* sender = nullptr;
  std::optional<switching::EgressPort> queue;
  Host* receiver = nullptr;
  SwitchNode* next = nullptr;

  std::vector<std::size_t> faults;
  bool tapped = false;
  bool awaited = false;  ///< A link_free event is on its way.
  std::uint64_t data_bytes = 0;

  Tier tier() const {
    return cable.host ? Tier::leaf_to_host : upward ? Tier::leaf_to_spine : Tier::spine_to_leaf;
  }
};

struct Network::SwitchNode {
  Place place;
  switching::Router router;
  std::vector<Link*> out;  ///< By port. Null until it is used.
};

struct Network::Host {
  HostId id;
  std::unique_ptr<endpoint::Transport> nic;
  std::vector<Link*> out;        ///< By plane.
  std::optional<Instant> timer;  ///< The host_timer event that counts. Later ones are stale.
};

Network::Network(const Scenario& scenario, Seed seed, std::optional<Tap> tap)
    : scenario_(scenario),
      seed_(seed),
      tap_(std::move(tap)),
      faults_(scenario, derive(seed, "faults")),
      switches_(std::size_t{scenario.topology.planes} *
                (scenario.topology.leaves + scenario.topology.spines)),
      routings_(scenario.topology.leaves + scenario.topology.spines) {}

Network::~Network() = default;

endpoint::Transport& Network::nic(HostId host) {
  return *this->host(host).nic;
}

endpoint::NextHops Network::next_hops() const {
  return {scenario_.topology.planes, switch_mac};
}

Network::Host& Network::host(HostId id) {
  std::unique_ptr<Host>& slot = hosts_[id];
  if (!slot) {
    const Topology& topology = scenario_.topology;
    endpoint::Settings settings = scenario_.endpoint;
    settings.address = address_of(topology, id);
    settings.port_rate = topology.host_rate;
    settings.macs.clear();
    for (std::uint32_t plane = 0; plane < topology.planes; ++plane) {
      settings.macs.push_back(mac_of(raw(id), plane));
    }
    const Seed seed = seed_of(seed_, {.host = raw(id)}, "nic");
    std::unique_ptr<endpoint::Transport> nic =
        scenario_.make_nic ? scenario_.make_nic(id, settings, seed) : nullptr;
    slot = std::make_unique<Host>(
        Host{id, nic ? std::move(nic) : make_transport(scenario_.protocol, std::move(settings), seed)});
    for (std::uint32_t plane = 0; plane < topology.planes; ++plane) {
      Link& link =
          make_link({.plane = plane, .leaf = topology.leaf_of(id), .host = raw(id)}, /*upward=*/true);
      link.sender = slot.get();
      slot->out.push_back(&link);
    }
  }
  return *slot;
}

Network::SwitchNode& Network::switch_at(bool spine, std::uint32_t plane, std::uint32_t index) {
  const Topology& topology = scenario_.topology;
  const std::size_t in_plane = (spine ? topology.leaves : 0) + index;
  std::unique_ptr<SwitchNode>& slot = switches_[plane * routings_.size() + in_plane];
  if (!slot) {
    std::optional<switching::Routing>& routing = routings_[in_plane];
    if (!routing) {
      routing = spine ? spine_routing(scenario_, index) : leaf_routing(scenario_, index);
    }
    Place place{.plane = plane};
    (spine ? place.spine : place.leaf) = index;
    slot = std::make_unique<SwitchNode>(
        SwitchNode{place, switching::Router(*routing, seed_of(seed_, place, "hash")),
                   std::vector<Link*>(spine ? topology.leaves : topology.hosts_per_leaf + topology.spines)});
  }
  return *slot;
}

Network::Link& Network::link_from(SwitchNode& node, PortId port) {
  Link*& slot = node.out[raw(port)];
  if (slot == nullptr) {
    const std::uint32_t down = scenario_.topology.hosts_per_leaf;
    Place cable = node.place;
    if (node.place.spine) {
      cable.leaf = raw(port);
    } else if (raw(port) < down) {
      cable.host = *cable.leaf * down + raw(port);
    } else {
      cable.spine = raw(port) - down;
    }
    slot = &make_link(cable, /*upward=*/!node.place.spine && cable.spine);
  }
  return *slot;
}

Network::Link& Network::make_link(const Place& cable, bool upward) {
  const Topology& topology = scenario_.topology;
  Link& link = *links_.emplace_back(std::make_unique<Link>(
      Link{cable, upward, switching::Line(cable.host ? topology.host_rate : topology.spine_rate)}));
  link.faults = faults_.on(cable);
  link.tapped = tap_ && tap_->place.covers(cable);
  if (!cable.host || !upward) {
    link.queue.emplace(scenario_.queues, cable.host.has_value(),
                       seed_of(seed_, cable, upward ? "up" : "down"));
  }
  if (cable.host && !upward) {
    link.receiver = &host(HostId{*cable.host});
  } else {
    const bool to_spine = cable.spine && upward;
    link.next = &switch_at(to_spine, *cable.plane, to_spine ? *cable.spine : *cable.leaf);
  }
  return link;
}

Buffer Network::fresh_buffer() {
  if (spare_buffers_.empty()) {
    return {};
  }
  Buffer buffer = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
  return buffer;
}

void Network::transmit(Link& link, Buffer frame) {
  const Instant sent = link.line.send(now_, frame.size());
  if (link.upward && scenario_.queues.class_of(wire::IpFrame::of(frame)->dscp()) == TrafficClass::data) {
    link.data_bytes += frame.size();
  }
  const switching::Harm harm = faults_.apply(link.faults, now_, frame, link.receiver != nullptr);
  if (harm.dropped) {
    spare_buffers_.push_back(std::move(frame));
    return;
  }
  if (link.tapped) {
    tap_->see(now_, link.cable, link.upward, frame);
  }
  if (link.receiver != nullptr) {
    // The payload has left the nearer caches since it was sent, and the NIC will read all of it.
    for (std::size_t at = 0; at < frame.size(); at += 64) {
      __builtin_prefetch(&frame[at], 0, 2);
    }
  }
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<std::uint32_t>(in_transit_.size()));
    in_transit_.emplace_back();
  }
  in_transit_[vacant_.back()] = std::move(frame);
  events_.push(sent + scenario_.topology.latency + harm.delay, {Event::Kind::arrival, vacant_.back(), &link});
  vacant_.pop_back();
}

void Network::serve(Link& link) {
  while (!link.queue->empty() && link.line.free_at() <= now_) {
    transmit(link, link.queue->pop());
  }
  std::uint64_t& peak = peak_depths_[raw(link.tier())];
  peak = std::max(peak, link.queue->depth(TrafficClass::data));
  if (!link.queue->empty() && !std::exchange(link.awaited, true)) {
    events_.push(link.line.free_at(), {Event::Kind::link_free, 0, &link});
  }
}

void Network::serve(Host& host) {
  for (const Qpn qpn : host.nic->poll_completed_channels()) {
    on_completion_(host.id, qpn);
  }
  PlaneSet free;
  for (std::size_t plane = 0; plane < host.out.size(); ++plane) {
    free[plane] = host.out[plane]->line.free_at() <= now_;
  }
  while (free.any()) {
    Buffer frame = fresh_buffer();
    const std::optional<Plane> plane = host.nic->poll_transmit(now_, frame, free);
    if (!plane) {
      spare_buffers_.push_back(std::move(frame));
      break;
    }
    Link& link = *host.out[raw(*plane)];
    if (on_send_) {
      on_send_(now_, frame);
    }
    transmit(link, std::move(frame));
    free.reset(raw(*plane));
    events_.push(link.line.free_at(), {Event::Kind::link_free, 0, &link});
  }
  if (const std::optional<Instant> deadline = host.nic->poll_timeout();
      deadline && (!host.timer || deadline < host.timer)) {
    host.timer = std::max(*deadline, now_);
    events_.push(*host.timer, {Event::Kind::host_timer, 0, host.out.front()});
  }
}

void Network::wake(HostId host) {
  serve(this->host(host));
}

void Network::deliver(Link& link, Buffer frame) {
  if (link.receiver != nullptr) {
    link.receiver->nic->handle_frame(now_, static_cast<Plane>(*link.cable.plane), frame);
    spare_buffers_.push_back(std::move(frame));
    serve(*link.receiver);
  } else {
    forward(*link.next, frame);
  }
}

void Network::forward(SwitchNode& node, Buffer& frame) {
  wire::IpFrame ip = wire::IpFrame::of(frame).value();
  if (const std::optional<PortId> port = node.router.forward(ip)) {
    Link& out = link_from(node, *port);
    ip.set_macs(switch_mac, out.cable.host ? mac_of(*out.cable.host, *out.cable.plane) : switch_mac);
    if (out.queue->push(frame)) {
      serve(out);
      return;
    }
  }
  spare_buffers_.push_back(std::move(frame));
}

void Network::step() {
  now_ = events_.next_time();
  const Event event = events_.pop();
  Link& link = *event.link;
  if (event.kind == Event::Kind::arrival) {
    vacant_.push_back(event.frame);
    deliver(link, std::move(in_transit_[event.frame]));
  } else if (link.sender == nullptr) {
    link.awaited = false;
    serve(link);
  } else if (event.kind == Event::Kind::link_free) {
    serve(*link.sender);
  } else if (link.sender->timer == now_) {
    link.sender->timer.reset();
    link.sender->nic->handle_timeout(now_);
    serve(*link.sender);
  }
}

NetworkTotals Network::totals() const {
  const Topology& topology = scenario_.topology;
  NetworkTotals totals{.plane_bytes = std::vector<std::uint64_t>(topology.planes),
                       .spine_bytes = {topology.planes, std::vector<std::uint64_t>(topology.spines)}};
  for (const std::unique_ptr<Link>& link : links_) {
    if (link->queue) {
      totals.ports += link->queue->counters();
    }
    const std::uint32_t plane = *link->cable.plane;
    (link->cable.spine ? totals.spine_bytes[plane][*link->cable.spine] : totals.plane_bytes[plane]) +=
        link->data_bytes;
  }
  for (const std::unique_ptr<SwitchNode>& node : switches_) {
    if (node) {
      const switching::RouterCounters& counters = node->router.counters();
      totals.unroutable += counters.no_route + counters.out_of_hops + counters.malformed;
    }
  }
  return totals;
}

}  // namespace mrc::fabric
