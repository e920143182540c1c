#pragma once

#include <map>

#include "conformance/tester/record.hpp"

namespace mrc::testbed {

/// A trace as a capture, in which the frames of `comments` have those. `ports` are the planes' names, if they
/// have any.
std::string to_pcapng(std::string_view title, const tester::Trace& trace,
                      const std::multimap<FrameNumber, std::string>& comments,
                      const std::vector<std::string>& ports = {}, std::uint32_t snap_length = 0);

}  // namespace mrc::testbed
