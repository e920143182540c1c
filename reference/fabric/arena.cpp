#include "reference/fabric/arena.hpp"

#include <sys/mman.h>

#include <new>

namespace mrc::fabric {

Arena::Arena(std::size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw std::bad_alloc();
  }
  madvise(start, size, MADV_HUGEPAGE);
  block_ = {static_cast<std::uint8_t*>(start), size};
}

Arena::~Arena() {
  munmap(block_.data(), block_.size());
}

}  // namespace mrc::fabric
