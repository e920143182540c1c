// The HTML back end.
#include <ranges>
#include <set>
#include <utility>

#include "harness/report/document.hpp"
#include "harness/report/glossary.hpp"
#include "harness/report/html_style.hpp"
#include "harness/report/markup.hpp"
#include "harness/report/table_width.hpp"

namespace mrc::report {
namespace {

/// The element for a style, and its class.
std::pair<std::string_view, std::string> element_of(const Text::Piece& piece) {
  const auto all =
      std::to_array<std::pair<std::string_view, std::string>>({{"span", ""},
                                                               {"code", ""},
                                                               {"span", "key"},
                                                               {"b", ""},
                                                               {"span", "verdict " + piece.value},
                                                               {"span", "origin " + piece.value},
                                                               {"small", ""},
                                                               {"div", "note"},
                                                               {"pre", "note"},
                                                               {"a", ""},
                                                               {"a", "capture"}});
  return all.at(raw(piece.style));
}

Markup attribute(std::string_view name, std::string_view value) {
  return value.empty() ? Markup() : Markup(R"( {}="{}")", name, value);
}

Markup html(const Text& text) {
  Markup out;
  for (const Text::Piece& piece : text.pieces()) {
    if (piece.kind == Text::Piece::Kind::words) {
      for (bool is_first = true; const auto line : std::views::split(piece.value, '\n')) {
        out += Markup("{}{}", std::exchange(is_first, false) ? Markup() : Markup("\n"),
                      std::string_view(line.begin(), line.end()));
      }
    } else if (const auto [element, style] = element_of(piece); piece.kind == Text::Piece::Kind::end) {
      out += Markup("</{}>", element);
    } else {
      out += Markup("<{}{}{}{}>", element, attribute("class", style),
                    attribute("href", element == "a" ? piece.value : ""),
                    piece.style == Style::download ? " download" : "");
    }
  }
  return out;
}

Markup html(const Heading& heading) {
  return Markup("<h{0}{1}>{2}</h{0}>\n", heading.level, attribute("id", heading.id), html(heading.text));
}

Markup html(const Headline& headline) {
  return Markup("<p class=\"headline {}\">{}</p>\n", headline.tone, html(headline.text));
}

Markup html(const Paragraph& paragraph) {
  return paragraph.text.empty() ? Markup() : Markup("<div class=\"text\">{}</div>\n", html(paragraph.text));
}

Markup html(const Command& command) {
  return Markup("<p><code>{}</code></p>\n", command.line);
}

Markup html(const Facts& facts) {
  Markup terms;
  for (const auto& [label, value] : facts) {
    terms += value.empty() ? Markup() : Markup("<dt>{}</dt><dd>{}</dd>\n", label, html(value));
  }
  return Markup("<dl>\n{}</dl>\n", terms);
}

Markup html(const Detail& detail) {
  return Markup("<div class=\"finding\">{}{}</div>\n", html(Paragraph{detail.title}), html(detail.facts));
}

/// On a desk, figures are better compared in a table that scrolls than on cards.
bool may_scroll(const Table& table) {
  return table.look == Table::Look::numbers || table.look == Table::Look::matrix;
}

/// In a narrower window, each of its rows becomes a card.
int narrowest_window(const Table& table) {
  constexpr int any_phone = 20;
  constexpr int desk = 60;
  constexpr int whole_page = 78;
  constexpr int any_window = 9999;
  const int width = width_of(table);
  if (may_scroll(table)) {
    return width <= any_phone ? 0 : std::min(width, desk);
  }
  return width <= any_phone ? 0 : (width > whole_page ? any_window : width);
}

/// `window` is its narrowest_window().
Markup html(const Table& table, int window) {
  if (table.rows.empty()) {
    return {};
  }
  Markup head;
  std::vector<Markup> labels;
  for (const Text& heading : table.headings) {
    head += Markup("<th>{}</th>", html(heading));
    labels.push_back(attribute("data-label", window == 0 ? "" : heading.first_line()));
  }
  Markup rows;
  for (const Table::Row& row : table.rows) {
    rows += Markup("<tr{}>", attribute("id", row.id));
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      rows += Markup("<{0}{1}{2}>{3}</{0}>", i == 0 && table.look == Table::Look::matrix ? "th" : "td",
                     attribute("class", i < row.tones.size() ? row.tones[i] : ""), labels.at(i),
                     html(row.cells[i]));
    }
    rows += Markup("</tr>\n");
  }
  return Markup(R"(<div class="{}"><table class="{} w{}"><thead><tr>{}</tr></thead>{}</table></div>)"
                "\n",
                may_scroll(table) ? "rows scroll" : "rows",
                std::array{"prose", "numbers", "matrix", "prose verdicts"}.at(raw(table.look)), window, head,
                rows);
}

/// It is text and no picture, so its labels wrap on a phone.
Markup html(const Ladder& ladder) {
  Markup rungs;
  for (const Ladder::Rung& rung : ladder.rungs) {
    rungs += Markup(R"(<div class="margin">{}</div><div class="rung {}{}"><div class="{}">{}</div>{}</div>)"
                    "\n",
                    rung.margin, rung.rightward ? "right" : "left", rung.is_marked ? " blamed" : "",
                    std::array{"arrow", "arrow lost", "aside", "gap"}.at(raw(rung.look)), rung.text,
                    html(note(rung.remark)));
  }
  return Markup(R"(<div class="ladder"><div></div><div class="ends"><b>{}</b><b>{}</b></div>{}</div>)"
                "\n",
                ladder.left, ladder.right, rungs);
}

Markup html(const LineChart& chart) {
  return to_svg(chart);
}
Markup html(const HeatMap& map) {
  return to_svg(map);
}
Markup html(const BarChart& chart) {
  return to_svg(chart);
}

Markup html(const Group& group) {
  if (group.kind == Group::Kind::folded) {
    return Markup("<details><summary>{}</summary>\n", html(group.title));
  }
  return Markup("<div class=\"{}\">{}", std::array{"problem", "", "abreast", ""}.at(raw(group.kind)),
                group.title.empty() ? Markup() : html(Heading{group.title, 3}));
}

Markup html(const End& end) {
  return Markup("</{}>\n", end.kind == Group::Kind::folded ? "details" : "div");
}

/// What a reader sees of it.
std::string without_tags(std::string_view source) {
  std::string words;
  for (bool is_in_tag = false; const char c : source) {
    is_in_tag = is_in_tag || c == '<';
    if (!is_in_tag || c == '>') {
      words += is_in_tag ? ' ' : c;
    }
    is_in_tag = is_in_tag && c != '>';
  }
  return words;
}

class Page {
 public:
  void add(const auto& block) { append(html(block)); }
  void add(const Contents& /*place*/) { has_contents_ = true; }
  void add(const Table& table) {
    const int window = narrowest_window(table);
    windows_.insert(window);
    append(html(table, window));
  }
  void add(Heading heading) {
    if (heading.level == 2 && has_contents_) {
      heading.id = heading.id.empty() ? fmt::format("part-{}", ++parts_) : heading.id;
      contents_ += Markup("<li>{}</li>\n", html(link("#" + heading.id, heading.text.first_line())));
    }
    append(html(heading));
  }

  Markup body() const {
    return Markup(
        "{}{}{}", top_,
        has_contents_ ? Markup("<nav aria-label=\"Contents\"><ul>\n{}</ul></nav>\n", contents_) : Markup(),
        rest_);
  }
  std::string style() const {
    std::string all(html_style);
    for (const int window : windows_) {
      all += window == 0 ? "" : fmt::format(html_cards, window);
    }
    return all;
  }

 private:
  void append(const Markup& block) { (has_contents_ ? rest_ : top_) += block; }

  /// Before the contents, and after.
  Markup top_;
  Markup rest_;
  bool has_contents_ = false;
  Markup contents_;
  int parts_ = 0;
  std::set<int> windows_;
};

}  // namespace

std::string to_html(const Document& document) {
  Page page;
  for (const Document::Block& block : document.blocks) {
    std::visit([&](const auto& each) { page.add(each); }, block);
  }
  if (const Facts terms = terms_in(without_tags(page.body().source())); !terms.empty()) {
    page.add(Heading{"Terms on this page", 2, "terms"});
    page.add(terms);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                     Markup("<title>{}</title>", document.title).source(), page.style(),
                     page.body().source());
}

}  // namespace mrc::report
