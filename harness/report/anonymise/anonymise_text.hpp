// A text is published only as far as it is in the suite's own words.
#pragma once

#include "harness/report/anonymise/stand_ins.hpp"

namespace mrc::site {

inline constexpr std::string_view withheld = "(withheld)";

/// For ids, verdicts and the like: the text itself, or `withheld` if it has any other word.
std::string safe_label(std::string_view text);

/// For messages. Addresses and known names get their stand-ins, and keys, virtual addresses and data are
/// hidden. From the first word that is not the suite's, the rest is withheld: it may be an agent's or a
/// user's. `context` is any text that says what the numbers in this one are.
std::string safe_message(std::string_view text, StandIns& stand_ins, std::string_view context = {});

}  // namespace mrc::site
