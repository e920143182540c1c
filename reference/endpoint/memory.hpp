// Registered memory: keys that give bounded access to bytes that the caller owns.
#pragma once

#include <optional>
#include <unordered_map>

#include "reference/wire/random.hpp"
#include "reference/wire/types.hpp"

namespace mrc::endpoint {

enum class Access : std::uint8_t { local, remote_write };

class MemoryTable {
 public:
  explicit MemoryTable(Seed seed) : random_(seed) {}

  /// Makes `bytes` reachable at `address`. They must outlive the table. The key is both l_key and r_key.
  MemoryKey add(MutableBytes bytes, std::uint64_t address, Access access);

  /// The bytes at [address, address + length), if one region holds them all and allows `access`.
  std::optional<MutableBytes> find(MemoryKey key, std::uint64_t address, std::size_t length,
                                   Access access) const;

 private:
  struct Region {
    MutableBytes bytes;
    std::uint64_t address;
    Access access;
  };

  Random random_;
  std::unordered_map<MemoryKey, Region> regions_;
};

}  // namespace mrc::endpoint
