#include "reference/wire/readings.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <stdexcept>

namespace mrc {
namespace {

using enum Reading;

struct PointInfo {
  int number;
  std::string_view subject;
};
/// In the order of `OpenPoint`.
constexpr std::array points = std::to_array<PointInfo>({
    {2, "spdcid and dpdcid"},
    {3, "a PSN ahead of the window"},
    {4, "SACK.mpr without dynamic MPR"},
    {6, "the size of the EETH"},
    {7, "the bitmap's order"},
    {8, "the halves of reflected entropy"},
    {11, "the first MSN"},
    {17, "the highest PSN sent"},
    {18, "duplicates in rcvd_bytes"},
    {19, "answers to EV probes"},
    {1, "the UDP port"},
    {5, "a NACK's UDP length"},
    {8, "the flow label reflected under SRv6"},
    {9, "the class of reliability probes"},
    {9, "the class of an EV probe's answer"},
    {10, "BTH.se and BTH.m"},
    {12, "the P_Key of control packets"},
    {13, "a trim with a stale IP length"},
    {14, "where a trim mark counts"},
    {15, "the bitmap's first bit"},
    {13, "a trim's IP length"},
    {14, "a trim mark at decapsulation"},
    {16, "ECN on the last hop"},
    {11, "the first RQMSN"},
});
static_assert(points.size() == raw(OpenPoint::first_rqmsn) + 1);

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
    {port_4971, OpenPoint::udp_port, "4971", "the UDP port is 4971"},
    {port_4791, OpenPoint::udp_port, "4791", "the UDP port is 4791"},
    {other_port, OpenPoint::udp_port, "other", "the UDP port is neither 4971 nor 4791"},
    {own_nack_length, OpenPoint::nack_length, "own", "a NACK that is not for a trim has its own UDP length"},
    {copied_nack_length, OpenPoint::nack_length, "copied",
     "a NACK that is not for a trim has its request's UDP length"},
    {inner_label, OpenPoint::reflected_label, "inner-label", "under SRv6 the inner flow label is reflected"},
    {outer_label, OpenPoint::reflected_label, "outer-label", "under SRv6 the outer flow label is reflected"},
    {probes_as_data, OpenPoint::probe_class, "probes-as-data", "reliability probes travel in a data class"},
    {probes_as_control, OpenPoint::probe_class, "probes-as-control",
     "reliability probes travel in the control class"},
    {answers_as_control, OpenPoint::answer_class, "answers-as-control",
     "an EV probe in a data class is answered in the control class"},
    {answers_as_data, OpenPoint::answer_class, "answers-as-data",
     "an EV probe in a data class is not answered in the control class"},
    {se_first, OpenPoint::solicited_bit, "se-first", "the solicited event bit is bit 7 of BTH byte 1"},
    {m_first, OpenPoint::solicited_bit, "m-first", "the solicited event bit is bit 6 of BTH byte 1"},
    {qp_p_key, OpenPoint::control_p_key, "same", "SACKs have the QP's P_Key"},
    {provisioned_p_key, OpenPoint::control_p_key, "provisioned", "SACKs have a P_Key other than the QP's"},
    {stale_trim_nacked, OpenPoint::stale_trim, "stale-accepted",
     "a trimmed packet with a stale IP length gets a NACK"},
    {stale_trim_ignored, OpenPoint::stale_trim, "corrected-only",
     "a trimmed packet with a stale IP length gets no NACK"},
    {either_mark, OpenPoint::trim_mark, "either", "under SRv6 a trim mark counts in either header"},
    {outer_mark, OpenPoint::trim_mark, "outer-only",
     "under SRv6 a trim mark counts only in the outer header"},
    {inner_mark, OpenPoint::trim_mark, "inner-only",
     "under SRv6 a trim mark counts only in the inner header"},
    {first_bit_clear, OpenPoint::first_cack_bit, "zero",
     "before any packet, the bitmap's bit for cack_psn is 0"},
    {first_bit_set, OpenPoint::first_cack_bit, "one",
     "before any packet, the bitmap's bit for cack_psn is 1"},
    {length_corrected, OpenPoint::trimmed_length, "corrected",
     "the switch corrects the IP length of a packet that it trims"},
    {length_stale, OpenPoint::trimmed_length, "stale",
     "the switch leaves the IP length of a packet that it trims"},
    {mark_carried, OpenPoint::decapsulated_mark, "carried",
     "decapsulation carries a trim mark to the inner header"},
    {mark_lost, OpenPoint::decapsulated_mark, "lost", "decapsulation loses a trim mark"},
    {last_hop_marked, OpenPoint::last_hop_ecn, "marked", "the switch marks ECN on a port that faces a host"},
    {last_hop_unmarked, OpenPoint::last_hop_ecn, "off",
     "the switch does not mark ECN on a port that faces a host"},
    {rqmsn_one, OpenPoint::first_rqmsn, "rqmsn-1", "the first RQMSN is 1"},
    {rqmsn_zero, OpenPoint::first_rqmsn, "rqmsn-0", "the first RQMSN is 0"},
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

/// Bit n stands for reading n.
constexpr auto readings_by_point = [] {
  std::array<std::uint64_t, points.size()> bits{};
  for (const ReadingInfo& entry : table) {
    bits.at(raw(entry.point)) |= std::uint64_t{1} << raw(entry.reading);
  }
  return bits;
}();

}  // namespace

std::span<const ReadingInfo> all_readings() {
  return table;
}

std::span<const ReadingInfo> pinnable_readings() {
  return all_readings().first(raw(Reading::port_4971));
}

const ReadingInfo& info(Reading reading) {
  return table.at(raw(reading));
}

std::vector<OpenPoint> pinnable_points() {
  std::vector<OpenPoint> pinnable;
  for (const ReadingInfo& entry : pinnable_readings()) {
    if (pinnable.empty() || pinnable.back() != entry.point) {
      pinnable.push_back(entry.point);
    }
  }
  return pinnable;
}

std::vector<Reading> readings_of(OpenPoint point) {
  return Readings::any().of(point);
}

int number_of(OpenPoint point) {
  return points.at(raw(point)).number;
}

std::string to_string(OpenPoint point) {
  return fmt::format("A{}", number_of(point));
}

std::string_view subject_of(OpenPoint point) {
  return points.at(raw(point)).subject;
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

bool Readings::is_open(OpenPoint point) const {
  return std::popcount(set_.to_ullong() & readings_by_point.at(raw(point))) > 1;
}

Reading Readings::operator[](OpenPoint point) const {
  const std::uint64_t members = set_.to_ullong() & readings_by_point.at(raw(point));
  if (members == 0) {
    throw std::logic_error("no reading is left for " + to_string(point));
  }
  return static_cast<Reading>(std::countr_zero(members));
}

}  // namespace mrc
