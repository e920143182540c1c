#include "harness/report/table_width.hpp"

#include <algorithm>
#include <cmath>

namespace mrc::report {
namespace {

enum class Wraps : bool { no, yes };

/// In characters: its longest word or, where it does not wrap, its longest line.
std::size_t room_for(const Text& cell, Wraps wraps) {
  // Prose in a narrower column has a word or two on each line.
  constexpr std::size_t readable = 18;
  std::size_t most = 0;
  std::size_t word = 0;
  std::size_t line = 0;
  bool is_whole = false;
  for (const auto& [kind, style, value] : cell.pieces()) {
    if (kind != Text::Piece::Kind::words) {
      is_whole = kind == Text::Piece::Kind::start &&
                 (style == Style::key || style == Style::badge || style == Style::stamp);
      // Capitals and padding make a badge wider than its letters.
      word = has_own_line(style) ? 0 : word + (is_whole ? 2 : 0);
      line = has_own_line(style) ? 0 : line;
      continue;
    }
    for (const char c : value) {
      word = c == ' ' && wraps == Wraps::yes && !is_whole ? 0 : word + 1;
      most = std::max({most, word, std::min(++line, readable)});
    }
  }
  return most;
}

std::size_t longest_word(std::string_view words) {
  std::size_t most = 0;
  for (std::size_t word = 0; const char c : words) {
    word = c == ' ' ? 0 : word + 1;
    most = std::max(most, word);
  }
  return most;
}

}  // namespace

int width_of(const Table& table) {
  constexpr double margins = 2;
  constexpr double padding = 1.2;
  constexpr double character = 0.56;
  double width = margins;
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    // The style sheet gives these their widths.
    if (table.look == Table::Look::matrix || table.look == Table::Look::verdicts) {
      width += table.look == Table::Look::matrix ? 8.5 : (i == 0 ? 10 : (i == 1 ? 13 : 7.5));
      continue;
    }
    std::size_t room = longest_word(table.headings[i].first_line()) + 1;
    for (const Table::Row& row : table.rows) {
      room = std::max(room, room_for(row.cells.at(i), Wraps{i == 0 || table.look != Table::Look::numbers}));
    }
    width += padding + character * static_cast<double>(room);
  }
  return static_cast<int>(std::ceil(std::min(width, 1000.0)));
}

}  // namespace mrc::report
