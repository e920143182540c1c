#include "reference/wire/readings.hpp"

#include <array>
#include <stdexcept>

namespace mrc {
namespace {

using enum Reading;

constexpr std::array table = std::to_array<ReadingInfo>({
    {requestor_first, OpenPoint::pdcid_order, "requestor-first", "spdcid is the requestor's QPN"},
    {responder_first, OpenPoint::pdcid_order, "responder-first", "spdcid is the responder's QPN"},
    {silent_drop, OpenPoint::beyond_window, "silent", "a PSN ahead of the window is dropped silently"},
    {window_nack, OpenPoint::beyond_window, "nack", "a PSN ahead of the window gets NACK PSN_OOR_WINDOW"},
    {mpr_zero, OpenPoint::static_mpr, "zero", "SACK.mpr is 0 while dynamic MPR is off"},
    {mpr_static, OpenPoint::static_mpr, "static", "SACK.mpr is the static value while dynamic MPR is off"},
    {eeth_36, OpenPoint::eeth_size, "36-bytes", "the EETH has 36 bytes"},
    {eeth_32, OpenPoint::eeth_size, "32-bytes", "the EETH has 32 bytes"},
    {lsb_first, OpenPoint::bitmap_order, "lsb-first", "the bitmap's least significant bit is its lowest PSN"},
    {msb_first, OpenPoint::bitmap_order, "msb-first", "the bitmap's most significant bit is its lowest PSN"},
    {label_high, OpenPoint::entropy_halves, "label-high", "reflected entropy is flow label, then UDP port"},
    {port_high, OpenPoint::entropy_halves, "port-high", "reflected entropy is UDP port, then flow label"},
    {msn_one, OpenPoint::first_msn, "one", "MSN and RQMSN start at 1"},
    {msn_zero, OpenPoint::first_msn, "zero", "MSN and RQMSN start at 0"},
    {cack_plus_range, OpenPoint::highest_psn, "range", "the highest PSN sent is cack_psn + range"},
    {one_more, OpenPoint::highest_psn, "range-plus-one", "the highest PSN sent is cack_psn + range + 1"},
    {duplicates_ignored, OpenPoint::duplicate_bytes, "not-counted", "duplicates do not count in rcvd_bytes"},
    {duplicates_counted, OpenPoint::duplicate_bytes, "counted", "duplicates count in rcvd_bytes"},
    {ev_probes_answered, OpenPoint::ev_probes, "answered", "EV probes are answered"},
    {ev_probes_ignored, OpenPoint::ev_probes, "ignored", "EV probes are not answered"},
});

constexpr bool in_enum_order() {
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (raw(table[i].reading) != i) {
      return false;
    }
  }
  return true;
}
static_assert(in_enum_order());

}  // namespace

std::span<const ReadingInfo> all_readings() {
  return table;
}

const ReadingInfo& info(Reading reading) {
  return table.at(raw(reading));
}

std::vector<OpenPoint> all_open_points() {
  std::vector<OpenPoint> points;
  for (const ReadingInfo& entry : table) {
    if (points.empty() || points.back() != entry.point) {
      points.push_back(entry.point);
    }
  }
  return points;
}

std::vector<Reading> readings_of(OpenPoint point) {
  return Readings::any().of(point);
}

std::string to_string(OpenPoint point) {
  return "A" + std::to_string(raw(point));
}

Readings Readings::first() {
  Readings readings;
  for (std::size_t i = 0; i < table.size(); ++i) {
    readings.set_[i] = i == 0 || table[i - 1].point != table[i].point;
  }
  return readings;
}

Readings Readings::any() {
  Readings readings;
  readings.set_.set();
  return readings;
}

void Readings::choose(Reading reading) {
  for (const Reading other : readings_of(info(reading).point)) {
    set_[raw(other)] = other == reading;
  }
}

std::vector<Reading> Readings::of(OpenPoint point) const {
  std::vector<Reading> members;
  for (const ReadingInfo& entry : table) {
    if (entry.point == point && has(entry.reading)) {
      members.push_back(entry.reading);
    }
  }
  return members;
}

Reading Readings::operator[](OpenPoint point) const {
  for (const ReadingInfo& entry : table) {
    if (entry.point == point && has(entry.reading)) {
      return entry.reading;
    }
  }
  throw std::logic_error("no reading is left for " + to_string(point));
}

}  // namespace mrc
