#include "harness/report/simulation/study_pages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/json_keys.hpp"
#include "harness/report/simulation/outcome.hpp"

namespace mrc::simulation {
namespace {

using namespace report;

enum class Plots : bool { without, with };

/// For example "topology.planes = 4, roce.qps = 8".
std::string settings_text(const Json::const_iterator& first, const Json::const_iterator& last) {
  std::vector<std::string> parts;
  std::transform(first, last, std::back_inserter(parts),
                 [](const Json& setting) { return text(setting, "key") + " = " + text(setting, "value"); });
  return fmt::to_string(fmt::join(parts, ", "));
}

Text cell_of(const Entrant& entrant, const Measure& measure, Scope scope) {
  const std::optional<Spread> range = entrant.spread(measure.key, scope);
  if (!range) {
    return "-";
  }
  const auto shown = [&](double value) { return fmt::format("{:.{}f}", value, measure.decimals); };
  return shown(range->median) +
         Text(Style::small, shown(range->least) == shown(range->most)
                                ? ""
                                : fmt::format(" ({} to {})", shown(range->least), shown(range->most)));
}

/// Entries of `scenarios` that are shown together: all of a study without a sweep, or else those that differ
/// only in the first swept key.
class Rows {
 public:
  explicit Rows(const Json& study) : study_(&study) {}

  void add(const Json& scenario) {
    scenarios_.push_back(&scenario);
    for (const Entrant& entrant : entrants_of(scenario)) {
      columns_.insert(entrant.protocol);
    }
  }
  const Json& first() const { return *scenarios_.front(); }
  bool is_curve() const { return !items(first(), "swept").empty(); }
  std::string swept_key() const { return text(first().at("swept").at(0), "key"); }
  std::string label_of(const Json& scenario) const {
    return is_curve() ? text(scenario.at("swept").at(0), "value") : text(scenario, "name");
  }
  bool has(const Measure& measure, Scope scope) const {
    return std::ranges::any_of(scenarios_, [&](const Json* scenario) {
      return std::ranges::any_of(entrants_of(*scenario), [&](const Entrant& entrant) {
        return entrant.spread(measure.key, scope).has_value();
      });
    });
  }

  /// Completion times. Studies of the first release have only the tail's.
  Table table(Scope scope) const {
    const Measure& measure = has(measures[0], scope) || !has(measures[4], scope) ? measures[0] : measures[4];
    const bool is_ranked = columns_.size() > 1 && study_->contains("seeds");
    Table table{{is_curve() ? swept_key() : "Scenario"}, Table::Look::numbers};
    for (const fabric::Protocol protocol : columns_) {
      table.headings.emplace_back(fmt::format("{} (us)", title_of(protocol)));
    }
    if (is_ranked) {
      table.headings.emplace_back("Fastest");
    }
    for (const Json* scenario : scenarios_) {
      std::vector<Text> cells(table.headings.size(), "-");
      cells.front() = label_of(*scenario);
      for (const Entrant& entrant : entrants_of(*scenario)) {
        const bool is_whole =
            !entrant.runs().empty() && entrant.values(measure.key, scope).size() == entrant.runs().size();
        cells.at(1 +
                 static_cast<std::size_t>(std::distance(columns_.begin(), columns_.find(entrant.protocol)))) =
            cell_of(entrant, measure, scope) +
            Text(Style::small, is_whole ? "" : fmt::format(" [{}]", entrant.fates()));
      }
      std::vector<std::string_view> fastest;
      std::ranges::transform(rank(*study_, *scenario, scope).fastest, std::back_inserter(fastest), title_of);
      if (!fastest.empty()) {
        cells.back() = fmt::format("{}{}", fastest.size() > 1 ? "tie: " : "", fmt::join(fastest, ", "));
      }
      table.add(cells);
    }
    return table;
  }

