#include "harness/capture/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mrc::capture {
namespace {

using namespace std::string_view_literals;

std::string describe_foreign(Bytes start) {
  constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"\xFD"
       "7zXZ",
       "it is compressed with xz; pipe it in through xzcat"},
      {"BZh", "it is compressed with bzip2; pipe it in through bzcat"},
      {"\x04\x22\x4D\x18", "it is compressed with lz4; pipe it in through lz4cat"},
      {"\x1F\x8B", "it is compressed twice; unpack it once"},
      {"PK\x03\x04", "it is a zip archive; unpack it"},
      {"snoop\0"sv, "it is a snoop capture; convert it with editcap -F pcapng"},
      {"GMBU", "it is a Network Monitor capture; convert it with editcap -F pcapng"},
      {"\x34\xCD\xB2\xA1", "it is a modified pcap; convert it with editcap -F pcapng"},
  });
  const std::string text(start.begin(), start.end());
  for (const auto& [magic, advice] : known) {
    if (text.starts_with(magic)) {
      return std::string(advice);
    }
  }
  if (text.find("ustar") == 257) {
    return "it is a tar archive; unpack it";
  }
  if (std::ranges::all_of(start,
                          [](std::uint8_t c) { return std::isprint(c) != 0 || std::isspace(c) != 0; })) {
    return "it is text, not pcap or pcapng; capture with tcpdump -w, or convert a hex dump with text2pcap";
  }
  return fmt::format("it is neither pcap nor pcapng; it starts with the bytes {:02x}",
                     fmt::join(start.first(std::min<std::size_t>(start.size(), 4)), " "));
}

}  // namespace

std::unique_ptr<Reader> open_reader(Producer producer) {
  ByteSource source = decompressed(ByteSource(std::move(producer)));
  if (source.peek(1).empty()) {
    throw Unreadable("it is empty");
  }
  for (const auto open : {open_pcap, open_pcapng}) {
    if (std::unique_ptr<Reader> reader = source.peek(4).size() == 4 ? open(source) : nullptr) {
      return reader;
    }
  }
  throw Unreadable(describe_foreign(source.peek(512)));
}

void check_frame_size(std::size_t size) {
  if (size > max_frame_size) {
    throw Unreadable(fmt::format(
        "a record claims {} bytes, and the limit is {}; the file is probably damaged", size, max_frame_size));
  }
}

}  // namespace mrc::capture
