// The simulator's agenda.
#pragma once

#include <algorithm>

#include "reference/wire/types.hpp"

namespace mrc::fabric {

/// Events come out by time and, at the same time, in the order in which they went in. So a run depends on
/// nothing but its seed.
template <class Event>
class EventQueue {
 public:
  bool empty() const { return heap_.empty(); }
  Instant next_time() const { return heap_.front().time; }

  void push(Instant time, Event event) {
    heap_.push_back({time, pushed_++, event});
    std::push_heap(heap_.begin(), heap_.end(), later);
  }

  Event pop() {
    std::pop_heap(heap_.begin(), heap_.end(), later);
    const Event event = heap_.back().event;
    heap_.pop_back();
    return event;
  }

 private:
  struct Entry {
    Instant time;
    std::uint64_t order;
    Event event;
  };
  static constexpr auto later = [](const Entry& a, const Entry& b) {
    return a.time != b.time ? a.time > b.time : a.order > b.order;
  };

  std::vector<Entry> heap_;
  std::uint64_t pushed_ = 0;
};

}  // namespace mrc::fabric
