// The memory on the device at which the tester aims its writes: a registered region full of canaries, with
// more canaries on both sides of it.
#pragma once

#include "conformance/tester/agent.hpp"
#include "conformance/tester/message.hpp"

namespace mrc::tester {

/// No payload holds this byte.
inline constexpr std::uint8_t canary = 0xA5;

/// Eight bytes of a payload, with a 0 in the place of each canary.
constexpr std::uint64_t without_canaries(std::uint64_t bytes) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  constexpr std::uint64_t low_bits = 0x7F * each_byte;
  const std::uint64_t difference = bytes ^ canary * each_byte;
  // The sum carries into a byte's top bit if any of its other bits differs.
  const std::uint64_t is_other = (((difference & low_bits) + low_bits) | difference) >> 7U & each_byte;
  return bytes & is_other * 0xFF;
}

/// Throws RigError if the agent returns another length.
Buffer read_memory(Agent& agent, std::uint64_t address, std::size_t length);

class TargetRegion {
 public:
  /// With room for `messages` of `length` bytes each.
  TargetRegion(Agent& agent, std::uint32_t messages, std::uint32_t length);

  Extent extent() const { return extent_; }
  MemoryKey r_key() const { return r_key_; }
  /// The address of the next `length` bytes, with canaries before and after.
  std::uint64_t take(std::uint32_t length);
  bool has_room_for(std::uint32_t length) const;
  /// From the start to the end of what has been taken.
  Extent taken() const { return {extent_.address, used_}; }

  /// Whether the payload of this write is in memory now.
  bool holds(const wire::Packet& write);
  /// Whether every byte that this write aims at is still a canary.
  bool is_untouched(const wire::Packet& write);
  /// Whether `snapshot`, a copy of taken(), has the message.
  bool shows(Bytes snapshot, const Message& message) const;

  struct Mismatch {
    std::ptrdiff_t offset;  ///< From the message's address.
    std::uint8_t expected;
    std::uint8_t found;
  };
  /// The first wrong byte in the message or in the canaries around it.
  std::optional<Mismatch> compare(const Message& message);

 private:
  Agent& agent_;
  Extent extent_;
  MemoryKey r_key_{};
  std::uint32_t used_ = 0;
};

}  // namespace mrc::tester
