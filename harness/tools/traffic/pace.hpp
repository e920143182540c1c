// When each frame of a stream is due.
//
// This folder makes and replays traffic (docs/traffic.md). It opens no port: `Sender` is given its own. Read
// `Generator` and `Sender` first, and for a replay that is judged, `Recording`.
#pragma once

#include <variant>

#include "reference/wire/types.hpp"

namespace mrc::traffic {

struct TopSpeed {};
/// The times that the frames have, so many times as fast.
struct AsRecorded {
  double speed = 1;
};
enum class FrameRate : std::uint64_t {};
using Pace = std::variant<TopSpeed, AsRecorded, BitRate, FrameRate>;

class Schedule {
 public:
  explicit Schedule(Pace pace) : pace_(pace) {}

  /// When the next frame is due, from the start. It is never before the last.
  Duration next(std::size_t size, Instant recorded = {});

 private:
  Pace pace_;
  std::optional<Instant> previous_;
  double due_ns_ = 0;
};

}  // namespace mrc::traffic
