// The simulator's agenda.
#pragma once

#include <bit>
#include <map>

#include "reference/wire/types.hpp"

namespace mrc::fabric {

/// Events come out by time and, at the same time, in the order in which they went in. So a run depends on
/// nothing but its seed.
///
/// Nearly all are due within a link's latency. Those wait on a wheel with one list for each nanosecond, which
/// costs far less than a heap.
template <class Event>
class EventQueue {
 public:
  /// Instant::max() if the queue is empty.
  Instant next_time() const { return next_; }

  /// `time` is not before that of the last event that came out.
  void push(Instant time, Event event) {
    next_ = std::min(next_, time);
    if (time - present_ >= Duration(slot_count)) {
      far_.emplace(time, event);
      return;
    }
    if (vacant_ == none) {
      vacant_ = static_cast<std::uint32_t>(nodes_.size());
      nodes_.push_back({event, none});
    }
    const std::uint32_t node = vacant_;
    vacant_ = nodes_[node].next;
    nodes_[node] = {event, none};

    const std::size_t index = slot_of(time);
    Slot& slot = slots_[index];
    (slot.first == none ? slot.first : nodes_[slot.last].next) = node;
    slot.last = node;
    occupied_[index / 64] |= std::uint64_t{1} << index % 64;
    ++on_wheel_;
  }

  /// The queue is not empty.
  Event pop() {
    present_ = next_;
    // Of two events at one time, the far one went in first.
    const Event event = far_time() == present_ ? far_.extract(far_.begin()).mapped() : pop_wheel();
    next_ = std::min(far_time(), wheel_time());
    return event;
  }

 private:
  static constexpr std::size_t slot_count = 4096;
  static constexpr std::uint32_t none = UINT32_MAX;

  struct Node {
    Event event;
    std::uint32_t next;
  };
  struct Slot {
    std::uint32_t first = none;
    std::uint32_t last = none;
  };

  static std::size_t slot_of(Instant time) {
    return static_cast<std::size_t>(time.time_since_epoch().count()) % slot_count;
  }

  Event pop_wheel() {
    const std::size_t index = slot_of(present_);
    const std::uint32_t node = slots_[index].first;
    slots_[index].first = nodes_[node].next;
    if (slots_[index].first == none) {
      occupied_[index / 64] &= ~(std::uint64_t{1} << index % 64);
    }
    nodes_[node].next = vacant_;
    vacant_ = node;
    --on_wheel_;
    return nodes_[node].event;
  }

  Instant far_time() const { return far_.empty() ? Instant::max() : far_.begin()->first; }

  Instant wheel_time() const {
    for (Instant time = present_; on_wheel_ > 0;) {
      const std::size_t index = slot_of(time);
      if (const std::uint64_t rest = occupied_[index / 64] >> index % 64; rest != 0) {
        return time + Duration(std::countr_zero(rest));
      }
      time += Duration(64 - index % 64);
    }
    return Instant::max();
  }

  Instant present_;
  Instant next_ = Instant::max();
  std::multimap<Instant, Event> far_;
  std::vector<Slot> slots_{slot_count};
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::vector<Node> nodes_;
  std::uint32_t vacant_ = none;  ///< The first of a list of nodes.
  std::size_t on_wheel_ = 0;
};

}  // namespace mrc::fabric
