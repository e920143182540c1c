#include "harness/io/agent/server.hpp"

#include <unistd.h>

#include <iostream>

#include "harness/io/agent/line_reader.hpp"
#include "harness/io/agent/protocol.hpp"

namespace mrc::agent {
namespace {

/// At most a burst, so that the replies to a long window are heard while it leaves. True if the device may
/// have more.
bool transmit(sim::Node& device, ports::LiveLink& link, Buffer& frame) {
  std::size_t count = 0;
  for (; count < ports::RawPort::burst; ++count) {
    const std::optional<Plane> plane = device.poll_transmit(link.now(), frame, all_planes);
    if (!plane) {
      break;
    }
    link.raw_port(*plane).queue(frame);
  }
  for (std::size_t plane = 0; plane < link.planes(); ++plane) {
    link.raw_port(static_cast<Plane>(plane)).flush();
  }
  return count == ports::RawPort::burst;
}

}  // namespace

void serve(sim::Node& device, tester::Agent& agent, ports::LiveLink& link) {
  LineReader lines;
  Buffer frame;
  const ports::LiveLink::Sink sink = [&](Plane plane, Bytes arrived) {
    device.handle_frame(link.now(), plane, arrived);
  };
  for (bool has_more = false; std::cout;) {
    // Frames are handled before timers, so that after a stall an ACK that came in time still counts.
    std::array<pollfd, 1> input{{{.fd = STDIN_FILENO, .events = POLLIN}}};
    const bool drained =
        link.wait(input, has_more ? Instant() : device.poll_timeout().value_or(Instant::max()), sink);
    if (drained) {
      device.handle_timeout(link.now());
    }
    has_more = transmit(device, link, frame);
    if (input[0].revents != 0 && !lines.fill(STDIN_FILENO)) {
      return;
    }
    while (const std::optional<std::string> line = lines.next()) {
      std::cout << answer(agent, *line) << std::endl;
      has_more = transmit(device, link, frame);
    }
  }
}

}  // namespace mrc::agent
