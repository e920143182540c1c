// One of several equal parts of a job (docs/publishing.md).
#pragma once

#include <cstdint>
#include <vector>

namespace mrc {

struct Shard {
  std::uint32_t index = 1;  ///< From 1 to `count`.
  std::uint32_t count = 1;

  /// The items are dealt to the shards in turn.
  bool has(std::size_t item) const { return item % count == index - 1; }

  template <class T>
  std::vector<T> of(const std::vector<T>& all) const {
    std::vector<T> part;
    for (std::size_t item = index - 1; item < all.size(); item += count) {
      part.push_back(all[item]);
    }
    return part;
  }
};

}  // namespace mrc
