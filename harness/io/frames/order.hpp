// Tells frames that were written out of order from frames that were stamped by two clocks.
#pragma once

#include <map>

#include "harness/io/frames/layout.hpp"

namespace mrc::frames {

class Order {
 public:
  /// In the order of the files.
  void add(const capture::Record& record);

  /// Frames that came after one whose time is more than `monitor::skew` later.
  std::uint64_t late_frames() const { return late_frames_; }
  /// One host's frames would all be in order if their times were moved by this much.
  std::optional<Duration> clock_offset() const;

 private:
  /// The least that time advances into a run of one host's frames, and out of it.
  struct Steps {
    Duration in = Duration::max();
    Duration out = Duration::max();
    std::uint64_t runs = 0;
  };

  std::map<IpAddress, Steps> hosts_;
  Steps* last_host_ = nullptr;
  Instant last_;
  Instant latest_ = Instant::min();
  std::uint64_t late_frames_ = 0;
  Layout layout_;
  Buffer room_;
};

}  // namespace mrc::frames