  /// What each network takes to build, if they differ.
  Table networks() const {
    Table table{
        {is_curve() ? swept_key() : "Scenario", "Hosts", "Planes", "Switches", "Links", "Switches on a path"},
        Table::Look::numbers};
    bool differ = false;
    for (const Json* scenario : scenarios_) {
      const Json topology = scenario->value("topology", Json::object());
      table.add({label_of(*scenario)});
      for (const char* key : {"hosts", "planes", "switches", "links", "hops"}) {
        table.rows.back().cells.emplace_back(
            topology.contains(key) ? std::to_string(whole<std::uint64_t>(topology.at(key))) : "-");
        differ = differ ||
                 topology.value(key, Json()) != first().value("topology", Json::object()).value(key, Json());
      }
    }
    return differ ? table : Table();
  }

  /// A transport has no point where no run was intact.
  LineChart curve(const Measure& measure, Scope scope) const {
    LineChart chart{{swept_key(), std::string(measure.label)}, {}};
    for (const fabric::Protocol protocol : columns_) {
      chart.series.push_back({std::string(title_of(protocol)), {}});
    }
    for (const Json* scenario : scenarios_) {
      for (const Entrant& entrant : entrants_of(*scenario)) {
        if (const std::optional<Spread> spread = entrant.spread(measure.key, scope)) {
          std::ranges::find(chart.series, title_of(entrant.protocol), &Series::name)
              ->points.push_back({static_cast<double>(chart.x_labels.size()), spread->median});
        }
      }
      chart.x_labels.push_back(label_of(*scenario));
    }
    return chart;
  }

  /// The workloads that all have, if they are several.
  std::size_t workloads() const {
    std::size_t count = SIZE_MAX;
    for (const Json* scenario : scenarios_) {
      count = std::min(count, items(*scenario, "workloads").size());
    }
    return count > 1 ? count : 0;
  }
  std::set<std::string> caveats() const {
    std::set<std::string> all;
    for (const Json* scenario : scenarios_) {
      all.merge(items(*scenario, "caveats").get<std::set<std::string>>());
    }
    return all;
  }

