// compare.html, and the summary on the terminal.
#include <fmt/format.h>

#include "harness/report/document.hpp"
#include "harness/report/plot.hpp"
#include "harness/report/simulation/outcome.hpp"
#include "harness/tools/compare/outputs.hpp"

namespace mrc::compare {
namespace {

using namespace report;

Table table_for(std::string_view corner) {
  return {{corner, title_of(protocols[0]), title_of(protocols[1]), title_of(protocols[2])},
          Table::Look::numbers};
}

void add_row(Table& table, const Comparison& comparison, const Text& heading, const auto& cell) {
  table.add({heading});
  std::ranges::transform(comparison.entrants, std::back_inserter(table.rows.back().cells), cell);
}

Table figures_of(const Comparison& comparison) {
  Table table = table_for("");
  add_row(table, comparison, "Runs", [](const Entrant& entrant) { return entrant.fates(); });
  for (const Metric& metric : metrics) {
    add_row(table, comparison, metric.label, [&](const Entrant& entrant) { return entrant.cell(metric); });
  }
  return table;
}

/// Over the flows of all seeds. A line that ends below 100 % had flows that never completed.
LineChart completion_plot(const Comparison& comparison) {
  std::vector<Series> series;
  for (const Entrant& entrant : comparison.entrants) {
    std::vector<double> times;
    std::size_t flows = 0;
    for (const Run& run : entrant.runs) {
      flows += run.result.flows.size();
      for (const fabric::FlowResult& flow : run.result.flows) {
        if (flow.completion) {
          times.push_back(in_us(*flow.completion));
        }
      }
    }
    series.push_back({std::string(title_of(entrant.scenario.protocol)), share_done(times, flows)});
  }
  return {{"Completion time (us), all seeds", "Flows complete (%)"}, series};
}

BarChart goodput_plot(const Comparison& comparison) {
  std::vector<BarGroup> groups;
  for (const Entrant& entrant : comparison.entrants) {
    groups.push_back({std::string(title_of(entrant.scenario.protocol)), {}});
    for (const Run& run : entrant.runs) {
      groups.back().values.push_back(run.figures.goodput.value_or(0));
    }
  }
  return {{"A bar for each intact run", "Goodput (Gb/s)"}, groups};
}

Document ladders(const Event& event) {
  Document columns;
  for (const Answer& answer : event.answers) {
    Ladder ladder{"sender", "receiver"};
    for (const Crossing& crossing : answer.crossings) {
      ladder.rungs.push_back({fmt::format("{:.1f} us", in_us(crossing.sent.time_since_epoch())),
                              crossing.to_receiver, describe(answer.protocol, crossing.frame),
                              crossing.remark, !crossing.remark.empty()});
    }
    const std::string outcome =
        answer.completion ? fmt::format("done in {:.1f} us", in_us(*answer.completion)) : "did not complete";
    columns.add({Group::Kind::column, fmt::format("{}: {}", title_of(answer.protocol), outcome)},
                Document() << ladder);
  }
  return (Document() << Heading{event.title, 2, std::string(event.id)})
      .add({Group::Kind::side_by_side}, columns);
}

}  // namespace

std::string Study::legend() const {
  return seeds.size() == 1
             ? fmt::format("The seed is {}. A run has figures only if it was intact.", raw(seeds.front()))
             : fmt::format("Each cell has the median and the range over the intact runs of seeds {} to {}.",
                           raw(seeds.front()), raw(seeds.back()));
}

Document page(const Study& study) {
  constexpr Metric tail = *std::ranges::find(metrics, &Figures::tail_completion, &Metric::member);
  Table overview = table_for(tail.label);
  Document sections;
  for (const Comparison& comparison : study.comparisons) {
    const std::string id = fmt::format("scenario-{}", overview.rows.size() + 1);
    add_row(overview, comparison, link("#" + id, comparison.scenario().name), [&](const Entrant& entrant) {
      return entrant.cell(tail) + note(entrant.worst() == Fate::intact ? "" : entrant.fates());
    });
    sections << Heading{comparison.scenario().name, 2, id} << Paragraph{comparison.scenario().summary}
             << figures_of(comparison);
    for (const std::string& caveat : comparison.caveats()) {
      sections << Paragraph{note(caveat)};
    }
    sections << goodput_plot(comparison) << completion_plot(comparison);
  }
  Text links;
  for (const Event& event : study.events) {
    links += (links.empty() ? "" : " \u00b7 ") + link(fmt::format("#{}", event.id), event.title);
    sections << ladders(event);
  }
  Document document{"MRC, UET and a single path compared"};
  return document << Heading{document.title, 1} << Headline{"WARN", notice}
                  << Paragraph{fmt::format("{} Everything is simulated, by suite version {}.", study.legend(), study.version)} << overview
                  << Paragraph{"The ladders follow one write of four packets over one cable, with each frame at the time that it left: " + links}
                  << sections;
}

Document summary(const Study& study) {
  Document document;
  for (const Comparison& comparison : study.comparisons) {
    const fabric::Scenario& scenario = comparison.scenario();
    document << Heading{scenario.name + (scenario.summary.empty() ? "" : ": ") + scenario.summary}
             << figures_of(comparison);
    for (const std::string& caveat : comparison.caveats()) {
      document << Paragraph{"  " + caveat};
    }
    document << Paragraph{};
  }
  return document << Paragraph{study.legend()} << Paragraph{notice};
}

}  // namespace mrc::compare
