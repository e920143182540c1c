// A stored pair of devices, or one of its scenarios, in words. Private to this folder.
#pragma once

#include "harness/report/stored/stored.hpp"

namespace mrc::site {

/// For example "a to b", and "a to b: one-write".
std::string title_of(const Json& pair);
std::string title_of(const Json& pair, const Json& scenario);

/// `result` is a pair or a scenario, in each of these.
/// Whether all data arrived intact. Empty if nothing was judged.
std::optional<bool> data_moved(const Json& result);
/// For example "data moved in 9 of 19 scenarios".
std::string data_text(const Json& result);
/// For example "conformed", or "the responder breaks MRC-6.4-1 (waived)".
std::string rules_text(const Stored& matrix, const Json& result);
/// For example "open point A7: the bitmap's order", or "the requestor is at fault".
std::string cause_text(const Json& pair, const Json& result);

}  // namespace mrc::site
