// The Markdown back end.
#include <fmt/format.h>

#include "harness/report/document.hpp"
#include "harness/report/escape.hpp"

namespace mrc::report {
namespace {

std::string escaped(std::string_view plain) {
  const std::string line = printable(plain);
  std::string out;
  for (std::size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word means nothing, and names are full of them.
    const bool inside = line[i] == '_' && i > 0 && i + 1 < line.size() &&
                        std::isalnum(static_cast<unsigned char>(line[i - 1])) != 0 &&
                        std::isalnum(static_cast<unsigned char>(line[i + 1])) != 0;
    const bool special = std::string_view(R"(\`*_[]<>|#~&!@$)").find(line[i]) != std::string_view::npos ||
                         line.compare(i, 3, "://") == 0;
    out += special && !inside ? std::string{'\\', line[i]} : std::string{line[i]};
  }
  return out;
}

std::string markdown(const Text& text) {
  std::string out;
  for (const auto& [kind, style, value] : text.pieces()) {
    if (kind == Text::Piece::Kind::words) {
      out += escaped(value);
    } else {
      out += style == Style::strong ? "**" : (has_own_line(style) ? " " : "");
    }
  }
  return out;
}

std::string markdown(const Facts& facts) {
  std::string out;
  for (const auto& [label, value] : facts) {
    out += value.empty() ? "" : fmt::format("- {}: {}\n", escaped(label), markdown(value));
  }
  return out;
}

std::string markdown(const Table& table) {
  const auto line = [](const std::vector<Text>& cells) {
    std::string out = "|";
    for (const Text& cell : cells) {
      out += " " + markdown(cell) + " |";
    }
    return out + "\n";
  };
  std::string out = line(table.headings) + line({table.headings.size(), "---"});
  for (const Table::Row& row : table.rows) {
    out += line(row.cells);
  }
  return table.rows.empty() ? "" : out;
}

std::string markdown(const Heading& heading) {
  return fmt::format("{:#<{}} {}\n", "", heading.level, markdown(heading.text));
}
std::string markdown(const Headline& headline) {
  return "**" + markdown(headline.text) + "**\n";
}
std::string markdown(const Paragraph& paragraph) {
  return paragraph.text.empty() ? "" : markdown(paragraph.text) + "\n";
}
std::string markdown(const Command& command) {
  return "    " + printable(command.line) + "\n";
}
std::string markdown(const Detail& detail) {
  return markdown(detail.title) + "\n\n" + markdown(detail.facts);
}
std::string markdown(const Group& group) {
  return group.title.empty() ? "" : markdown(Heading{group.title, 3});
}
std::string markdown(const auto& /*picture*/) {
  return {};
}

}  // namespace

std::string to_markdown(const Document& document) {
  std::string out;
  for (const Document::Block& block : document.blocks) {
    const std::string text = std::visit([](const auto& each) { return markdown(each); }, block);
    out += (out.empty() || text.empty() ? "" : "\n") + text;
  }
  return out;
}

}  // namespace mrc::report
