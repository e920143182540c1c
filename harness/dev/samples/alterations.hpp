// What mirrors, taps, dumpers and tools do to frames and files, each as a step that can follow the others.
#pragma once

#include "harness/dev/samples/exchange.hpp"
#include "harness/io/capture/record.hpp"

namespace mrc::samples {

struct Capture {
  struct Frame {
    Instant time;
    Buffer bytes;
    wire::Offsets at;
    bool is_request = false;
    std::size_t file = 0;
  };

  /// Requires frames without a VLAN tag.
  explicit Capture(const Shots& shots);
  std::vector<std::string> to_files() const;

  std::vector<Frame> frames;
  capture::LinkType link = capture::LinkType::ethernet;
  std::uint32_t snap_length = 0;
};

struct Alteration {
  std::string_view name;
  /// Every verdict stays as it was.
  bool loses_nothing;
  void (*apply)(Capture&);
};

/// Two may be applied in this order.
std::span<const Alteration> all_alterations();

}  // namespace mrc::samples
