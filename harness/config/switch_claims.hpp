// The [switch] table of a profile (docs/testing-a-switch.md).
#pragma once

#include "conformance/tester/profile.hpp"
#include "harness/config/section.hpp"

namespace mrc::config {

/// `top` is the whole file, and `profile` has what endpoints and switches share.
tester::SwitchClaims read_switch_claims(const Section& top, const tester::Profile& profile);

}  // namespace mrc::config
