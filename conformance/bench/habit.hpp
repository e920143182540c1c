// The readings of the open points that need no pin (docs/open-points.md). They are reported, never judged.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::bench {

enum class Habit : std::uint8_t {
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
};

struct HabitInfo {
  int point;
  std::string_view name;  ///< As reports spell it.
  std::string_view meaning;
};

/// In the order of `Habit`.
inline constexpr auto all_habits = std::to_array<HabitInfo>({
    {1, "4971", "the UDP port is 4971"},
    {1, "4791", "the UDP port is 4791"},
    {1, "other", "the UDP port is neither 4971 nor 4791"},
    {5, "own", "a NACK that is not for a trim has its own UDP length"},
    {5, "copied", "a NACK that is not for a trim has its request's UDP length"},
    {8, "inner-label", "under SRv6 the inner flow label is reflected"},
    {8, "outer-label", "under SRv6 the outer flow label is reflected"},
    {9, "probes-as-data", "reliability probes travel in a data class"},
    {9, "probes-as-control", "reliability probes travel in the control class"},
    {9, "answers-as-control", "an EV probe in a data class is answered in the control class"},
    {9, "answers-as-data", "an EV probe in a data class is not answered in the control class"},
    {10, "se-first", "the solicited event bit is bit 7 of BTH byte 1"},
    {10, "m-first", "the solicited event bit is bit 6 of BTH byte 1"},
    {12, "same", "SACKs have the QP's P_Key"},
    {12, "provisioned", "SACKs have a P_Key other than the QP's"},
    {13, "stale-accepted", "a trimmed packet with a stale IP length gets a NACK"},
    {13, "corrected-only", "a trimmed packet with a stale IP length gets no NACK"},
    {14, "either", "under SRv6 a trim mark counts in either header"},
    {14, "outer-only", "under SRv6 a trim mark counts only in the outer header"},
    {14, "inner-only", "under SRv6 a trim mark counts only in the inner header"},
    {15, "zero", "before any packet, the bitmap's bit for cack_psn is 0"},
    {15, "one", "before any packet, the bitmap's bit for cack_psn is 1"},
});
static_assert(all_habits.size() == raw(Habit::first_bit_set) + 1);

}  // namespace mrc::bench
