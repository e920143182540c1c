#include "harness/testbed/link_capture.hpp"

namespace mrc::testbed {

LinkCapture::LinkCapture(const std::filesystem::path& path, std::string_view comment,
                         std::uint32_t snap_length)
    : file_(path), writer_(comment, snap_length) {}

fabric::Tap LinkCapture::tap(const fabric::Place& place) {
  return {place, [this](Instant time, const fabric::Place& cable, bool upward, Bytes frame) {
            using Direction = capture::PcapngWriter::Direction;
            const auto [entry, is_new] = interfaces_.try_emplace(to_string(cable));
            if (is_new) {
              entry->second = writer_.add_interface(entry->first);
            }
            writer_.add(time, entry->second, upward ? Direction::outbound : Direction::inbound, frame);
            file_.append(writer_.take_bytes());
            ++frames_;
          }};
}

std::uint64_t LinkCapture::finish() {
  // libpcap refuses a file without an interface.
  if (interfaces_.empty()) {
    writer_.add_interface("idle");
  }
  file_.append(writer_.take_bytes());
  file_.commit();
  return frames_;
}

}  // namespace mrc::testbed
