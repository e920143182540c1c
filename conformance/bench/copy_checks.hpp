// What every write from a device must satisfy, given the earlier copies of its PSN (6.2.2.1, 7.4.4).
#pragma once

#include "conformance/bench/bench.hpp"

namespace mrc::bench {

/// `first` is the first copy of the same PSN, or null if `record` is.
void check_copy(Bench& bench, const Record* first, const Record& record);

}  // namespace mrc::bench
