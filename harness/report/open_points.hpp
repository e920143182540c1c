// The readings that devices take of the open points, in words (docs/open-points.md).
#pragma once

#include <set>

#include "conformance/result/result.hpp"
#include "harness/report/document.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::report {

using ReadingsSeen = std::set<Reading>;
ReadingsSeen readings_in(const Result& result);
/// One that is neither 0 nor 1 is no reading.
void note_first_rqmsn(ReadingsSeen& seen, std::uint32_t rqmsn);
/// As they are stored, such as "A7" and "lsb-first". Empty if this release has no such reading.
std::optional<Reading> find_reading(std::string_view point, std::string_view name);
/// What it means, or else its name.
std::string meaning_of(std::string_view point, std::string_view name);

/// A row for each point on which any device has a reading. A single device needs no title.
Table readings_table(const std::vector<std::pair<Text, ReadingsSeen>>& devices);
/// Such as "A5 (a NACK's UDP length)", for each point of that kind of device that it has no reading of.
std::string points_not_seen(const Result& result);

}  // namespace mrc::report
