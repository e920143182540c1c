// The frames around a finding, as a ladder and as a small capture to send to a vendor.
#pragma once

#include "harness/tools/check/check.hpp"

namespace mrc::check {

inline constexpr const char* extracts_folder = "extracts";

/// Reads the inputs again, as far as the last finding that a report shows, and gives each of those its
/// `nearby` frames and its `extract`. Returns the extracts, by their paths from the report's folder. A pipe
/// cannot be read again, so with one it does nothing. It stops early once `goes_on` is false.
std::vector<std::pair<std::string, std::string>> add_surroundings(Analysis& analysis,
                                                                  const std::vector<capture::Input>& inputs,
                                                                  const std::function<bool()>& goes_on);

}  // namespace mrc::check
