// What a command has to say, apart from how it looks. A terminal, HTML and Markdown each show any document.
//
// Every string here is plain text, and only the back ends make markup, so no text reaches a page unescaped.
// This folder judges nothing and knows no case or mutant. Read `Document` first, then conformance.hpp.
#pragma once

#include <variant>

#include "conformance/result/finding.hpp"
#include "harness/report/plot.hpp"
#include "harness/report/wording.hpp"

namespace mrc::report {

enum class Style : std::uint8_t {
  plain,
  code,
  key,  ///< An id, which is never broken.
  strong,
  badge,  ///< A verdict or a state, in its colour.
  stamp,  ///< Where a result comes from.
  small,  ///< On a line of its own, as the next two are.
  note,
  listing,
  link,
  download,
};

constexpr bool has_own_line(Style style) {
  return style >= Style::small && style <= Style::listing;
}

/// A run of text, some parts of which have a style.
class Text {
 public:
  struct Piece {
    enum class Kind : std::uint8_t { words, start, end } kind;
    Style style;
    std::string value;  ///< At a start: the target of a link, or the tone of a badge.
  };

  Text() = default;
  template <std::convertible_to<std::string_view> Words>
  Text(const Words& words) {
    if (!std::string_view(words).empty()) {
      pieces_.push_back({Piece::Kind::words, Style::plain, std::string(words)});
    }
  }
  /// It is empty if `inner` is.
  Text(Style style, const Text& inner, std::string_view value = {}) {
    if (!inner.empty()) {
      pieces_.push_back({Piece::Kind::start, style, std::string(value)});
      (*this += inner).pieces_.push_back({Piece::Kind::end, style});
    }
  }

  Text& operator+=(const Text& more) {
    pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
    return *this;
  }
  friend Text operator+(Text text, const Text& more) { return text += more; }
  bool empty() const { return pieces_.empty(); }
  const std::vector<Piece>& pieces() const { return pieces_; }
  /// Its words, up to the first part that has a line of its own.
  std::string first_line() const {
    std::string line;
    for (const Piece& piece : pieces_) {
      if (has_own_line(piece.style)) {
        break;
      }
      line += piece.kind == Piece::Kind::words ? piece.value : "";
    }
    return line;
  }

 private:
  std::vector<Piece> pieces_;
};

inline Text code(std::string_view words) {
  return {Style::code, words};
}
inline Text key(std::string_view words) {
  return {Style::key, words};
}
inline Text note(const Text& text) {
  return {Style::note, text};
}
inline Text link(std::string_view target, const Text& text) {
  return {Style::link, text, target};
}
inline Text badge(Verdict verdict) {
  return {Style::badge, name(verdict), name(verdict)};
}

struct Heading {
  Text text;
  int level = 2;
  std::string id = {};
};
/// On a page, a link to each heading of level 2.
struct Contents {};
struct Headline {
  std::string_view tone;  ///< The name of a verdict or a state.
  Text text;
};
/// An empty one is a blank line on a terminal, and else nothing.
struct Paragraph {
  Text text;
};
struct Command {
  std::string line;
};
/// Labels and values. One without a value is not shown.
using Facts = std::vector<std::pair<std::string, Text>>;
/// One finding of a problem.
struct Detail {
  Text title;
  Facts facts;
};
struct Table {
  struct Row {
    std::vector<Text> cells;
    std::string id = {};
    std::vector<std::string_view> tones = {};  ///< Of a matrix's cells.
  };
  /// With `verdicts`, two columns say what a row is about, and each further one is a device's.
  enum class Look : std::uint8_t { text, numbers, matrix, verdicts };

  std::vector<Text> headings;
  Look look = Look::text;
  std::vector<Row> rows = {};  ///< With none, nothing is shown.

  void add(std::vector<Text> cells) { rows.push_back({std::move(cells)}); }
};
/// Two parties, and an arrow for each frame between them.
struct Ladder {
  struct Rung {
    /// An aside is no frame, but something that the party at the arrow's start does. A gap stands for frames
    /// that are left out.
    enum class Look : std::uint8_t { arrow, lost, aside, gap };

    std::string margin;  ///< Such as the frame's number and time.
    bool rightward = true;
    std::string text;
    std::string remark = {};
    bool is_marked = false;
    Look look = Look::arrow;
  };

  std::string left;
  std::string right;
  std::vector<Rung> rungs = {};

  /// Marks the frames between these two, if there are any, as left out.
  void skip(std::uint64_t after, std::uint64_t before) {
    if (before > after + 1) {
      rungs.push_back({.text = counted(before - after - 1, "frame") + " not shown", .look = Rung::Look::gap});
    }
  }
};
/// The blocks from here to the matching `End` belong together.
struct Group {
  enum class Kind : std::uint8_t { problem, folded, side_by_side, column } kind;
  Text title = {};
};
struct End {
  Group::Kind kind;
};

struct Document {
  using Block = std::variant<Heading, Contents, Headline, Paragraph, Command, Facts, Detail, Table, Ladder,
                             LineChart, BarChart, HeatMap, Group, End>;

  std::string title;
  std::vector<Block> blocks = {};

  Document& operator<<(Block block) {
    blocks.push_back(std::move(block));
    return *this;
  }
  Document& operator<<(const Document& more) {
    blocks.insert(blocks.end(), more.blocks.begin(), more.blocks.end());
    return *this;
  }
  Document& add(const Group& group, const Document& inner) {
    return *this << group << inner << End{group.kind};
  }
};

/// Nothing, if the table has no row.
inline Document titled(const Text& title, const Table& table) {
  return table.rows.empty() ? Document() : Document() << Heading{title} << table;
}

enum class Colour : bool { off, on };
/// Lines are broken between words, but for commands and tables. Charts and ladders are left out.
std::string to_terminal(const Document& document, Colour colour = Colour::off, std::size_t width = SIZE_MAX);
/// One file, with no script and nothing to fetch. It ends with the meaning of each term that it uses.
std::string to_html(const Document& document);
/// Charts and ladders are left out.
std::string to_markdown(const Document& document);

}  // namespace mrc::report
