// Users' text stays text in the commands that reports and mends quote.
#pragma once

#include <string>
#include <vector>

namespace mrc::config {

/// As one word of a POSIX shell command.
std::string shell_word(std::string_view text);
std::string shell_line(const std::vector<std::string>& words);

}  // namespace mrc::config
