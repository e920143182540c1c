// Open points: places where the specification can be read in more than one way (docs/open-points.md).
#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "reference/wire/types.hpp"

namespace mrc {

/// The value is the point's number: `bitmap_order` is A7.
enum class OpenPoint : std::uint8_t {
  pdcid_order = 2,
  beyond_window = 3,
  static_mpr = 4,
  eeth_size = 6,
  bitmap_order = 7,
  entropy_halves = 8,
  first_msn = 11,
  highest_psn = 17,
  duplicate_bytes = 18,
  ev_probes = 19,
};

enum class Reading : std::uint8_t {
  requestor_first,
  responder_first,
  silent_drop,
  window_nack,
  mpr_zero,
  mpr_static,
  eeth_36,
  eeth_32,
  lsb_first,
  msb_first,
  label_high,
  port_high,
  msn_one,
  msn_zero,
  cack_plus_range,
  one_more,
  duplicates_ignored,
  duplicates_counted,
  ev_probes_answered,
  ev_probes_ignored,
};

struct ReadingInfo {
  Reading reading;
  OpenPoint point;
  std::string_view name;  ///< As profiles and reports spell it.
  std::string_view meaning;
};

/// In the order of `Reading`. A point's first entry is the reference's default.
std::span<const ReadingInfo> all_readings();
const ReadingInfo& info(Reading reading);
std::vector<OpenPoint> all_open_points();
std::vector<Reading> readings_of(OpenPoint point);
/// For example "A7".
std::string to_string(OpenPoint point);

/// A set of readings: those that one device takes, or those that a tester still accepts.
class Readings {
 public:
  static Readings first();
  static Readings any();

  bool has(Reading reading) const { return set_[raw(reading)]; }
  /// Makes `reading` the only one of its point.
  void choose(Reading reading);
  void rule_out(Reading reading) { set_.reset(raw(reading)); }
  /// The members that belong to `point`.
  std::vector<Reading> of(OpenPoint point) const;
  /// The first member that belongs to `point`, of which there is at least one.
  Reading operator[](OpenPoint point) const;

 private:
  std::bitset<64> set_;
};

}  // namespace mrc
