// A whole pcapng file of our own in memory, with the names, directions and comments that a `Record` lacks.
#pragma once

#include "harness/io/capture/pcapng_writer.hpp"

namespace mrc::capture {

struct AnnotatedFrame {
  Instant time;
  std::uint16_t interface = 0;
  PcapngWriter::Direction direction = PcapngWriter::Direction::inbound;
  Buffer bytes;
  std::uint32_t length = 0;  ///< On the wire.
  std::string comment;
  LinkType link = LinkType::ethernet;
};

struct Annotated {
  std::string comment;
  std::vector<std::string> interfaces;
  std::vector<AnnotatedFrame> frames;
};

/// Throws Unreadable.
Annotated read_annotated(const std::string& path);
std::string to_pcapng(const Annotated& file);

}  // namespace mrc::capture
