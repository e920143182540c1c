#include "harness/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "harness/report/markup.hpp"
#include "harness/report/wording.hpp"

namespace mrc::report {
namespace {

constexpr double top = 22;
constexpr double bottom = 232;

/// A plot is drawn for a desk and for a phone, so that on both it is whole and its letters keep their size.
struct Canvas {
  std::string_view name;
  double width;
  double right;
  int most_steps;
};
constexpr std::array canvases{Canvas{"wide", 910, 880, 8}, Canvas{"narrow", 390, 368, 4}};

double length_of(std::string_view text) {
  return 7.5 * static_cast<double>(text.size());
}

/// After Okabe and Ito, so that colour-blind readers can tell them apart.
std::string_view colour(std::size_t index) {
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555"};
  return colours.at(index % colours.size());
}

/// From one round number to another, laid between two pixel positions.
class Scale {
 public:
  Scale(double largest, double from, double to, double least = 0, int most_steps = 8) : from_(from), to_(to) {
    const double range = largest > least && std::isnormal(largest - least) ? largest - least : 1;
    const double power = std::pow(10, std::floor(std::log10(range / (0.75 * most_steps))));
    for (const double factor : {10, 5, 2, 1}) {
      step_ = range / (factor * power) <= most_steps ? factor * power : step_;
    }
    least_ = step_ * std::floor(least / step_);
    steps_ = static_cast<int>(std::ceil((least + range - least_) / step_ - 1e-9));
  }

  double operator()(double value) const {
    return from_ + (to_ - from_) * std::clamp((value - least_) / (step_ * steps_), 0.0, 1.0);
  }
  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= steps_; ++i) {
      values.push_back(least_ + step_ * i);
    }
    return values;
  }

 private:
  double from_;
  double to_;
  double least_;
  double step_ = 1;
  int steps_;
};

Markup label(double x, double y, std::string_view anchor, std::string_view text) {
  return Markup("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor, text);
}

/// Where they would touch, only every second or third one is written.
Markup labels_below(const std::vector<std::pair<double, std::string>>& all, double y) {
  double longest = 0;
  for (const auto& [x, text] : all) {
    longest = std::max(longest, length_of(text) + 6);
  }
  const double room = all.size() > 1 ? std::max(all[1].first - all[0].first, 0.01) : longest;
  const auto stride = static_cast<std::size_t>(std::ceil(longest / room));
  Markup out;
  for (std::size_t i = 0; i < all.size(); i += stride) {
    out += label(all[i].first, y, "middle", all[i].second);
  }
  return out;
}

Markup ticks_below(const Scale& x, double y) {
  std::vector<std::pair<double, std::string>> all;
  for (const double tick : x.ticks()) {
    all.emplace_back(x(tick), decimal(tick));
  }
  return labels_below(all, y);
}

/// Each stands at its band's start, or on a higher line if another is there. `lines` says how many they take.
Markup labels_above(const std::vector<Band>& bands, const auto& x, const Canvas& canvas, std::size_t& lines) {
  Markup out;
  std::vector<double> taken;
  for (const Band& band : bands) {
    const double at = std::max(std::min(x(band.from), canvas.width - length_of(band.label) - 8), 0.0);
    const auto line = static_cast<std::size_t>(
        std::ranges::find_if(taken, [&](double end) { return end <= at; }) - taken.begin());
    taken.resize(std::max(taken.size(), line + 1));
    taken[line] = at + length_of(band.label) + 8;
    out += label(at, top - 6 - 15 * static_cast<double>(line), "start", band.label);
  }
  lines = taken.size();
  return out;
}

Markup legend_entry(std::string_view colour, std::string_view name) {
  return Markup(R"(<span><i style="background:{}"></i>{}</span>)", colour, name);
}

struct Drawing {
  Markup content;
  double height = 0;
  std::size_t lines_above = 0;
};

Markup captioned(std::string_view caption, const auto& draw, const Markup& legend) {
  Markup drawings;
  for (const Canvas& canvas : canvases) {
    const Drawing drawing = draw(canvas);
    const double above = 15 * static_cast<double>(std::max<std::size_t>(drawing.lines_above, 1) - 1);
    drawings +=
        Markup(R"(<svg class="plot {}" viewBox="0 {} {} {}" role="img" aria-label="{}">{}</svg>)"
               "\n",
               canvas.name, 0 - above, canvas.width, drawing.height + above, caption, drawing.content);
  }
  return Markup("<figure><figcaption>{}</figcaption>\n{}<div class=\"legend note\">{}</div></figure>\n",
                caption, drawings, legend);
}

/// Where the vertical axis stands, so that its ticks are clear of its name.
double left_of(const Scale& y) {
  double longest = 0;
  for (const double tick : y.ticks()) {
    longest = std::max(longest, length_of(decimal(tick)));
  }
  return std::min(36 + longest, 160.0);
}

/// `below` is more room for the labels of the x axis.
Drawing with_axes(const Canvas& canvas, const Axes& axes, const Scale& y, const Markup& content,
                  double below = 0) {
  const double left = left_of(y);
  Markup grid;
  for (const double tick : y.ticks()) {
    grid += Markup(R"(<path d="M{} {:.1f}H{}" stroke="#d5d9de"/>{})", left, y(tick), canvas.right,
                   label(left - 8, y(tick) + 4, "end", decimal(tick)));
  }
  // A long name is set in smaller letters, or its ends would be cut off.
  const double size = 13 * std::min(1.0, bottom / (0.9 * length_of(axes.y)));
  return {Markup(R"svg({}{}{}<g transform="rotate(-90)" font-size="{:.1f}">{}</g>)svg", grid, content,
                 label(canvas.width / 2, bottom + below + 38, "middle", axes.x), size,
                 label(-(top + bottom) / 2, 14, "middle", axes.y)),
          275 + below};
}

std::string caption_of(const Axes& axes) {
  std::string x = axes.x;
  if (x.size() > 1 && std::isupper(static_cast<unsigned char>(x[1])) == 0) {
    x[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(x[0])));
  }
  return fmt::format("{} by {}", axes.y, x);
}

