// The terminal back end.
#include <fmt/format.h>

#include "harness/report/document.hpp"
#include "harness/report/escape.hpp"

namespace mrc::report {
namespace {

class Terminal {
 public:
  Terminal(Colour colour, std::size_t width) : colour_(colour), width_(width) {}

  void add(const Heading& heading) { add_line(plain(heading.text)); }
  void add(const Headline& headline) { add_line(plain({Style::badge, headline.text, headline.tone})); }
  void add(const Paragraph& paragraph) { add_line((in_group_ ? "  " : "") + plain(paragraph.text)); }
  void add(const Command& command) { out += "    " + printable(command.line) + "\n"; }
  void add(const Facts& facts) { add_facts(facts, ""); }
  void add(const Detail& detail) {
    if (!detail.title.empty()) {
      add_line("  - " + plain(detail.title));
    }
    add_facts(detail.facts, "    ");
  }
  void add(const Table& table) {
    std::vector<Table::Row> rows = table.rows;
    rows.insert(rows.begin(), {table.headings});
    std::vector<std::size_t> widths(table.headings.size());
    for (const Table::Row& row : rows) {
      for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
        widths[i] = std::max(widths[i], plain(row.cells.at(i)).size());
      }
    }
    for (const Table::Row& row : rows) {
      for (std::size_t i = 0; i < widths.size(); ++i) {
        out += fmt::format("  {:{}}", plain(row.cells.at(i)), widths[i]);
      }
      out += '\n';
    }
  }
  void add(const Group& group) {
    add_line("");
    add_line(plain(group.title));
    in_group_ = true;
  }
  void add(const End& /*end*/) { in_group_ = false; }
  void add(const auto& /*picture*/) {}

  std::string out;

 private:
  std::string plain(const Text& text) const {
    // ANSI codes, in the order of Verdict.
    constexpr std::array codes{"2", "2", "32", "36", "33", "1;35", "1;31"};
    std::string line;
    for (const auto& [kind, style, value] : text.pieces()) {
      if (kind == Text::Piece::Kind::words) {
        line += printable(value);
      } else if (style == Style::badge && colour_ == Colour::on) {
        const std::optional<Verdict> verdict = named<Verdict>(value);
        line += fmt::format("\x1b[{}m", verdict ? codes.at(raw(*verdict)) : "0");
      }
    }
    return line;
  }

  void add_line(std::string line, std::size_t indent = 4) {
    while (line.size() > width_) {
      const std::size_t space = line.rfind(' ', width_);
      if (space == std::string::npos || space <= indent) {
        break;
      }
      out.append(line, 0, space) += '\n';
      line.replace(0, space + 1, indent, ' ');
    }
    out.append(line) += '\n';
  }

  /// A command stays whole, so that it can be copied.
  void add_facts(const Facts& facts, const std::string& margin) {
    constexpr std::size_t indent = 14;
    for (const auto& [label, value] : facts) {
      std::string start = margin + label + (label.empty() ? "" : ":");
      if (!margin.empty() && !label.empty()) {
        start[margin.size()] = static_cast<char>(std::tolower(label.front()));
      }
      if (!value.empty()) {
        add_line(fmt::format("{:{}} {}", printable(start), indent - 1, plain(value)),
                 value.pieces().front().style == Style::code ? SIZE_MAX : indent);
      }
    }
  }

  Colour colour_;
  std::size_t width_;
  bool in_group_ = false;
};

}  // namespace

std::string to_terminal(const Document& document, Colour colour, std::size_t width) {
  Terminal terminal(colour, width);
  for (const Document::Block& block : document.blocks) {
    std::visit([&](const auto& each) { terminal.add(each); }, block);
  }
  return terminal.out;
}

}  // namespace mrc::report
