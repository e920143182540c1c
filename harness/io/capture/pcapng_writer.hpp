// Writes frames as pcapng, which libpcap can read but not write. It opens no file.
#pragma once

#include <string>
#include <utility>

#include "harness/io/capture/pcapng.hpp"
#include "harness/io/capture/record.hpp"

namespace mrc::capture {

class PcapngWriter {
 public:
  /// Wireshark shows `comment` among the file's properties. Frames are cut to `snap_length`, unless that is
  /// 0.
  explicit PcapngWriter(std::string_view comment, std::uint32_t snap_length = 0);

  enum class Interface : std::uint32_t {};
  /// Its timestamps are in nanoseconds.
  Interface add_interface(std::string_view name, LinkType link = LinkType::ethernet);

  enum class Direction : std::uint8_t { unknown = 0, inbound = 1, outbound = 2 };
  /// `comment`, unless it is empty, is attached to the frame. `length` is that of a frame which is cut
  /// already.
  void add(Instant time, Interface interface, Direction direction, Bytes frame, std::string_view comment = {},
           std::uint32_t length = 0);

  /// What has been added since the last call.
  std::string take_bytes() { return std::exchange(bytes_, {}); }

 private:
  void add_block(pcapng::Block type, const std::string& body);

  std::uint32_t snap_length_;
  std::uint32_t interfaces_ = 0;
  std::string bytes_;
};

}  // namespace mrc::capture