std::vector<double> reduced(const std::vector<double>& values, std::size_t most) {
  const std::size_t size = (values.size() + most - 1) / most;
  std::vector<double> means;
  for (std::size_t first = 0; first < values.size(); first += size) {
    const std::size_t count = std::min(size, values.size() - first);
    means.push_back(std::accumulate(&values[first], &values[first] + count, 0.0) /
                    static_cast<double>(count));
  }
  return means;
}

/// Each series is thinner than the one before and has shorter dashes, or other marks, so that where they
/// coincide all still show.
Markup draw_series(const LineChart& chart, std::size_t index, const auto& x, const Scale& y) {
  const Series& series = chart.series[index];
  const auto is_alike = [&](const Series& other) { return other.is_dots == series.is_dots; };
  const auto count = static_cast<double>(std::ranges::count_if(chart.series, is_alike));
  const auto rank =
      static_cast<double>(std::ranges::count_if(std::span(chart.series).first(index), is_alike));
  const double later = std::min(count - 1 - rank, 5.0);
  Markup out;
  std::string points;
  for (const Point& point : series.points) {
    if (series.is_dots) {
      out += Markup(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="{}"/>)", x(point.x), y(point.y),
                    2.2 + 1.2 * later, colour(index));
      continue;
    }
    points += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
    if (!chart.x_labels.empty() || series.points.size() == 1) {
      out +=
          Markup(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}" fill="none" stroke="{}" stroke-width="1.5"/>)",
                 x(point.x), y(point.y), 2 + 1.8 * rank, colour(index));
    }
  }
  const auto line = [&](double width, double share) {
    constexpr double period = 24;
    return Markup(
        R"(<polyline fill="none" stroke="{}" stroke-width="{:.1f}" stroke-dasharray="{:.1f} {:.1f}" )"
        R"(stroke-linejoin="round" points="{}"/>)"
        "\n",
        colour(index), width, period * share, period * (1 - share), points);
  };
  // A hairline joins the dashes, or a spike could fall between two.
  return out += Markup("{}{}", rank > 0 ? line(0.7, 1) : Markup(), line(2 + 0.5 * later, 1 - rank / count));
}

