#include "harness/io/ports/live_switch.hpp"

#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using namespace std::chrono_literals;
using switching::PortId;

constexpr Duration solicit_interval = 50ms;

}  // namespace

LiveSwitch::LiveSwitch(config::SwitchSetup setup, RawPorts ports, Seed seed) : waiter_(ports, Idle::nap) {
  for (const config::SwitchPort& wish : setup.ports) {
    const std::size_t index = ports_.size();
    Port& port = ports_.emplace_back(Port{std::move(ports.at(index))});
    const MacAddress mac = setup.model.ports[index].mac = port.raw_port->mac();
    port.wanted = wish.neighbour;
    if (wish.address) {
      port.neighbours.emplace(mac, *wish.address, std::nullopt);
    }
  }
  model_.emplace(std::move(setup.model), wall_now(), seed);
}

/// At most a burst, so that a flood on one port cannot starve the others.
bool LiveSwitch::receive(PortId id) {
  Port& port = ports_[raw(id)];
  for (std::size_t taken = 0; taken < RawPort::burst; ++taken) {
    const std::optional<Received> arrival = port.raw_port->receive();
    if (!arrival) {
      return taken > 0;
    }
    ++port.received;
    const Neighbours::Outcome outcome =
        port.neighbours ? port.neighbours->handle_frame(arrival->frame) : Neighbours::Outcome{};
    if (outcome.reply) {
      port.raw_port->send(*outcome.reply);
    }
    if (!outcome.consumed) {
      model_->handle_frame(wall_now(), id, Buffer(arrival->frame.begin(), arrival->frame.end()));
    } else if (const auto mac = port.wanted ? port.neighbours->find(*port.wanted) : std::nullopt) {
      model_->set_next_hop(id, *mac);
      port.wanted.reset();
    }
  }
  return true;
}

void LiveSwitch::transmit() {
  const Instant now = wall_now();
  Buffer frame;
  while (const std::optional<PortId> id = model_->poll_transmit(now, frame)) {
    ports_[raw(*id)].raw_port->queue(frame);
  }
  for (Port& port : ports_) {
    try {
      port.raw_port->flush();
    } catch (const FrameTooLong&) {
      continue;  // The port has counted it.
    }
  }
}

void LiveSwitch::solicit() {
  for (Port& port : ports_) {
    if (port.wanted) {
      port.raw_port->send(port.neighbours->solicit(*port.wanted));
    }
  }
}

void LiveSwitch::run(std::optional<Instant> end) {
  Instant next_solicit = wall_now();
  while (!interrupted() && (!end || wall_now() < *end)) {
    if (wall_now() >= next_solicit) {
      solicit();
      next_solicit = wall_now() + solicit_interval;
    }
    const Instant wake = *earliest(earliest(next_solicit, end), model_->poll_timeout());
    waiter_.wait({}, wake, [&] {
      bool any = false;
      for (std::size_t port = 0; port < ports_.size(); ++port) {
        any = receive(static_cast<PortId>(port)) || any;
      }
      return any;
    });
    transmit();
  }
}

}  // namespace mrc::ports
