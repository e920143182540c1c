// One block of zeroed memory that is handed out in pieces.
#pragma once

#include <utility>

#include "reference/wire/types.hpp"

namespace mrc::fabric {

/// It asks for huge pages: with small ones, page faults take a third of a simulation's time.
class Arena {
 public:
  /// Throws std::bad_alloc.
  explicit Arena(std::size_t size);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// The pieces add up to no more than the size.
  MutableBytes take(std::size_t size) { return block_.subspan(std::exchange(used_, used_ + size), size); }

 private:
  MutableBytes block_;
  std::size_t used_ = 0;
};

}  // namespace mrc::fabric
