#include "harness/testbed/trace_capture.hpp"

#include <fmt/format.h>

#include "harness/io/capture/pcapng_writer.hpp"
#include "harness/report/escape.hpp"

namespace mrc::testbed {

std::string to_pcapng(std::string_view title, const tester::Trace& trace,
                      const std::multimap<FrameNumber, std::string>& comments,
                      const std::vector<std::string>& ports, std::uint32_t snap_length) {
  using Direction = capture::PcapngWriter::Direction;
  capture::PcapngWriter writer(report::printable(title), snap_length);
  const auto port_name = [&](std::size_t port) {
    return port < ports.size() ? ports[port] : fmt::format("plane{}", port);
  };
  std::vector<capture::PcapngWriter::Interface> planes{writer.add_interface(port_name(0))};
  for (const tester::Record& record : trace) {
    while (planes.size() <= raw(record.plane)) {
      planes.push_back(writer.add_interface(port_name(planes.size())));
    }
  }
  for (const tester::Record& record : trace) {
    std::string comment;
    for (auto [one, end] = comments.equal_range(record.number); one != end; ++one) {
      comment += (comment.empty() ? "" : "\n") + report::printable(one->second);
    }
    writer.add(record.time, planes[raw(record.plane)],
               record.direction == tester::Direction::to_device ? Direction::outbound : Direction::inbound,
               record.bytes, comment);
  }
  return writer.take_bytes();
}

}  // namespace mrc::testbed
