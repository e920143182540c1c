// How a device reads the open points, and where two such readings do not go together.
#pragma once

#include "harness/report/open_points.hpp"
#include "harness/tools/interop/exercise.hpp"

namespace mrc::interop {

using report::readings_in;
using report::ReadingsSeen;
/// Adds to each side's readings what its frames show, and what its profile pins or sets.
void learn(const Exercise& exercise, const Members& members, BySide<ReadingsSeen>& readings_seen);

/// A `clash` needs no more than a device that reads what it writes. A `risk` needs one that is strict too.
enum class Outlook : std::uint8_t { unknown, risk, clash };
constexpr auto names_of(Outlook /*tag*/) {
  return std::to_array<std::string_view>({"unknown", "risk", "clash"});
}

/// What a difference can spoil.
enum class Reach : std::uint8_t { everything, recovery, immediates, speed };

struct Difference {
  OpenPoint point;
  BySide<std::string_view> readings;  ///< Empty where none was seen.
  Outlook outlook;
  Reach reach;
  std::string_view effect;

  /// For example "A1 (the UDP port): 4971 against 4791".
  std::string summary() const;
  /// For example "the UDP port is 4971". Empty where no reading was seen.
  std::string meaning(Side side) const;
};

/// The worst first. A point that a side has not shown is `unknown`.
std::vector<Difference> predict(const BySide<ReadingsSeen>& readings_seen);

report::Document summary(const BySide<std::string>& names, const std::vector<Difference>& prediction);
/// A prediction passes only if it knows the points that can spoil everything or recovery.
ExitCode exit_code_of(const std::vector<Difference>& prediction);

}  // namespace mrc::interop
