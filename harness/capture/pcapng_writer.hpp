// Writes Ethernet frames as pcapng, which libpcap can read but not write. It opens no file.
#pragma once

#include <string>

#include "reference/wire/types.hpp"

namespace mrc::capture {

class PcapngWriter {
 public:
  /// One interface for each plane, with timestamps in nanoseconds. Wireshark shows `comment` among the file's
  /// properties.
  PcapngWriter(std::size_t planes, std::string_view comment);

  enum class Direction : std::uint8_t { inbound = 1, outbound = 2 };
  /// `comment`, unless it is empty, is attached to the frame.
  void add(Instant time, Plane plane, Direction direction, Bytes frame, std::string_view comment = {});

  const std::string& bytes() const { return bytes_; }

 private:
  void add_block(std::uint32_t type, const std::string& body);

  std::string bytes_;
};

}  // namespace mrc::capture
