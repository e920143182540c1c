// The totals of a capture over time, in bounded memory.
#pragma once

#include "harness/tools/check/check.hpp"

namespace mrc::check {

/// Keeps up to 256 samples of equal length, by dropping every other one whenever it is full.
class Timeline {
 public:
  /// Before the frame at `time` is counted.
  void advance(Instant time, const monitor::Counts& totals) {
    start_ = start_.value_or(time);
    latest_ = std::max(latest_, time - *start_);
    while (latest_ > interval_ * (std::ssize(samples_) + 1)) {
      samples_.push_back({interval_ * (std::ssize(samples_) + 1), totals});
      if (samples_.size() == 256) {
        std::erase_if(samples_,
                      [&](const Sample& sample) { return sample.end % (2 * interval_) != Duration::zero(); });
        interval_ *= 2;
      }
    }
  }

  std::vector<Sample> finish(const monitor::Counts& totals) {
    if (start_) {
      samples_.push_back({interval_ * (std::ssize(samples_) + 1), totals});
    }
    return std::move(samples_);
  }

 private:
  std::optional<Instant> start_;
  Duration latest_{};
  Duration interval_ = std::chrono::microseconds(1);
  std::vector<Sample> samples_;
};

}  // namespace mrc::check
