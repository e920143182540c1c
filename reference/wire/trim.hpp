// What a switch does to an MRC frame when it trims it (7.5.3), for those who stand in for a switch.
#pragma once

#include "reference/wire/ip_frame.hpp"

namespace mrc::wire {

/// Cuts `frame` to at most `keep` bytes, though never into the UDP header, and puts `mark` in the outermost
/// DSCP. The UDP length and any inner IP header stay as they are. Throws std::invalid_argument if the frame
/// does not hold UDP.
void trim(Buffer& frame, std::size_t keep, Dscp mark, IpLength length = IpLength::corrected);

}  // namespace mrc::wire
