// What every capture format comes down to.
#pragma once

#include <stdexcept>
#include <string>

#include "reference/wire/types.hpp"

namespace mrc::capture {

/// A file that cannot be read, or not any further. The message names the cause, but not the file.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The file stops inside a record, as when a capture is killed. What came before is sound.
class EndsEarly : public Unreadable {
 public:
  using Unreadable::Unreadable;
};

/// libpcap's own limit.
inline constexpr std::size_t max_frame_size = 262'144;
inline constexpr std::size_t max_interfaces = 1024;

/// The LINKTYPE_ numbers that can be read. A record can hold any other value too.
enum class LinkType : std::uint16_t {
  ethernet = 1,
  raw_12 = 12,  ///< DLT_RAW, which some writers put in files.
  raw_14 = 14,  ///< DLT_RAW of OpenBSD.
  raw = 101,
  cooked = 113,
  ppi = 192,
  erf = 197,
  ipv4 = 228,
  ipv6 = 229,
  cooked2 = 276
};

struct Record {
  /// Valid until the next record is read.
  Bytes bytes;
  /// Before the snap length was applied.
  std::uint32_t length = 0;
  Instant time;
  LinkType link = LinkType::ethernet;
  std::uint16_t interface = 0;
};

}  // namespace mrc::capture
