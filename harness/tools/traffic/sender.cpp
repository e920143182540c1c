#include "harness/tools/traffic/sender.hpp"

#include <fmt/format.h>

#include <thread>

#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::traffic {

using namespace std::chrono_literals;
using ports::wall_now;

Sender::Sender(std::vector<ports::RawPort*> ports, std::optional<Duration> limit)
    : ports_(std::move(ports)), limit_(limit.value_or(Duration::max())) {
  for (const ports::RawPort* port : ports_) {
    for (const Instant deadline = wall_now() + port->link_timeout(); !port->has_link();
         std::this_thread::sleep_for(10ms)) {
      ports::throw_if_interrupted();
      if (wall_now() > deadline) {
        throw tester::RigError(
            fmt::format("{} has no link; check its cable, and that its far end is up", port->name()));
      }
    }
  }
}

std::optional<MutableBytes> Sender::claim(std::size_t port, Duration due, std::size_t size) {
  ports::RawPort* out = admit(port, due, size);
  return out != nullptr ? std::optional(out->claim(size)) : std::nullopt;
}

bool Sender::queue(std::size_t port, Duration due, Bytes frame) {
  ports::RawPort* out = admit(port, due, frame.size());
  if (out != nullptr) {
    out->queue(frame);
  }
  return out != nullptr;
}

ports::RawPort* Sender::admit(std::size_t port, Duration due, std::size_t size) {
  if (queued_ == ports::RawPort::burst * ports_.size()) {
    flush();
  }
  const Instant now = wall_now();
  start_ = start_.value_or(now);
  if (std::max(now - *start_, due) > limit_ || ports::interrupted() ||
      (now - *start_ < due && !wait_until(*start_ + due))) {
    return nullptr;
  }
  totals_.elapsed = (now - *start_ < due ? wall_now() : now) - *start_;
  if (due > 0ns) {
    totals_.lateness = std::max(totals_.lateness, totals_.elapsed - due);
  }
  ++queued_;
  ++totals_.frames;
  totals_.bytes += size;
  return ports_[port % ports_.size()];
}

bool Sender::wait_until(Instant time) {
  // A sleep ends up to this late, so the rest is spun away.
  constexpr Duration slack = 200us;
  flush();
  for (Duration left = time - wall_now(); left > 0ns; left = time - wall_now()) {
    if (ports::interrupted()) {
      return false;
    }
    if (left > slack) {
      std::this_thread::sleep_for(std::min<Duration>(left - slack, 50ms));
    }
  }
  return true;
}

void Sender::flush() {
  queued_ = 0;
  for (ports::RawPort* port : ports_) {
    port->flush();
    if (port->unsent() > 0 && !ports::interrupted()) {
      throw tester::RigError(
          fmt::format("{} stopped taking frames after about {}; check its link, and the MTU at its far end",
                      port->name(), totals_.frames));
    }
  }
}

Totals Sender::finish() {
  flush();
  totals_.elapsed = wall_now() - start_.value_or(wall_now());
  return totals_;
}

}  // namespace mrc::traffic
