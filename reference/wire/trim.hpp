// What a switch does to a frame when it trims it (7.5.3).
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::wire {

/// Whether the switch corrects the outermost IP length (open point A13).
enum class IpLength : std::uint8_t { corrected, stale };

/// Cuts `frame` to at most `keep` bytes, though never into the UDP header, and puts `mark` in the outermost
/// DSCP. The UDP length and any inner IP header stay as they are. Throws std::invalid_argument if the frame
/// does not hold UDP.
void trim(Buffer& frame, std::size_t keep, Dscp mark, IpLength length = IpLength::corrected);

}  // namespace mrc::wire
