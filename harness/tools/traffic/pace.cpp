#include "harness/tools/traffic/pace.hpp"

#include <algorithm>
#include <utility>

namespace mrc::traffic {

Duration Schedule::next(std::size_t size, Instant recorded) {
  // A bit rate counts what a frame takes of an Ethernet line: its FCS, preamble and gap too.
  constexpr std::size_t line_overhead = 24;
  // A century, which keeps absurd timestamps from overflowing.
  constexpr double latest_ns = 3e18;
  const auto ns = [](Instant time) { return static_cast<long double>(time.time_since_epoch().count()); };
  const double due = std::visit(
      Overloaded{
          [](TopSpeed /*pace*/) { return 0.0; },
          [&](AsRecorded pace) {
            // Time goes back where a file starts again, or where two mirrors disagree.
            const Instant previous = std::exchange(previous_, recorded).value_or(recorded);
            return due_ns_ += static_cast<double>(std::max(ns(recorded) - ns(previous), 0.0L)) / pace.speed;
          },
          [&](BitRate rate) {
            return std::exchange(due_ns_,
                                 due_ns_ + static_cast<double>(size + line_overhead) / bytes_per_ns(rate));
          },
          [&](FrameRate rate) { return std::exchange(due_ns_, due_ns_ + 1e9 / static_cast<double>(rate)); }},
      pace_);
  return Duration(static_cast<std::int64_t>(std::min(due, latest_ns)));
}

}  // namespace mrc::traffic
