// A suspect in words, and as a filter for Wireshark.
#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/check/check.hpp"

namespace mrc::check {

/// A time in the capture, to the microsecond.
std::string moment(Duration time);
/// The fleet's name for each hop, or nothing.
std::vector<std::string> hop_names(std::span<const diagnosis::Hop> hops, const IpAddress& destination,
                                   const Diagnosis& diagnosis);

/// Such as "Loss at hops 2005 > 1003, seen on eth2, from 912 us to the end".
std::string title_of(const diagnosis::Suspect& suspect, const Diagnosis& diagnosis);
std::string evidence_of(const diagnosis::Suspect& suspect, const Diagnosis& diagnosis);
/// The frames on its paths, in its time. But for a stall, it needs no plugin.
std::string filter_of(const diagnosis::Suspect& suspect, const Diagnosis& diagnosis);

/// One sentence on all of them.
std::string overview_of(const Analysis& analysis);
/// The first few, numbered.
report::Document describe_suspects(const Diagnosis& diagnosis, std::size_t most);

}  // namespace mrc::check
