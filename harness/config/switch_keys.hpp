// The keys that scenarios and switch files share (docs/scenarios.md).
#pragma once

#include "harness/config/section.hpp"
#include "reference/switch/impairment.hpp"

namespace mrc::config {

/// A key that ends in _gbps.
std::optional<BitRate> read_rate(const Section& section, std::string_view key);

/// What the queues are sized for.
struct QueueNeeds {
  std::uint64_t bdp;
  std::uint32_t largest_frame;
  std::uint32_t least_trim;
  std::uint32_t default_trim;
};
/// A [queues] table.
switching::QueueConfig read_queues(const Section& section, const QueueNeeds& needs);

/// An entry of [[faults]], whose times are in `unit`: "us" or "ms". It may also have `other_keys`.
switching::Impairment read_impairment(const Section& section, const std::string& unit,
                                      std::vector<std::string> other_keys);

}  // namespace mrc::config
