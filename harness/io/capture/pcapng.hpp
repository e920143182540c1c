// The numbers of the pcapng format (draft-ietf-opsawg-pcapng).
#pragma once

#include <cstdint>

namespace mrc::capture::pcapng {

inline constexpr std::uint32_t byte_order_magic = 0x1A2B3C4D;

enum class Block : std::uint32_t {
  interface_description = 1,
  obsolete_packet = 2,
  simple_packet = 3,
  interface_statistics = 5,
  enhanced_packet = 6,
  journal = 9,
  custom = 0xBAD,
  section_header = 0x0A0D0D0A,
  custom_not_copied = 0x40000BAD,
};

/// A code's meaning depends on its block.
enum class Option : std::uint16_t {
  end = 0,
  comment = 1,
  interface_name = 2,
  packet_flags = 2,
  packet_drop_count = 4,
  interface_drops = 5,
  system_drops = 7,
  time_resolution = 9,
  time_offset = 14,
};

}  // namespace mrc::capture::pcapng
