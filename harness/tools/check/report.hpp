// A check as its readers see it.
#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/check/check.hpp"

namespace mrc::check {

std::vector<std::string_view> wrappers_seen(const FrameCounts& counts);

/// Empty if the connection took no time.
std::optional<double> goodput_gbps(const monitor::Statistics& connection);
/// From a write to its SACK. The connection has at least one such trip.
double mean_trip_us(const monitor::Statistics& connection);
/// The fewest and the most writes on any one EV.
std::pair<std::uint64_t, std::uint64_t> ev_spread(const monitor::Statistics& connection);
/// By open point, such as "A7".
std::vector<std::pair<std::string, std::string>> readings_seen(const monitor::Statistics& connection);
report::Document plots(const Analysis& analysis, const monitor::Statistics& busiest);

/// What the terminal shows. `folder` is where the files were written, if they were.
report::Document summary(const Analysis& analysis, const std::optional<std::string>& folder);
report::Document page(const Analysis& analysis);
std::string to_json(const Analysis& analysis);
std::string to_junit(const Analysis& analysis);

}  // namespace mrc::check
