#include "harness/ports/live_link.hpp"

#include <utility>

#include "harness/ports/interrupt.hpp"
#include "harness/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t inbox_limit = 50'000;
/// So that a flood cannot keep a wait from checking its deadline.
constexpr int pump_limit = 1024;

}  // namespace

LiveLink::LivePort::LivePort(const std::string& interface, IpAddress address,
                             std::optional<wire::VlanTag> vlan)
    : mac(interface_mac(interface)), raw_port(interface), neighbours(mac, address, vlan) {}

void LiveLink::LivePort::pump() {
  for (int i = 0; i < pump_limit; ++i) {
    std::optional<bench::Arrival> arrival = raw_port.receive();
    if (!arrival) {
      return;
    }
    const Neighbours::Outcome outcome = neighbours.handle_frame(arrival->frame);
    if (outcome.reply) {
      raw_port.send(*outcome.reply);
    } else if (!outcome.consumed && inbox.size() < inbox_limit) {
      inbox.push_back(std::move(*arrival));
    } else if (!outcome.consumed) {
      ++overflowed;
    }
  }
}

std::optional<bench::Arrival> LiveLink::LivePort::receive() {
  if (inbox.empty()) {
    pump();
  }
  if (inbox.empty()) {
    return std::nullopt;
  }
  bench::Arrival arrival = std::move(inbox.front());
  inbox.pop_front();
  return arrival;
}

LiveLink::LiveLink(const std::vector<std::string>& interfaces, IpAddress address,
                   std::optional<wire::VlanTag> vlan) {
  for (const std::string& interface : interfaces) {
    ports_.emplace_back(interface, address, vlan);
  }
}

std::optional<MacAddress> LiveLink::resolve(Plane plane, const IpAddress& neighbour, int attempts) {
  LivePort& port = ports_.at(raw(plane));
  for (int attempt = 0; attempt < attempts && !port.neighbours.find(neighbour); ++attempt) {
    port.send(port.neighbours.solicit(neighbour));
    for (const Instant deadline = now() + 100ms; now() < deadline && !port.neighbours.find(neighbour);) {
      wait({}, deadline);
    }
  }
  return port.neighbours.find(neighbour);
}

void LiveLink::wait(std::span<pollfd> others, Instant deadline) {
  throw_if_interrupted();
  std::vector<pollfd> descriptors(others.begin(), others.end());
  for (const LivePort& port : ports_) {
    descriptors.push_back({.fd = port.raw_port.descriptor(), .events = POLLIN});
  }
  // A signal that comes just before the call would not end it, so no single wait is long.
  const Duration left = std::clamp<Duration>(deadline - now(), 0ns, 100ms);
  const timespec timeout{.tv_nsec = left.count()};
  ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
  std::copy_n(descriptors.begin(), others.size(), others.begin());
  throw_if_interrupted();
  for (LivePort& port : ports_) {
    port.pump();
  }
}

Instant LiveLink::now() {
  return wall_now();
}

void LiveLink::advance(Instant deadline) {
  if (std::any_of(ports_.begin(), ports_.end(), [](const LivePort& port) { return !port.inbox.empty(); })) {
    throw_if_interrupted();
    return;
  }
  const Instant start = now();
  const Instant wake = std::clamp<Instant>(deadline, start, start + 1ms);
  wait({}, wake);
  worst_lateness_ = std::max(worst_lateness_, now() - wake);
}

Duration LiveLink::take_uncertainty() {
  return std::exchange(worst_lateness_, Duration::zero());
}

}  // namespace mrc::ports
