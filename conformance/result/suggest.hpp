// The likely mend for a word that a user has mistyped.
#pragma once

#include <string>
#include <vector>

namespace mrc {

/// "did you mean 'x'?" if a candidate is close to `word`. Otherwise `fallback` or, if that is empty, the
/// list of candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view fallback = {});

}  // namespace mrc
