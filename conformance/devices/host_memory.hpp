// The buffers that an agent keeps for the tester. Every access is checked against their bounds.
#pragma once

#include <map>

#include "conformance/tester/agent.hpp"

namespace mrc::devices {

/// Each call throws Refused if it is out of bounds.
class HostMemory {
 public:
  /// How much the buffers may hold together.
  static constexpr std::uint64_t limit = std::uint64_t{1} << 30U;

  /// Made-up addresses are far apart, and keep a run from depending on where the heap is.
  enum class Addresses : std::uint8_t { made_up, real };
  explicit HostMemory(Addresses addresses) : addresses_(addresses) {}

  std::uint64_t allocate(std::uint32_t length, std::uint8_t fill);
  void clear();

  MutableBytes at(tester::Extent extent);
  Buffer read(tester::Extent extent);
  void write(std::uint64_t address, Bytes data);

 private:
  Addresses addresses_;
  std::map<std::uint64_t, Buffer> buffers_;  ///< By address.
  std::uint64_t allocated_ = 0;
};

}  // namespace mrc::devices
