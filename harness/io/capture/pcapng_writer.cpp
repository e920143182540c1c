#include "harness/io/capture/pcapng_writer.hpp"

namespace mrc::capture {
namespace {

using pcapng::Block;
using pcapng::Option;

/// Little-endian on every host, so that the same run gives the same file.
template <class Integer>
std::string number(Integer value) {
  std::string bytes;
  for (std::size_t i = 0; i < sizeof(Integer); ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

std::string padded(std::string bytes) {
  bytes.resize((bytes.size() + 3) / 4 * 4);
  return bytes;
}

std::string option(Option code, std::string_view value) {
  value = value.substr(0, 0xFFFF);
  return number(raw(code)) + number(static_cast<std::uint16_t>(value.size())) + padded(std::string(value));
}

}  // namespace

PcapngWriter::PcapngWriter(std::string_view comment, std::uint32_t snap_length) : snap_length_(snap_length) {
  constexpr std::uint16_t major = 1;
  constexpr std::uint16_t minor = 0;
  constexpr std::uint64_t unknown_length = ~std::uint64_t{0};
  add_block(Block::section_header, number(pcapng::byte_order_magic) + number(major) + number(minor) +
                                       number(unknown_length) + option(Option::comment, comment));
}

PcapngWriter::Interface PcapngWriter::add_interface(std::string_view name, LinkType link) {
  constexpr std::uint16_t reserved = 0;
  constexpr std::uint8_t nanoseconds = 9;
  add_block(Block::interface_description, number(raw(link)) + number(reserved) + number(snap_length_) +
                                              option(Option::interface_name, name) +
                                              option(Option::time_resolution, number(nanoseconds)));
  return Interface{interfaces_++};
}

void PcapngWriter::add(Instant time, Interface interface, Direction direction, Bytes frame,
                       std::string_view comment, std::uint32_t length) {
  const auto stamp = static_cast<std::uint64_t>(time.time_since_epoch().count());
  const Bytes kept = snap_length_ != 0 && frame.size() > snap_length_ ? frame.first(snap_length_) : frame;
  add_block(Block::enhanced_packet,
            number(raw(interface)) + number(static_cast<std::uint32_t>(stamp >> 32U)) +
                number(static_cast<std::uint32_t>(stamp)) + number(static_cast<std::uint32_t>(kept.size())) +
                number(std::max(length, static_cast<std::uint32_t>(frame.size()))) +
                padded({kept.begin(), kept.end()}) +
                option(Option::packet_flags, number(std::uint32_t{raw(direction)})) +
                (comment.empty() ? "" : option(Option::comment, comment)));
}

void PcapngWriter::add_block(Block type, const std::string& body) {
  const std::string end = option(Option::end, "");
  const std::string length = number(static_cast<std::uint32_t>(body.size() + end.size() + 12));
  bytes_ += number(raw(type)) + length + body + end + length;
}

}  // namespace mrc::capture
