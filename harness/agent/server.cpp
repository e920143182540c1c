#include "harness/agent/server.hpp"

#include <unistd.h>

#include <iostream>

#include "harness/agent/line_reader.hpp"
#include "harness/agent/protocol.hpp"

namespace mrc::agent {
namespace {

void transmit(devices::Device& device, ports::LiveLink& link, Buffer& frame) {
  while (const std::optional<Plane> plane = device.poll_transmit(link.now(), frame)) {
    link.port(*plane).send(frame);
  }
}

/// Frames are handled before timers, so that after a stall an ACK that came in time still counts.
void move_frames(devices::Device& device, ports::LiveLink& link, Buffer& frame) {
  for (std::size_t index = 0; index < link.planes(); ++index) {
    const Plane plane{static_cast<std::uint8_t>(index)};
    while (const std::optional<bench::Arrival> arrival = link.port(plane).receive()) {
      device.handle_frame(link.now(), plane, arrival->frame);
      transmit(device, link, frame);
    }
  }
  device.handle_timeout(link.now());
  transmit(device, link, frame);
}

}  // namespace

void serve(devices::Device& device, ports::LiveLink& link) {
  LineReader lines;
  Buffer frame;
  while (std::cout) {
    std::array<pollfd, 1> input{{{.fd = STDIN_FILENO, .events = POLLIN}}};
    link.wait(input, device.poll_timeout().value_or(link.now() + std::chrono::seconds(1)));
    move_frames(device, link, frame);
    if (input[0].revents != 0 && !lines.fill(STDIN_FILENO)) {
      return;
    }
    while (const std::optional<std::string> line = lines.next()) {
      std::cout << answer(device, *line) << std::endl;
      move_frames(device, link, frame);
    }
  }
}

}  // namespace mrc::agent
