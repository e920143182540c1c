// What every write from a device must satisfy, given the other copies of its PSN (6.2.2.1, 7.4.4). A
// retransmission may overtake its original on another path, so the order of arrival shows nothing.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::tester {

/// `earlier` came before `record`, and is the original if that has come.
void check_copy(Bench& bench, const Record& earlier, const Record& record);

}  // namespace mrc::tester
