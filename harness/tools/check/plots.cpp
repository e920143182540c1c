#include "harness/tools/check/plots.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/tools/check/connection_text.hpp"
#include "harness/tools/check/suspect_text.hpp"

namespace mrc::check {
namespace {

using namespace report;
using diagnosis::Cell;
using diagnosis::Suspect;

/// From the diagnosis's times to numbers on a plot.
class TimeAxis {
 public:
  explicit TimeAxis(const Diagnosis& diagnosis)
      : diagnosis_(diagnosis),
        is_long_(diagnosis.in_capture(diagnosis.log.length()) > std::chrono::milliseconds(10)) {}

  const char* unit() const { return is_long_ ? "ms" : "us"; }
  std::string label() const { return fmt::format("Time ({})", unit()); }
  double span(Duration time) const { return static_cast<double>(time.count()) / (is_long_ ? 1e6 : 1e3); }
  double operator()(Duration time) const { return span(diagnosis_.in_capture(time)); }
  double operator()(Instant time) const { return (*this)(time - diagnosis_.start); }

 private:
  const Diagnosis& diagnosis_;
  bool is_long_;
};

std::vector<const Finding*> violations_of(const Analysis& analysis) {
  std::vector<const Finding*> all;
  for (const Result::Row& row : analysis.result.requirements) {
    for (const Finding& finding : row.findings) {
      if (finding.source.sighting) {
        all.push_back(&finding);
      }
    }
  }
  return all;
}

/// The first few suspects that `concern` the plot, and the first finding of each requirement.
std::vector<Band> bands_of(const Diagnosis& diagnosis, const std::vector<const Finding*>& findings,
                           const std::function<bool(const Suspect&)>& concern) {
  constexpr std::size_t most_of_each = 3;
  const TimeAxis x(diagnosis);
  std::vector<Band> bands;
  for (std::size_t i = 0; i < diagnosis.suspects.size() && bands.size() < most_of_each; ++i) {
    // Congestion is everywhere in a busy job, and has a plot of its own.
    if (const Suspect& one = diagnosis.suspects[i]; one.kind != diagnosis::Kind::congestion && concern(one)) {
      bands.push_back({fmt::format("{}: {}", i + 1, name(one.kind)), x(one.from), x(one.until)});
    }
  }
  const std::size_t most = bands.size() + most_of_each;
  for (const Finding* finding : findings) {
    const std::string id(finding->requirement->id);
    if (bands.size() < most && std::ranges::count(bands, id, &Band::label) == 0) {
      bands.push_back({id, x(finding->source.sighting->time), x(finding->source.sighting->time)});
    }
  }
  std::ranges::stable_sort(bands, {}, &Band::from);
  return bands;
}

Document time_plots(const Analysis& analysis, const std::vector<Band>& bands) {
  using monitor::Counts;
  const TimeAxis x(analysis.diagnosis);
  const Duration interval = analysis.timeline.front().end;
  const auto series = [&](const char* label, std::uint64_t Counts::* member, double factor) {
    Series line{label};
    std::uint64_t before = 0;
    for (const Sample& sample : analysis.timeline) {
      const double value =
          factor * static_cast<double>(sample.counts.*member - std::exchange(before, sample.counts.*member));
      line.points.insert(line.points.end(), {{x(sample.end - interval), value}, {x(sample.end), value}});
    }
    return line;
  };
  return Document() << Heading{"Goodput"}
                    << LineChart{.axes = {x.label(), "Goodput (Gb/s)"},
                                 .series = {series("all connections", &Counts::payload_bytes,
                                                   8 / static_cast<double>(interval.count()))},
                                 .bands = bands,
                                 .x_from = x(Duration())}
                    << Heading{"Congestion and loss"}
                    << LineChart{.axes = {x.label(), fmt::format("Writes in {} {}", decimal(x.span(interval)),
                                                                 x.unit())},
                                 .series = {series("marked CE", &Counts::ecn_marks, 1),
                                            series("trimmed", &Counts::trims, 1),
                                            series("resent", &Counts::retransmissions, 1)},
                                 .bands = bands,
                                 .x_from = x(Duration())};
}

/// The hops of a path or, if it shows none, its EV.
std::string way_of(const Diagnosis& diagnosis, std::size_t number) {
  const diagnosis::Path& path = diagnosis.log.paths[number];
  const std::span<const diagnosis::Hop> hops = diagnosis.hops.of(number);
  if (hops.empty() || (hops.size() == 1 && hops.front().place != diagnosis::Hop::Place::ev)) {
    return fmt::format("port {}", path.entropy.udp_port);
  }
  std::vector<std::string> names = hop_names(hops, diagnosis.log.pairs[path.pair].to, diagnosis);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = names[i].empty() ? to_string(hops[i]) : names[i];
  }
  return fmt::to_string(fmt::join(names, " "));
}

/// The paths that look alike, by a label. It names the hosts unless `ends` does.
std::map<std::string, diagnosis::PathSet> ways_of(const Diagnosis& diagnosis, const monitor::Ends* ends) {
  std::map<std::string, diagnosis::PathSet> ways;
  for (std::uint32_t number = 0; number < diagnosis.log.paths.size(); ++number) {
    const diagnosis::Path& path = diagnosis.log.paths[number];
    const diagnosis::Pair& pair = diagnosis.log.pairs[path.pair];
    if (ends != nullptr && (pair.from != ends->requestor || pair.to != ends->responder)) {
      continue;
    }
    std::string label =
        diagnosis.interfaces.size() > 1 ? diagnosis.interfaces.at(path.interface).name + ", " : "";
    label += ends != nullptr
                 ? ""
                 : fmt::format("{} > {}, ", describe(pair.from, diagnosis), describe(pair.to, diagnosis));
    ways[label + way_of(diagnosis, number)].push_back(number);
  }
  return ways;
}

/// The gravest thing that befell a good part of the packets.
std::uint8_t tone_of(const Cell& cell) {
  const std::uint32_t packets = cell.writes + cell.probes + cell.unseen;
  const std::array holds{packets > 0, 2 * cell.marked > cell.writes, 20 * cell.trimmed > cell.writes,
                         2 * cell.slow > cell.timed, 100 * cell.lost > packets};
  return static_cast<std::uint8_t>(holds.rend() - std::find(holds.rbegin(), holds.rend(), true));
}

Document path_map(const Diagnosis& diagnosis, const monitor::Ends* ends, const std::vector<Band>& bands) {
  const std::size_t most_rows = ends != nullptr ? 64 : 40;
  std::vector<std::size_t> suspect_of(diagnosis.log.paths.size(), SIZE_MAX);
  for (std::size_t i = diagnosis.suspects.size(); i-- > 0;) {
    for (const std::uint32_t path : diagnosis.suspects[i].paths) {
      suspect_of[path] = diagnosis.suspects[i].has_all_paths ? suspect_of[path] : i;
    }
  }
  const std::map<std::string, diagnosis::PathSet> ways = ways_of(diagnosis, ends);
  std::vector<std::tuple<std::size_t, double, const std::string*>> ranked;
  for (const auto& [label, paths] : ways) {
    const Cell all = sum_of(diagnosis.log, paths);
    ranked.emplace_back(suspect_of[paths.front()],
                        -(10.0 * all.lost + all.slow + all.trimmed) / (all.writes + 1.0), &label);
  }
  std::ranges::stable_sort(ranked, {},
                           [](const auto& each) { return std::pair(std::get<0>(each), std::get<1>(each)); });
  ranked.resize(std::min(ranked.size(), most_rows));
  const TimeAxis x(diagnosis);
  HeatMap map{x.label(),
              x(Duration()),
              x.span(diagnosis.log.step()),
              {"in use", "most are marked CE", "over 5 % are trimmed", "most are slow", "over 1 % are lost"},
              {},
              bands};
  for (const auto& [suspect, harm, label] : ranked) {
    HeatMap::Row& row = map.rows.emplace_back(HeatMap::Row{*label});
    for (std::size_t step = 0; step < diagnosis.log.steps(); ++step) {
      row.cells.push_back(tone_of(sum_of(diagnosis.log, ways.at(*label), step, step + 1)));
    }
  }
  if (map.rows.empty()) {
    return {};
  }
  return Document() << Heading{"Paths over time"}
                    << Paragraph{note(fmt::format(
                           "{} the suspects' first. A row is an interface and the hops of a path or, where "
                           "those cannot be seen, "
                           "the UDP source port of an EV. It is blank while the path carries nothing.",
                           ways.size() > most_rows
                               ? fmt::format("The worst {} of {} paths,", most_rows, ways.size())
                               : "All paths,"))}
                    << map;
}

Document spread(const Diagnosis& diagnosis, const monitor::Ends& ends) {
  constexpr std::ptrdiff_t most_bars = 64;
  BarChart chart{{"Path", "Writes"}};
  std::string remark = fmt::format("The paths from {} to {}, the fullest first.",
                                   describe(ends.requestor, diagnosis), describe(ends.responder, diagnosis));
  for (const auto& [label, paths] : ways_of(diagnosis, &ends)) {
    chart.groups.push_back({label, {static_cast<double>(sum_of(diagnosis.log, paths).writes)}});
  }
  std::ranges::stable_sort(chart.groups, std::greater(), &BarGroup::values);
  if (std::ssize(chart.groups) > most_bars) {
    remark += fmt::format(" Left out in the middle: {}.", std::ssize(chart.groups) - most_bars);
    chart.groups.erase(chart.groups.begin() + most_bars / 2, chart.groups.end() - most_bars / 2);
  }
  return chart.groups.empty() ? Document()
                              : Document() << Heading{"Spread"} << Paragraph{note(remark)} << chart;
}

Document by_interface(const Analysis& analysis) {
  BarChart chart{{"Interface", "Writes of all connections"}};
  for (const Interface& interface : analysis.diagnosis.interfaces) {
    chart.groups.push_back({interface.name, {0}});
  }
  for (const Connection& each : analysis.connections) {
    for (const auto& [interface, writes] : each->by_interface) {
      chart.groups.at(interface).values[0] += static_cast<double>(writes);
    }
  }
  return chart.groups.size() > 1 ? Document() << chart : Document();
}

}  // namespace

