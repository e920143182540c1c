#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/tools/check/report.hpp"

namespace mrc::check {
namespace {

using namespace report;

Document time_plots(const std::vector<Sample>& timeline) {
  using monitor::Counts;
  const bool is_long = timeline.back().end > std::chrono::milliseconds(10);
  const double unit_ns = is_long ? 1e6 : 1e3;
  const std::string axis = is_long ? "Time (ms)" : "Time (us)";
  const auto interval_ns = static_cast<double>(timeline.front().end.count());
  const auto series = [&](const char* label, std::uint64_t Counts::* member, double factor) {
    report::Series line{label};
    std::uint64_t before = 0;
    for (const Sample& sample : timeline) {
      const double value =
          factor * static_cast<double>(sample.counts.*member - std::exchange(before, sample.counts.*member));
      const auto end = static_cast<double>(sample.end.count());
      line.points.insert(line.points.end(), {{(end - interval_ns) / unit_ns, value}, {end / unit_ns, value}});
    }
    return line;
  };
  return Document() << Heading{"Goodput"}
                    << LineChart{{axis, "Goodput (Gb/s)"},
                                 {series("all connections", &Counts::payload_bytes, 8 / interval_ns)}}
                    << Heading{"Congestion and loss"}
                    << LineChart{
                           {axis,
                            fmt::format("Writes in {:g} {}", interval_ns / unit_ns, is_long ? "ms" : "us")},
                           {series("marked CE", &Counts::ecn_marks, 1), series("trimmed", &Counts::trims, 1),
                            series("resent", &Counts::retransmissions, 1)}};
}

}  // namespace

Document plots(const Analysis& analysis, const monitor::Statistics& busiest) {
  BarGroup evs;
  for (const auto& [ev, writes] : busiest.by_ev) {
    evs.values.push_back(static_cast<double>(writes));
  }
  std::ranges::sort(evs.values, std::greater());
  Document document = time_plots(analysis.timeline);
  document << Heading{"Spread"}
           << BarChart{
                  {fmt::format("The {} EVs of the busiest connection, the fullest first", evs.values.size()),
                   "Writes"},
                  {evs}};
  BarChart planes{{"Interface", "Writes of all connections"}};
  std::vector<std::string> legend;
  for (const std::string& name : analysis.interfaces) {
    planes.groups.push_back({std::to_string(legend.size()), {0}});
    legend.push_back(fmt::format("{}: {}", legend.size(), name));
  }
  for (const monitor::Statistics& each : analysis.connections) {
    for (const auto& [interface, writes] : each.by_interface) {
      planes.groups.at(interface).values[0] += static_cast<double>(writes);
    }
  }
  return legend.size() > 1 ? document << planes << Paragraph{note(fmt::to_string(fmt::join(legend, "; ")))}
                           : document;
}

}  // namespace mrc::check
