// Goodput and queue depth over a run whose length is not known beforehand.
#pragma once

#include "reference/fabric/network.hpp"

namespace mrc::fabric {

struct Sample {
  Duration end;                          ///< It starts where the one before ends.
  std::vector<std::uint64_t> delivered;  ///< Since the start of the run, by workload.
  ByTier peak_depths;
};

/// Keeps between 128 and 256 samples of equal length, by joining neighbours whenever it is full.
class History {
 public:
  Instant next_due() const { return Instant(interval_ * (std::ssize(samples_) + 1)); }
  const std::vector<Sample>& samples() const { return samples_; }

  /// Only the last sample may end before it is due.
  void add(Sample sample) {
    samples_.push_back(std::move(sample));
    if (samples_.size() < capacity) {
      return;
    }
    for (std::size_t i = 0; i < capacity / 2; ++i) {
      Sample joined = std::move(samples_[2 * i + 1]);
      std::ranges::transform(joined.peak_depths, samples_[2 * i].peak_depths, joined.peak_depths.begin(),
                             [](std::uint64_t a, std::uint64_t b) { return std::max(a, b); });
      samples_[i] = std::move(joined);
    }
    samples_.resize(capacity / 2);
    interval_ *= 2;
  }

 private:
  static constexpr std::size_t capacity = 256;

  Duration interval_ = std::chrono::microseconds(2);
  std::vector<Sample> samples_;
};

}  // namespace mrc::fabric
