#include "harness/io/ports/raw_port.hpp"

#include <fmt/format.h>
#include <net/if.h>
#include <sched.h>

#include <utility>

#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::ports {

MutableBytes RawPort::claim(std::size_t size) {
  if (queued_ == burst) {
    send_burst();
  }
  const MutableBytes room = place(queued_, size);
  ++queued_;
  return room;
}

void RawPort::flush() {
  send_burst();
  if (const std::optional<std::size_t> size = std::exchange(too_long_, std::nullopt)) {
    const bool can_be_raised = if_nametoindex(name_.c_str()) != 0 && *size <= 9000;
    throw FrameTooLong(
        fmt::format("a frame of {} bytes exceeds the MTU of {}{}", *size, name_,
                    can_be_raised ? fmt::format("; try: ip link set {} mtu 9000", name_) : ""));
  }
}

void RawPort::send_burst() {
  const std::size_t end = std::exchange(queued_, 0);
  std::optional<Instant> give_up;
  for (std::size_t first = 0; first < end;) {
    if (const std::size_t taken = transmit(first, end); taken > 0) {
      first += taken;
      give_up.reset();
    } else if (!give_up) {
      give_up = wall_now() + patience_;
    } else if (wall_now() < *give_up && !interrupted()) {
      sched_yield();
    } else {
      discard(first, end);
      unsent_ += end - first;
      return;
    }
  }
}

void RawPort::reject_as_too_long(std::size_t size) {
  too_long_ = size;
  ++unsent_;
}

}  // namespace mrc::ports
