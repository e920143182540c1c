#include "harness/io/ports/live_link.hpp"

#include <utility>

#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t inbox_limit = 50'000;
/// So that a flood cannot keep a wait from checking its deadline.
constexpr std::size_t pump_limit = 1024;

}  // namespace

LiveLink::LivePort::LivePort(Plane number, std::unique_ptr<RawPort> opened, const Presence& presence)
    : plane(number), raw_port(std::move(opened)) {
  for (const IpAddress& address : presence.addresses) {
    neighbours.emplace_back(raw_port->mac(), address, presence.vlan);
  }
}

bool LiveLink::LivePort::answer(Bytes frame) {
  bool consumed = false;
  for (Neighbours& table : neighbours) {
    const Neighbours::Outcome outcome = table.handle_frame(frame);
    if (outcome.reply) {
      raw_port->send(*outcome.reply);
    }
    consumed = consumed || outcome.consumed;
  }
  return consumed;
}

std::size_t LiveLink::LivePort::pump(std::size_t limit, const Sink& sink) {
  std::size_t taken = 0;
  // What came during another wait goes first.
  for (; sink && !inbox.empty() && taken < limit; inbox.pop_front(), ++taken) {
    sink(plane, inbox.front().frame);
  }
  for (; taken < limit; ++taken) {
    const std::optional<Received> received = raw_port->receive();
    if (!received) {
      break;
    }
    if (answer(received->frame)) {
      continue;
    }
    if (sink) {
      sink(plane, received->frame);
    } else if (inbox.size() < inbox_limit) {
      inbox.push_back({received->time, Buffer(received->frame.begin(), received->frame.end())});
    } else {
      ++overflowed;
    }
  }
  return taken;
}

std::optional<tester::Arrival> LiveLink::LivePort::receive() {
  if (inbox.empty()) {
    pump(pump_limit);
  }
  if (inbox.empty()) {
    return std::nullopt;
  }
  tester::Arrival arrival = std::move(inbox.front());
  inbox.pop_front();
  return arrival;
}

LiveLink::LiveLink(RawPorts ports, IpAddress address, std::optional<wire::VlanTag> vlan, Idle idle)
    : waiter_(ports, idle) {
  for (std::unique_ptr<RawPort>& port : ports) {
    ports_.emplace_back(static_cast<Plane>(ports_.size()), std::move(port), Presence{{address}, vlan});
  }
}

LiveLink::LiveLink(RawPorts ports, const std::vector<Presence>& presences, Idle idle) : waiter_(ports, idle) {
  for (std::unique_ptr<RawPort>& port : ports) {
    ports_.emplace_back(static_cast<Plane>(ports_.size()), std::move(port), presences.at(ports_.size()));
  }
}

std::optional<MacAddress> LiveLink::resolve(Plane plane, const IpAddress& neighbour, int attempts) {
  LivePort& port = ports_.at(raw(plane));
  const Neighbours& table = port.neighbours.front();
  for (int attempt = 0; attempt < attempts && !table.find(neighbour); ++attempt) {
    port.send(table.solicit(neighbour));
    for (const Instant deadline = now() + 100ms; now() < deadline && !table.find(neighbour);) {
      wait({}, deadline);
    }
  }
  return table.find(neighbour);
}

bool LiveLink::wait(std::span<pollfd> others, Instant deadline, const Sink& sink) {
  throw_if_interrupted();
  const std::size_t limit = sink ? RawPort::burst : pump_limit;
  std::size_t most = 0;
  waiter_.wait(others, sink && has_waiting_frames() ? Instant() : deadline, [&] {
    for (LivePort& port : ports_) {
      most = std::max(most, port.pump(limit, sink));
    }
    return most > 0;
  });
  throw_if_interrupted();
  return most < limit;
}

bool LiveLink::has_waiting_frames() const {
  return std::ranges::any_of(ports_, [](const LivePort& port) { return !port.inbox.empty(); });
}

Instant LiveLink::now() {
  return wall_now();
}

void LiveLink::advance(Instant deadline) {
  if (has_waiting_frames()) {
    throw_if_interrupted();
    return;
  }
  const Instant start = now();
  const Instant wake = std::clamp<Instant>(deadline, start, start + 1ms);
  wait({}, wake);
  worst_lateness_ = std::max(worst_lateness_, now() - wake);
}

Duration LiveLink::take_uncertainty() {
  for (LivePort& port : ports_) {
    worst_lateness_ = std::max(worst_lateness_, port.raw_port->take_blur());
  }
  return std::exchange(worst_lateness_, Duration::zero());
}

}  // namespace mrc::ports
