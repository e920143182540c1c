// The frames of a capture, as the rungs of a ladder.
#pragma once

#include "harness/io/capture/annotated.hpp"
#include "harness/report/document.hpp"

namespace mrc::site {

/// A few of each direction that lead up to `frame`, and a few after it. With no frame, the last ones.
std::vector<report::Ladder::Rung> rungs_around(const capture::Annotated& file,
                                               std::optional<std::uint32_t> frame, bool inbound_is_rightward);

}  // namespace mrc::site