Drawing draw(const LineChart& chart, const Canvas& canvas) {
  Point largest{};
  for (const Series& line : chart.series) {
    for (const Point& point : line.points) {
      largest = {std::max(largest.x, point.x), std::max(largest.y, point.y)};
    }
  }
  const Scale y(largest.y, bottom, top);
  const double left = left_of(y);
  const Scale numbers(largest.x, left, canvas.right, chart.x_from, canvas.most_steps);
  const auto x = [&](double value) {
    return chart.x_labels.empty()
               ? numbers(value)
               : left + (canvas.right - left) * (value + 0.5) / static_cast<double>(chart.x_labels.size());
  };

  std::size_t lines = 0;
  Markup content = labels_above(chart.bands, x, canvas, lines);
  for (const Band& band : chart.bands) {
    content += Markup(
        R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="#c62828" opacity=".12"><title>{}</title></rect>)",
        x(band.from), top, std::max(x(band.to) - x(band.from), 2.0), bottom - top, band.label);
  }
  std::vector<std::pair<double, std::string>> names;
  names.reserve(chart.x_labels.size());
  for (const std::string& name : chart.x_labels) {
    names.emplace_back(x(static_cast<double>(names.size())), name);
  }
  content += names.empty() ? ticks_below(numbers, bottom + 18) : labels_below(names, bottom + 18);
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    content += draw_series(chart, i, x, y);
  }
  Drawing drawing = with_axes(canvas, chart.axes, y, content);
  drawing.lines_above = lines;
  return drawing;
}

Drawing draw(const BarChart& chart, const Canvas& canvas) {
  const auto& [axes, groups] = chart;
  constexpr std::size_t most_bars = 256;
  std::vector<std::vector<double>> bars;
  double largest = 0;
  double longest = 0;
  for (const BarGroup& group : groups) {
    bars.push_back(reduced(group.values, std::max<std::size_t>(most_bars / groups.size(), 1)));
    largest = std::accumulate(bars.back().begin(), bars.back().end(), largest,
                              [](double a, double b) { return std::max(a, b); });
    longest = std::max(longest, length_of(group.label));
  }
  const Scale y(largest, bottom, top);
  const double left = left_of(y);

  Markup content;
  const double room = (canvas.right - left) / static_cast<double>(std::max<std::size_t>(groups.size(), 1));
  const auto stride = static_cast<std::size_t>(std::ceil(12 / room));
  const bool is_upright = longest > room * static_cast<double>(stride);
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const double start = left + room * static_cast<double>(g);
    const double width = 0.86 * room / static_cast<double>(bars[g].size());
    double at = start + 0.07 * room;
    for (const double value : bars[g]) {
      content += Markup("<rect x=\"{:.2f}\" y=\"{:.1f}\" width=\"{:.2f}\" height=\"{:.1f}\" fill=\"{}\"/>\n",
                        at + 0.08 * width, y(value), 0.84 * width, bottom - y(value), colour(0));
      if (const std::string text = decimal(value, 3); length_of(text) + 4 < width) {
        content += label(at + width / 2, y(value) - 4, "middle", text);
      }
      at += width;
    }
    if (g % stride == 0) {
      content += is_upright ? Markup(R"svg(<g transform="rotate(-90)" font-size="11">{}</g>)svg",
                                     label(-bottom - 6, start + room / 2 + 4, "end", groups[g].label))
                            : label(start + room / 2, bottom + 18, "middle", groups[g].label);
    }
  }
  return with_axes(canvas, axes, y, content, is_upright ? 0.8 * longest : 0);
}

/// Broken between words, to fit that width in small letters.
std::vector<std::string_view> lines_of(std::string_view text, double width) {
  const auto most = static_cast<std::size_t>(width / 6.4);
  std::vector<std::string_view> lines;
  while (text.size() > most && text.rfind(' ', most) != std::string_view::npos) {
    lines.push_back(text.substr(0, text.rfind(' ', most)));
    text.remove_prefix(lines.back().size() + 1);
  }
  lines.push_back(text);
  return lines;
}

