// The explorer (docs/explorer.md): stimulus that is drawn from a seed, and not written for a defect.
//
// It judges nothing; the monitor does. Read `Theme` and choices.hpp first, then `Walk`.
#pragma once

#include "conformance/explorer/sequence.hpp"
#include "conformance/explorer/theme.hpp"
#include "conformance/tester/bench.hpp"

namespace mrc::explorer {

/// Takes the bench's steps or, if it has none, draws steps and leaves them there. `steady` is a CC profile
/// that keeps the window open behind a slow tester.
void explore(tester::Bench& bench, const Theme& theme, const std::optional<NsccConfig>& steady);
/// Takes these steps. `role` is for those that name none.
void follow(tester::Bench& bench, Role role, const Sequence& steps, const std::optional<NsccConfig>& steady);

}  // namespace mrc::explorer
