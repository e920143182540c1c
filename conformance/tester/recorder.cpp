#include "conformance/tester/recorder.hpp"

#include <fmt/format.h>

#include "reference/wire/encode.hpp"

namespace mrc::tester {

Recorder::Recorder(std::span<const PlaneLink> links, Clock& clock, const Profile& profile, Seed seed)
    : Judge(profile.readings),
      links_(links),
      clock_(clock),
      profile_(profile),
      random_(seed),
      last_drain_(clock.now()),
      lost_at_start_(frames_lost()) {}

FrameNumber Recorder::send(const wire::Packet& packet, Plane plane) {
  return send(encode(packet), plane);
}

FrameNumber Recorder::send(Buffer frame, Plane plane) {
  if (raw(plane) >= links_.size()) {
    throw std::out_of_range("the rig has no such port");
  }
  // After long calls the monitor would take the replies that wait at the ports for missing.
  if (now() - profile_.timing.reply / 2 > last_drain_) {
    drain();
  }
  const Record& sent = record(now(), plane, Direction::to_device, std::move(frame));
  links_[raw(plane)].port.send(sent.bytes);
  return sent.number;
}

void Recorder::send_again(const Record& sent, Duration delay) {
  due_.emplace(now() + delay, &sent);
  last_due_ = std::max(last_due_, now() + delay);
}

const Record& Recorder::record(Instant time, Plane plane, Direction direction, Buffer frame) {
  if (trace_.size() >= max_frames) {
    throw Stop(Verdict::error, fmt::format("The link carried more than {} frames in one case", max_frames));
  }
  Record& record = trace_.emplace_back(next_frame(), time, plane, direction, std::move(frame));
  examine(record);
  return record;
}

/// The planes are merged by time, a batch at a time, so that a flood cannot fill memory.
void Recorder::drain() {
  constexpr std::size_t most_from_a_plane = 4096;
  std::vector<std::pair<Plane, Arrival>> batch;
  last_drain_ = Instant::max();
  do {
    batch.clear();
    for (std::size_t plane = 0; plane < links_.size(); ++plane) {
      for (std::size_t taken = 0; taken < most_from_a_plane; ++taken) {
        std::optional<Arrival> arrival = links_[plane].port.receive();
        if (!arrival) {
          break;
        }
        batch.emplace_back(static_cast<Plane>(plane), std::move(*arrival));
      }
    }
    // Sorting allocates, and most batches come from one plane.
    const auto is_earlier = [](const auto& a, const auto& b) { return a.second.time < b.second.time; };
    if (!std::is_sorted(batch.begin(), batch.end(), is_earlier)) {
      std::stable_sort(batch.begin(), batch.end(), is_earlier);
    }
    for (auto& [plane, arrival] : batch) {
      record(arrival.time, plane, Direction::from_device, std::move(arrival.frame));
    }
  } while (!batch.empty());
  last_drain_ = now();
}

bool Recorder::wait_until(const std::function<bool()>& condition, Instant deadline) {
  while (true) {
    // The clock is read first, so that a stall of the tester's cannot hide what arrived in time.
    const bool last_look = now() >= deadline;
    drain();
    for (; !due_.empty() && due_.begin()->first <= now(); due_.erase(due_.begin())) {
      send(due_.begin()->second->bytes, due_.begin()->second->plane);
    }
    if (condition()) {
      return true;
    }
    if (last_look) {
      return false;
    }
    clock_.advance(due_.empty() ? deadline : std::min(deadline, due_.begin()->first));
  }
}

bool Recorder::wait_until(const std::function<bool()>& condition) {
  return wait_until(condition, now() + profile().timing.reply);
}

void Recorder::settle() {
  const Duration time = profile().timing.settle;
  pause(time);
  while (now() < last_due_ + time) {
    pause(last_due_ + time - now());
  }
}

void Recorder::pause(Duration time) {
  wait_until([] { return false; }, now() + time);
}

std::uint64_t Recorder::frames_lost() const {
  std::uint64_t lost = 0;
  for (const PlaneLink& link : links_) {
    lost += link.port.lost();
  }
  return lost;
}

void Recorder::check_ports() {
  if (const std::uint64_t lost = frames_lost() - lost_at_start_; lost > 0) {
    doubt_everything(fmt::format("The tester's own port lost {} frames", lost));
  }
}

}  // namespace mrc::tester