std::vector<const Finding*> findings_of(const Analysis& analysis, const Connection& connection) {
  std::vector<const Finding*> own = violations_of(analysis);
  const monitor::Ends& ends = connection->ends;
  std::erase_if(own, [&](const Finding* finding) { return !is_of(*finding->source.sighting, ends); });
  return own;
}

Document capture_plots(const Analysis& analysis) {
  const std::vector<Band> bands =
      bands_of(analysis.diagnosis, violations_of(analysis), [](const Suspect& /*any*/) { return true; });
  return path_map(analysis.diagnosis, nullptr, bands)
         << time_plots(analysis, bands)
         << spread(analysis.diagnosis, (*slowest_of(analysis, 1).front())->ends) << by_interface(analysis);
}

Document connection_plots(const Analysis& analysis, const Connection& connection) {
  const Diagnosis& diagnosis = analysis.diagnosis;
  const diagnosis::Course& course = *connection.course;
  const monitor::Ends& ends = connection->ends;
  const TimeAxis x(diagnosis);
  std::vector<Band> bands = bands_of(diagnosis, findings_of(analysis, connection), [&](const Suspect& one) {
    return std::ranges::count(one.hosts, std::pair(ends.requestor, ends.responder)) != 0 &&
           diagnosis.start + one.from <= connection->last && diagnosis.start + one.until >= connection->first;
  });
  const auto series = [&](const char* label, const diagnosis::Thinned& points, double factor = 1,
                          bool is_dots = false) {
    Series line{label, {}, is_dots || points.points().size() == 1};
    for (const auto& [time, value] : points.points()) {
      line.points.push_back({x(time), factor * value});
    }
    std::ranges::stable_sort(line.points, {}, &Point::x);
    return line;
  };
  Document document;
  const auto add = [&](const char* title, const char* remark, const std::string& y,
                       const std::vector<Series>& all) {
    if (std::ranges::any_of(all, [](const Series& one) { return !one.points.empty(); })) {
      document << Heading{title} << Paragraph{note(remark)}
               << LineChart{
                      .axes = {x.label(), y}, .series = all, .bands = bands, .x_from = x(connection->first)};
    }
  };
  add("PSN against time", "A flat stretch is a pause. Of many retransmissions and trims only some are drawn.",
      fmt::format("PSN after {}", raw(Psn(static_cast<std::uint32_t>(course.first)))),
      {series("first sent", course.sent), series("acknowledged", course.acknowledged),
       series("resent", course.resent, 1, true), series("trimmed", course.trimmed, 1, true)});
  add("RTT",
      "From a write to its SACK where the capture was taken. Only at the requestor is that the whole round "
      "trip.",
      "RTT (us)",
      {series("RTT; of many samples, only the longest in each stretch", course.trip_us, 1, true)});
  add("Bytes in flight", "The payload that has passed the capture and that no SACK has counted yet.",
      "In flight (kB)",
      {series("bytes in flight; of many samples, only the highest in each stretch", course.bytes_in_flight,
              1e-3)});
  return document << path_map(diagnosis, &ends, bands) << spread(diagnosis, ends);
}

}  // namespace mrc::check