/// From the harmless to the worst.
constexpr auto heat_colours =
    std::to_array<std::string_view>({"#dde3e8", "#9ccbe9", "#a05d94", "#e69f00", "#b3261e"});

Drawing draw(const HeatMap& map, const Canvas& canvas) {
  constexpr double row_height = 14;
  std::size_t cells = 0;
  double left = 0;
  for (const HeatMap::Row& row : map.rows) {
    cells = std::max(cells, row.cells.size());
    left = std::max(left, 0.85 * length_of(row.label) + 12);
  }
  const bool has_labels_above = left > canvas.right / 2;
  left = has_labels_above ? 16 : left;
  const Scale x(map.x_from + map.x_step * static_cast<double>(cells), left, canvas.right, map.x_from,
                canvas.most_steps);
  const auto edge = [&](std::size_t cell) { return x(map.x_from + map.x_step * static_cast<double>(cell)); };
  Drawing drawing;
  Markup& content = drawing.content;
  double y = top;
  for (const HeatMap::Row& row : map.rows) {
    const auto name = [&](double at, std::string_view anchor, std::string_view text) {
      content += Markup(R"(<g font-size="11">{}</g>)", label(at, y + row_height - 4, anchor, text));
    };
    if (has_labels_above) {
      for (const std::string_view line : lines_of(row.label, canvas.width - left)) {
        name(left, "start", line);
        y += row_height;
      }
    } else {
      name(left - 6, "end", row.label);
    }
    for (std::size_t first = 0, end = 0; first < row.cells.size(); first = end) {
      for (; end < row.cells.size() && row.cells[end] == row.cells[first]; ++end) {
      }
      if (row.cells[first] != 0) {
        content += Markup(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"/>)", edge(first), y,
                          edge(end) - edge(first), row_height - 2, heat_colours.at(row.cells[first] - 1U));
      }
    }
    for (const Band& mark : map.marks) {
      content += Markup(R"(<path d="M{:.1f} {}v{}" stroke="#1c2128" stroke-dasharray="4 3"/>)", x(mark.from),
                        y - 1, row_height);
    }
    y += row_height;
  }
  content += Markup("{}{}{}", labels_above(map.marks, x, canvas, drawing.lines_above), ticks_below(x, y + 16),
                    label((left + canvas.right) / 2, y + 36, "middle", map.x));
  drawing.height = y + 44;
  return drawing;
}

}  // namespace

std::vector<Point> share_done(std::vector<double> times, std::size_t total) {
  constexpr std::size_t most_steps = 400;
  std::ranges::sort(times);
  std::vector<Point> points{{0, 0}};
  const std::size_t stride = times.size() / most_steps + 1;
  for (std::size_t done = 1; done <= times.size(); ++done) {
    if ((times.size() - done) % stride == 0) {
      points.push_back({times[done - 1], points.back().y});
      points.push_back({times[done - 1], 100 * static_cast<double>(done) / static_cast<double>(total)});
    }
  }
  return points;
}

Markup to_svg(const LineChart& chart) {
  Markup legend;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    legend += legend_entry(colour(i), chart.series[i].name);
  }
  return captioned(caption_of(chart.axes), [&](const Canvas& canvas) { return draw(chart, canvas); }, legend);
}

Markup to_svg(const BarChart& chart) {
  return captioned(
      caption_of(chart.axes), [&](const Canvas& canvas) { return draw(chart, canvas); }, Markup());
}

Markup to_svg(const HeatMap& map) {
  Markup legend;
  for (std::size_t i = 0; i < map.legend.size(); ++i) {
    legend += legend_entry(heat_colours.at(i), map.legend[i]);
  }
  return captioned(
      caption_of({map.x, "Paths"}), [&](const Canvas& canvas) { return draw(map, canvas); }, legend);
}

}  // namespace mrc::report
