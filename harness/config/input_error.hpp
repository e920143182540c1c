// Mistakes in what the user typed or wrote, and how to suggest a mend.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace mrc::config {

/// One line: where, what is wrong, and a likely mend. It ends the program with exit code 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// "did you mean 'x'?" if a candidate is close to `word`. Otherwise `fallback` or, if that is empty, the
/// list of candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view fallback = {});

}  // namespace mrc::config
