// One line on standard error that is rewritten as work goes on. It shows only on a terminal.
#pragma once

#include <string_view>

#include "harness/report/terminal.hpp"

namespace mrc::cli {

class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  /// `index` counts from 0.
  void show(std::size_t index, std::size_t total, std::string_view what) const;
  void show(std::string_view text) const;
  void clear() const;

 private:
  bool enabled_;
};

/// Whether standard output is a terminal that can do more than plain text.
bool output_is_terminal();
/// Its columns. Anything else has no limit.
std::size_t output_width();
/// On for such a terminal, unless NO_COLOR is set.
report::Colour output_colour();

}  // namespace mrc::cli
