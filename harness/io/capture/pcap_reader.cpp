// The classic format (draft-ietf-opsawg-pcap).
#include <fmt/format.h>

#include "harness/io/capture/reader.hpp"
#include "harness/io/capture/unwrap.hpp"

namespace mrc::capture {
namespace {

constexpr std::uint32_t microsecond_magic = 0xA1B2C3D4;
constexpr std::uint32_t nanosecond_magic = 0xA1B23C4D;
constexpr std::size_t file_header_size = 24;
constexpr std::size_t record_header_size = 16;

/// Empty unless `start` is a magic number.
std::optional<ByteOrder> order_of(Bytes start) {
  for (const ByteOrder order : {ByteOrder{false}, ByteOrder{true}}) {
    const auto magic = order.load<std::uint32_t>(start, 0);
    if (magic == microsecond_magic || magic == nanosecond_magic) {
      return order;
    }
  }
  return std::nullopt;
}

class PcapReader : public Reader {
 public:
  PcapReader(ByteSource source, ByteOrder order) : source_(std::move(source)) { read_header(order); }

  bool next(Record& record) override {
    // Files may follow one another. As a record's time, the magic number would be in the year 2055.
    for (Bytes start = source_.peek(4); start.size() == 4 && order_of(start); start = source_.peek(4)) {
      read_header(*order_of(start));
    }
    if (source_.peek(1).empty()) {
      return false;
    }
    const Bytes header = source_.take(record_header_size);
    const auto captured = order_.load<std::uint32_t>(header, 8);
    check_frame_size(captured);
    record.time = Instant(std::chrono::seconds(order_.load<std::uint32_t>(header, 0)) +
                          order_.load<std::uint32_t>(header, 4) * tick_);
    record.length = std::max(captured, order_.load<std::uint32_t>(header, 12));
    record.link = link_;
    record.interface = 0;
    record.bytes = source_.take(captured);
    return true;
  }

 private:
  void read_header(ByteOrder order) {
    order_ = order;
    if (source_.peek(file_header_size).size() < file_header_size) {
      throw EndsEarly("it ends inside its pcap header");
    }
    const Bytes header = source_.take(file_header_size);
    tick_ = Duration(order_.load<std::uint32_t>(header, 0) == nanosecond_magic ? 1 : 1000);
    if (const auto major = order_.load<std::uint16_t>(header, 4); major != 2) {
      throw Unreadable(fmt::format("it is pcap version {}, and only version 2 can be read", major));
    }
    // The upper bits say whether frames have an FCS, which the IP length shows anyway.
    link_ = static_cast<LinkType>(order_.load<std::uint32_t>(header, 20) & 0xFFFFU);
    if (!is_known(link_)) {
      throw Unreadable(describe_unknown(link_));
    }
  }

  ByteSource source_;
  ByteOrder order_;
  Duration tick_{};
  LinkType link_{};
};

}  // namespace

std::unique_ptr<Reader> open_pcap(ByteSource& source) {
  const std::optional<ByteOrder> order = order_of(source.peek(4));
  return order ? std::make_unique<PcapReader>(std::move(source), *order) : nullptr;
}

}  // namespace mrc::capture