 private:
  const Json* study_;
  std::vector<const Json*> scenarios_;
  std::set<fabric::Protocol> columns_;
};

std::vector<Rows> groups_of(const Json& study) {
  std::vector<Rows> groups;
  for (const Json& scenario : study.at("scenarios")) {
    if (groups.empty() || (scenario.contains("curve") &&
                           scenario.at("curve") != groups.back().first().value("curve", Json()))) {
      groups.emplace_back(study);
    }
    groups.back().add(scenario);
  }
  return groups;
}

std::string heading_of(const Json& scenario) {
  const Json& swept = items(scenario, "swept");
  return text(scenario, "name") +
         (swept.size() > 1 ? ", with " + settings_text(swept.begin() + 1, swept.end()) : "");
}

std::string workload_title(const Json& scenario, std::size_t workload) {
  return "The workload " + text(scenario.at("workloads").at(workload), "name");
}

/// The flows of several workloads are not pooled: of the whole, only the completion is shown.
bool is_shown(const Measure& measure, Scope scope, bool has_several) {
  return scope ? measure.is_by_workload
               : !has_several || !measure.is_by_workload || measure.label == measures[0].label;
}

Table figures_of(const Json& scenario, Scope scope) {
  const std::vector<Entrant> entrants = entrants_of(scenario);
  Table table{{""}, Table::Look::numbers};
  const auto add_row = [&](std::string_view label, const auto& cell) {
    table.add({label});
    std::ranges::transform(entrants, std::back_inserter(table.rows.back().cells), cell);
  };
  for (const Entrant& entrant : entrants) {
    table.headings.emplace_back(title_of(entrant.protocol));
  }
  if (!scope) {
    add_row("Runs", [](const Entrant& entrant) { return entrant.fates(); });
  }
  const bool has_several = items(scenario, "workloads").size() > 1;
  for (const Measure& measure : measures) {
    if (is_shown(measure, scope, has_several) && std::ranges::any_of(entrants, [&](const Entrant& one) {
          return one.spread(measure.key, scope).has_value();
        })) {
      add_row(measure.label, [&](const Entrant& entrant) { return cell_of(entrant, measure, scope); });
    }
  }
  return table;
}

/// A line that ends below 100 % had flows that never completed.
LineChart completion_plot(const Json& scenario, Scope scope) {
  std::vector<Series> series;
  for (const Entrant& entrant : entrants_of(scenario)) {
    std::vector<double> times;
    std::size_t flows = 0;
    for (const Json& flow : items(*entrant.json, "flows")) {
      if (!scope || flow.at("workload") == *scope) {
        ++flows;
        if (!flow.at("completion_us").is_null()) {
          times.push_back(flow.at("completion_us").get<double>());
        }
      }
    }
    series.push_back({std::string(title_of(entrant.protocol)), share_done(times, flows)});
  }
  return {{"A flow's time (us), with the first seed", "Flows complete (%)"}, series};
}

BarChart goodput_plot(const Json& scenario, Scope scope) {
  std::vector<BarGroup> groups;
  for (const Entrant& entrant : entrants_of(scenario)) {
    std::vector<double> values = entrant.values("goodput_gbps", scope);
    values.resize(std::max<std::size_t>(entrant.runs().size(), 1));
    groups.push_back({std::string(title_of(entrant.protocol)), values});
  }
  return {{"Transport (a bar for each intact run)", "Goodput (Gb/s)"}, groups};
}

/// What was done to the network, and to how many of each transport's frames, with the first seed.
Table faults_of(const Json& scenario) {
  Table table{{"Fault", "Where", "From (us)", "Until (us)"}};
  for (const Entrant& entrant : entrants_of(scenario)) {
    const Json& faults = items(*entrant.json, "faults");
    if (!faults.empty()) {
      table.headings.emplace_back(fmt::format("Frames hit, {}", title_of(entrant.protocol)));
    }
    for (std::size_t i = 0; i < faults.size(); ++i) {
      const Json& fault = faults.at(i);
      const auto time = [&](const char* key) {
        return fault.at(key).is_null() ? "the end" : fmt::format("{:.10g}", fault.at(key).get<double>());
      };
      if (i == table.rows.size()) {
        table.add({text(fault, "action"),
                   fmt::to_string(fmt::join(fault.at("where").get<std::vector<std::string>>(), ", ")),
                   time("from_us"), time("until_us")});
      }
      table.rows[i].cells.emplace_back(std::to_string(whole<std::uint64_t>(fault.at("frames_hit"))));
    }
  }
  return table;
}

Document scenario_section(const Json& study, const Json& scenario, Plots plots) {
  Document out;
  const std::size_t workloads = items(scenario, "workloads").size();
  const auto add = [&](Scope scope) {
    if (const std::string sentences = rank(study, scenario, scope).sentences; !sentences.empty()) {
      out << Paragraph{Text(Style::strong, sentences)};
    }
    out << figures_of(scenario, scope);
    if (plots == Plots::with && (scope || workloads < 2)) {
      out << goodput_plot(scenario, scope) << completion_plot(scenario, scope);
    }
  };
  if (plots == Plots::with) {
    out << faults_of(scenario);
  }
  add(std::nullopt);
  for (std::size_t workload = 0; workloads > 1 && workload < workloads; ++workload) {
    out << Paragraph{} << Heading{workload_title(scenario, workload), 3};
    add(workload);
  }
  return out;
}

Document curve_section(const Rows& rows, Plots plots) {
  Document out;
  const auto add = [&](Scope scope) {
    out << rows.table(scope);
    for (const Measure& measure : measures) {
      if (plots == Plots::with && is_shown(measure, scope, rows.workloads() > 0) &&
          rows.has(measure, scope)) {
        out << rows.curve(measure, scope);
      }
    }
  };
  out << rows.networks();
  add(std::nullopt);
  for (std::size_t workload = 0; workload < rows.workloads(); ++workload) {
    out << Paragraph{} << Heading{workload_title(rows.first(), workload), 3};
    add(workload);
  }
  return out;
}

Document section(const Json& study, const Json& scenario, const std::set<std::string>& caveats,
                 const Document& body) {
  const Json& swept = items(scenario, "swept");
  const bool is_changed = !swept.empty() || !items(study, "set").empty();
  const bool has_one_network = swept.empty() || !text(swept.front(), "key").starts_with("topology");
  Document out;
  out << Heading{heading_of(scenario)}
      << Facts{{is_changed ? "Based on" : "What", text(scenario, "summary")},
               {"Network", has_one_network ? text(scenario, "network") : ""}}
      << body;
  for (const std::string& caveat : caveats) {
    out << Paragraph{note(caveat)};
  }
  return out << Paragraph{};
}

Document sections(const Json& study, Plots plots) {
  Document out;
  for (const Rows& rows : groups_of(study)) {
    if (rows.is_curve()) {
      out << section(study, rows.first(), rows.caveats(), curve_section(rows, plots));
      continue;
    }
    for (const Json& scenario : study.at("scenarios")) {
      out << section(study, scenario, items(scenario, "caveats").get<std::set<std::string>>(),
                     scenario_section(study, scenario, plots));
    }
  }
  return out;
}

Document ladders(const Json& event) {
  Document columns;
  for (const Entrant& answer : entrants_of(event)) {
    Ladder ladder{"sender", "receiver"};
    for (const Json& frame : answer.json->at("frames")) {
      const std::string remark = text(frame, "remark");
      ladder.rungs.push_back({fmt::format("{:.1f} us", frame.at("time_us").get<double>()),
                              frame.at("from") == "sender", text(frame, "summary"), remark, !remark.empty()});
    }
    const Json& time = answer.json->at("completion_us");
    columns.add({Group::Kind::column,
                 fmt::format("{}: {}", title_of(answer.protocol),
                             time.is_null() ? "did not complete"
                                            : fmt::format("done in {:.1f} us", time.get<double>()))},
                Document() << ladder);
  }
  return (Document() << Heading{text(event, event.contains("title") ? "title" : "name"), 3,
                                text(event, "name")})
      .add({Group::Kind::side_by_side}, columns);
}

std::string legend_of(const Json& study) {
  const Json& seeds = items(study, "seeds");
  const Json& set = items(study, "set");
  return fmt::format(
      "Times run from the first start to the last completion. {}{}",
      seeds.size() > 1
          ? fmt::format("Each figure is the median, with the range, over the intact runs of seeds {} to {}.",
                        seeds.front().get<std::string>(), seeds.back().get<std::string>())
          : "A run has figures only if it was intact.",
      set.empty() ? "" : fmt::format(" All runs have {}.", settings_text(set.begin(), set.end())));
}

Document incomplete(const Json& study) {
  return study.value("complete", true)
             ? Document()
             : Document() << Headline{"MISSING",
                                      "Runs are missing: they were interrupted, or their shard is absent."};
}

/// With one scenario, or a sweep, the sections say it all.
Document overview_of_several(const Json& study) {
  const std::vector<Rows> groups = groups_of(study);
  return study.at("scenarios").size() > 1 && !groups.front().is_curve() ? overview(study) : Document();
}

}  // namespace

std::string title_of_study(const Json& study) {
  std::vector<std::string> names;
  bool compares = false;
  for (const Json& scenario : study.at("scenarios")) {
    compares = compares || entrants_of(scenario).size() > 1;
    if (std::ranges::count(names, text(scenario, "name")) == 0) {
      names.push_back(text(scenario, "name"));
    }
  }
  return fmt::format(
      "{} {}", compares ? "Transports compared in" : "Simulation of",
      names.size() > 3 ? fmt::format("{} scenarios", names.size()) : fmt::to_string(fmt::join(names, ", ")));
}

Document overview(const Json& study) {
  Document out;
  for (const Rows& rows : groups_of(study)) {
    if (rows.is_curve()) {
      out << Heading{heading_of(rows.first()), 3};
    }
    out << rows.table(std::nullopt) << Paragraph{} << rows.networks();
  }
  return out;
}

Document study_summary(const Json& study) {
  return sections(study, Plots::without) << overview_of_several(study) << Paragraph{legend_of(study)}
                                         << Paragraph{notice} << incomplete(study);
}

Document study_page(const Json& study) {
  Document out;
  out << incomplete(study) << Headline{"WARN", notice} << Paragraph{legend_of(study)} << Contents{}
      << overview_of_several(study) << sections(study, Plots::with);
  if (const Json& events = items(study, "events"); !events.empty()) {
    out << Heading{"Frame by frame"}
        << Paragraph{
               "These ladders follow one write of four packets over one cable, with each frame at the time "
               "that it left."};
    for (const Json& event : events) {
      out << ladders(event);
    }
  }
  return out;
}

}  // namespace mrc::simulation
