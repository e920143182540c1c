#pragma once

#include <string_view>

namespace mrc::site {

/// Whether a message or a name of the suite's has this word, which is in lower case.
bool is_own_word(std::string_view word);

}  // namespace mrc::site
