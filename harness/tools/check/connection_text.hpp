// A connection in figures and words, for every report.
#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/check/check.hpp"

namespace mrc::check {

using report::counted;
using report::figure;

/// Empty if the connection took no time.
std::optional<double> goodput_gbps(const Connection& connection);
/// From a write to its SACK. The connection has at least one such trip.
double mean_trip_us(const Connection& connection);
/// By open point, such as "A7".
std::vector<std::pair<std::string, std::string>> readings_seen(const Connection& connection);

/// The lowest goodput first. Those with too few writes to have one come last.
std::vector<const Connection*> slowest_of(const Analysis& analysis, std::size_t most);

/// Its name in the fleet, or else its address.
std::string describe(const IpAddress& host, const Diagnosis& diagnosis);
std::string describe(const monitor::Ends& ends, const Diagnosis& diagnosis);
std::string describe_limits(const Connection& connection);
std::string describe_readings(const Connection& connection);
report::Facts facts_of(const Connection& connection);
/// For Wireshark.
std::string filter_of(const monitor::Ends& ends);

}  // namespace mrc::check
