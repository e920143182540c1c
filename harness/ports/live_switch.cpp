#include "harness/ports/live_switch.hpp"

#include <poll.h>

#include "harness/ports/interrupt.hpp"
#include "harness/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using namespace std::chrono_literals;
using switching::PortId;

/// So that a flood on one port cannot starve the others.
constexpr int batch = 32;
/// Also the longest wait, because a signal that comes just before one would not end it.
constexpr Duration solicit_interval = 50ms;

}  // namespace

LiveSwitch::LiveSwitch(config::SwitchSetup setup, Seed seed) {
  for (const config::SwitchPort& wish : setup.ports) {
    const MacAddress mac = setup.model.ports[ports_.size()].mac = interface_mac(wish.interface);
    Port& port = ports_.emplace_back(wish.interface);
    port.wanted = wish.neighbour;
    if (wish.address) {
      port.neighbours.emplace(mac, *wish.address, std::nullopt);
    }
  }
  model_.emplace(std::move(setup.model), wall_now(), seed);
}

void LiveSwitch::receive(PortId id) {
  Port& port = ports_[raw(id)];
  for (int i = 0; i < batch; ++i) {
    std::optional<bench::Arrival> arrival = port.raw_port.receive();
    if (!arrival) {
      return;
    }
    ++port.received;
    const Neighbours::Outcome outcome =
        port.neighbours ? port.neighbours->handle_frame(arrival->frame) : Neighbours::Outcome{};
    if (outcome.reply) {
      port.raw_port.send(*outcome.reply);
    }
    if (!outcome.consumed) {
      model_->handle_frame(wall_now(), id, std::move(arrival->frame));
    } else if (const auto mac = port.wanted ? port.neighbours->find(*port.wanted) : std::nullopt) {
      model_->set_next_hop(id, *mac);
      port.wanted.reset();
    }
  }
}

void LiveSwitch::transmit() {
  const Instant now = wall_now();
  Buffer frame;
  while (const std::optional<PortId> id = model_->poll_transmit(now, frame)) {
    Port& port = ports_[raw(*id)];
    try {
      port.raw_port.send(frame);
    } catch (const FrameTooLong&) {
      ++port.oversized;
    }
  }
}

void LiveSwitch::solicit() {
  for (Port& port : ports_) {
    if (port.wanted) {
      port.raw_port.send(port.neighbours->solicit(*port.wanted));
    }
  }
}

void LiveSwitch::run(std::optional<Instant> end) {
  std::vector<pollfd> descriptors;
  descriptors.reserve(ports_.size());
  for (const Port& port : ports_) {
    descriptors.push_back({.fd = port.raw_port.descriptor(), .events = POLLIN});
  }
  Instant next_solicit = wall_now();
  while (!interrupted() && (!end || wall_now() < *end)) {
    if (wall_now() >= next_solicit) {
      solicit();
      next_solicit = wall_now() + solicit_interval;
    }
    const Instant wake = *earliest(earliest(next_solicit, end), model_->poll_timeout());
    const timespec timeout{.tv_nsec = std::max<Duration>(wake - wall_now(), 0ns).count()};
    ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      receive(static_cast<PortId>(port));
    }
    transmit();
  }
}

}  // namespace mrc::ports
