// Writes the frames on some of a fabric's cables to a pcapng file, as they pass.
#pragma once

#include "harness/io/capture/pcapng_writer.hpp"
#include "harness/report/output_file.hpp"
#include "reference/fabric/network.hpp"

namespace mrc::testbed {

/// Each cable is an interface. Frames towards the spines are marked as outbound.
class LinkCapture {
 public:
  LinkCapture(const std::filesystem::path& path, std::string_view comment, std::uint32_t snap_length);

  /// The capture outlives the tap.
  fabric::Tap tap(const fabric::Place& place);
  /// Returns the number of frames.
  std::uint64_t finish();

 private:
  report::OutputFile file_;
  capture::PcapngWriter writer_;
  std::map<std::string, capture::PcapngWriter::Interface> interfaces_;
  std::uint64_t frames_ = 0;
};

}  // namespace mrc::testbed
