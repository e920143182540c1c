// Open points: places where the specification can be read in more than one way (docs/open-points.md).
#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "reference/wire/types.hpp"

namespace mrc {

/// Some points of the manual ask two questions, and are two here. The first ten change what a tester sends or
/// expects, and an endpoint's profile can pin them. Those from `trimmed_length` to `last_hop_ecn` are a
/// switch's.
enum class OpenPoint : std::uint8_t {
  pdcid_order,
  beyond_window,
  static_mpr,
  eeth_size,
  bitmap_order,
  entropy_halves,
  first_msn,
  highest_psn,
  duplicate_bytes,
  ev_probes,
  udp_port,
  nack_length,
  reflected_label,
  probe_class,
  answer_class,
  solicited_bit,
  control_p_key,
  stale_trim,
  trim_mark,
  first_cack_bit,
  trimmed_length,
  decapsulated_mark,
  last_hop_ecn,
  first_rqmsn,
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
  port_4971,
  port_4791,
  other_port,
  own_nack_length,
  copied_nack_length,
  inner_label,
  outer_label,
  probes_as_data,
  probes_as_control,
  answers_as_control,
  answers_as_data,
  se_first,
  m_first,
  qp_p_key,
  provisioned_p_key,
  stale_trim_nacked,
  stale_trim_ignored,
  either_mark,
  outer_mark,
  inner_mark,
  first_bit_clear,
  first_bit_set,
  length_corrected,
  length_stale,
  mark_carried,
  mark_lost,
  last_hop_marked,
  last_hop_unmarked,
  rqmsn_one,
  rqmsn_zero,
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
std::vector<Reading> readings_of(OpenPoint point);
std::span<const ReadingInfo> pinnable_readings();
std::vector<OpenPoint> pinnable_points();

/// The manual numbers its points from 1 to this.
inline constexpr int last_open_point = 19;
int number_of(OpenPoint point);
/// For example "A7".
std::string to_string(OpenPoint point);
/// For example "the bitmap's order".
std::string_view subject_of(OpenPoint point);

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
  /// Whether more than one does.
  bool is_open(OpenPoint point) const;
  /// The first member that belongs to `point`, of which there is at least one.
  Reading operator[](OpenPoint point) const;

 private:
  std::bitset<64> set_;
};

}  // namespace mrc
