#include "harness/cli/progress_line.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace mrc::cli {
namespace {

std::string_view environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && environment("TERM") != "dumb";
}

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine() : enabled_(is_terminal(STDERR_FILENO) && is_terminal(STDOUT_FILENO)) {}

void ProgressLine::show(std::size_t index, std::size_t total, std::string_view what) const {
  if (!enabled_) {
    return;
  }
  // A line that wraps could not be erased.

  std::cerr << erase_line << fmt::format("[{}/{}] {}", index + 1, total, what).substr(0, output_width() - 1)
            << std::flush;
}

void ProgressLine::clear() const {
  if (enabled_) {
    std::cerr << erase_line << std::flush;
  }
}

bool output_is_terminal() {
  return is_terminal(STDOUT_FILENO);
}

std::size_t output_width() {
  winsize window{};
  if (!output_is_terminal()) {
    return SIZE_MAX;
  }
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

report::Colour output_colour() {
  return output_is_terminal() && environment("NO_COLOR").empty() ? report::Colour::on : report::Colour::off;
}

}  // namespace mrc::cli
