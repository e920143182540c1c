// Which frames of a capture a ladder shows.
#pragma once

#include <set>

#include "reference/wire/packet.hpp"

namespace mrc::report {

/// Places in `packets`: the `marked` ones, a few of each direction before and after each, and the first and
/// last few that are about the same PSN, however far away. A frame that is not MRC is null.
std::set<std::size_t> frames_around(std::span<const wire::Packet* const> packets,
                                    const std::vector<std::size_t>& marked);

}  // namespace mrc::report
