#include "reference/endpoint/memory.hpp"

namespace mrc::endpoint {

MemoryKey MemoryTable::add(MutableBytes bytes, std::uint64_t address, Access access, Domain domain) {
  for (std::uint32_t lowest = 1;; ++lowest) {
    const MemoryKey key{lowest_free_ ? lowest : static_cast<std::uint32_t>(random_.next())};
    if (regions_.try_emplace(key, Region{bytes, address, access, domain}).second) {
      return key;
    }
  }
}

std::optional<MutableBytes> MemoryTable::find(MemoryKey key, std::uint64_t address, std::size_t length,
                                              Access access, Domain domain) const {
  const auto found = regions_.find(key);
  if (found == regions_.end() || found->second.domain != domain) {
    return std::nullopt;
  }
  const Region& region = found->second;
  // An address below the region wraps to a huge offset, and fails like one above it.
  const std::uint64_t offset = address - region.address;
  if (offset > region.bytes.size() || length > region.bytes.size() - offset ||
      (access == Access::remote_write && region.access != Access::remote_write)) {
    return std::nullopt;
  }
  return region.bytes.subspan(offset, length);
}

}  // namespace mrc::endpoint
