// What the packets of one request must hold (6.2.2). Private to this folder.
#pragma once

#include "conformance/cases/prelude.hpp"

namespace mrc::cases {

/// `packets` has one copy of each packet of the request.
void check_segments(Bench& bench, const Work& work, const Records& packets, std::uint32_t pmtu);

}  // namespace mrc::cases
