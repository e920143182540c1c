// Puts records that are a little out of order into the order of their timestamps.
#pragma once

#include "harness/io/capture/merger.hpp"

namespace mrc::capture {

class Sorter {
 public:
  /// How far back a record can be moved. Across a longer step, the order of the files stays.
  static constexpr Duration reach = std::chrono::milliseconds(250);
  static constexpr std::size_t most_bytes = 32 << 20;

  bool is_ready() const;
  bool empty() const { return heap_.empty(); }
  void push(const MergedRecord& record);
  /// The earliest. Requires that it is not empty.
  KeptRecord pop();

 private:
  struct Entry {
    std::uint64_t steps;  ///< The long steps back before it.
    KeptRecord kept;
  };
  static bool is_later(const Entry& a, const Entry& b);

  std::vector<Entry> heap_;
  std::size_t bytes_ = 0;
  std::uint64_t steps_ = 0;
  Instant latest_ = Instant::min();
};

}  // namespace mrc::capture
