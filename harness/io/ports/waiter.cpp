#include "harness/io/ports/waiter.hpp"

#include <sched.h>

#include "harness/io/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_wait = 100ms;
constexpr Duration quiet_before_nap = 2ms;
constexpr Duration nap = 20us;
/// Polled ports are looked at far more often than this, since a system call costs as much as a frame.
constexpr Duration look_interval = 20us;

bool is_any_ready(std::span<pollfd> descriptors, Duration patience) {
  const timespec timeout{.tv_nsec = std::clamp<Duration>(patience, 0ns, longest_wait).count()};
  return ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr) != 0;
}

}  // namespace

Waiter::Waiter(const RawPorts& ports, Idle idle) : idle_(idle) {
  for (const std::unique_ptr<RawPort>& port : ports) {
    ports_.push_back({.fd = port->descriptor(), .events = POLLIN});
    must_poll_ = must_poll_ || port->descriptor() < 0;
  }
}

void Waiter::wait(std::span<pollfd> others, Instant deadline, const std::function<bool()>& pump) {
  if (must_poll_) {
    poll_ports(others, std::min(deadline, wall_now() + longest_wait), pump);
    return;
  }
  std::vector<pollfd> descriptors(others.begin(), others.end());
  descriptors.insert(descriptors.end(), ports_.begin(), ports_.end());
  is_any_ready(descriptors, deadline - wall_now());
  std::copy_n(descriptors.begin(), others.size(), others.begin());
  pump();
}

void Waiter::poll_ports(std::span<pollfd> others, Instant deadline, const std::function<bool()>& pump) {
  for (pollfd& other : others) {
    other.revents = 0;
  }
  for (bool done = false; !done;) {
    done = pump();
    const Instant now = wall_now();
    last_frame_ = done ? now : last_frame_;
    done = done || now >= deadline;
    if (now - last_look_ >= look_interval) {
      last_look_ = now;
      const bool naps = !done && idle_ == Idle::nap && now - last_frame_ > quiet_before_nap;
      done = is_any_ready(others, naps ? nap : 0ns) || done;
      if (!done) {
        // The other end of the wire may be waiting for this core.
        sched_yield();
      }
    }
  }
}

}  // namespace mrc::ports
