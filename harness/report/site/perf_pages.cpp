// Measurements in a site. The page has the seven parts of a report by
// draft-calabria-bmwg-ai-fabric-training-bench.
#include "harness/report/site/figures.hpp"
#include "harness/report/site/pages.hpp"

namespace mrc::site {
namespace {

using config::PerfTest;

/// The draft's advice.
constexpr double most_variation_percent = 5;

std::string_view method_of(PerfTest test) {
  return std::to_array<std::string_view>(
             {"The payload of RDMA Writes, from the start until the last completion. Both ways, it is the "
              "sum of the two directions.",
              "From the posting of one write until its completion, which is a round trip. Loaded, another QP "
              "writes as fast as it can on the same way.",
              "Writes that complete each second, with 128 posted on each QP.",
              "Each sender writes to one device. Jain's index is 1 if they get equal rates, and they are "
              "fair from when each stays within 10 % of an equal share. The victim shares only the network "
              "with them.",
              "One QP writes while a port of its device is disabled, an EV is denied, or a link fails "
              "silently; and then that is undone. The gap is the longest wait for a completion.",
              "One QP writes while frames are lost at random, in both directions.",
              "Each rank writes a share of the vector to the next, and goes on when its own has arrived. "
              "Nothing is summed. The bus bandwidth is as in nccl-tests.",
              "Each rank writes a share to every other, and goes on when all of its own have arrived. The "
              "bus bandwidth is as in nccl-tests.",
              "Each device writes to the next. The drift is the rate of the last quarter against that of the "
              "first."})
      .at(raw(test));
}

/// `measure` against `x`, with a line for each value of `by`, if that is not null.
LineChart chart_by(const std::vector<Json>& rows, const char* x, const char* by, const char* measure,
                   Axes axes) {
  LineChart chart{std::move(axes)};
  const auto add = [&](const std::string& name, const std::string& label, double value) {
    if (std::ranges::count(chart.x_labels, label) == 0) {
      chart.x_labels.push_back(label);
    }
    const auto found = std::ranges::find(chart.series, name, &Series::name);
    (found != chart.series.end() ? *found : chart.series.emplace_back(Series{name}))
        .points.push_back(
            {static_cast<double>(std::ranges::find(chart.x_labels, label) - chart.x_labels.begin()), value});
  };
  for (const Json& row : rows) {
    if (row.contains(measure)) {
      add(by != nullptr ? fmt::format("{}: {}", by == std::string_view("qps") ? "QPs" : by, key_text(row, by))
                        : "this run",
          key_text(row, x), row.at(measure));
    }
  }
  return chart;
}

Series timeline_of(const Json& row, double x_factor, std::string name) {
  Series series{std::move(name)};
  for (const Json& point : items(row, "timeline")) {
    series.points.push_back({point.at(0).get<double>() * x_factor, point.at(1)});
  }
  return series;
}

LineChart latency_chart(const std::vector<Json>& rows) {
  LineChart chart{{"Percentile", "Round trip (us)"}, {}, {}, {"min", "p50", "p95", "p99", "p99.9", "max"}};
  for (const Json& row : rows) {
    Series& series = chart.series.emplace_back(Series{text(row, "load")});
    for (const char* measure : {"min_us", "p50_us", "p95_us", "p99_us", "p999_us", "max_us"}) {
      series.points.push_back({static_cast<double>(series.points.size()), row.value(measure, 0.0)});
    }
  }
  return chart;
}

/// The plots are of the first pair, and of whole rows, but for those against time.
Document plots_of(PerfTest id, const Json& test) {
  const Json& all = test.at("rows");
  std::vector<Json> rows;
  std::ranges::copy_if(all, std::back_inserter(rows), [&](const Json& row) {
    return !is_partial(row) && text(row, "from") == text(all.front(), "from") &&
           text(row, "to") == text(all.front(), "to");
  });
  Document out;
  for (const Json& row : all) {
    if (const Json& fault = items(row, "fault_s"); !fault.empty()) {
      out << LineChart{{"Time (ms)", "Bandwidth (Gb/s)"},
                       {timeline_of(row, 1e3, "fault: " + text(row, "fault"))},
                       {{"the fault", fault.at(0).get<double>() * 1e3, fault.at(1).get<double>() * 1e3}}};
    } else if (row.contains("timeline")) {
      out << LineChart{{"Time (s)", "Bandwidth of a device (Gb/s)"}, {timeline_of(row, 1, "each stretch")}};
    }
  }
  if (rows.empty()) {
    return out;
  }
  if (id == PerfTest::bandwidth) {
    for (const std::string direction : {"one-way", "both-ways"}) {
      std::vector<Json> alike;
      std::ranges::copy_if(rows, std::back_inserter(alike),
                           [&](const Json& row) { return row.at("direction") == direction; });
      if (!alike.empty()) {
        out << chart_by(alike, "size", "qps", "gbps",
                        {"Size of a write", "Bandwidth (" + direction + ", Gb/s)"});
      }
    }
  } else if (id == PerfTest::latency) {
    out << latency_chart(rows);
  } else if (id == PerfTest::message_rate) {
    out << chart_by(rows, "qps", nullptr, "million_per_s", {"QPs", "Million messages/s"});
  } else if (id == PerfTest::loss) {
    out << chart_by(rows, "loss_percent", nullptr, "gbps", {"Loss (%)", "Bandwidth (Gb/s)"});
  } else if (id == PerfTest::incast) {
    BarChart shares{{"Number of senders", "Each sender's bandwidth (Gb/s)"}};
    for (const Json& row : rows) {
      shares.groups.push_back({key_text(row, "senders"), row.at("sender_gbps").get<std::vector<double>>()});
    }
    out << shares;
  }
  return out;
}

Table counters_of(const Json& test) {
  Table table{{"Host", "Counter", "Change since the first stretch"}, Table::Look::numbers};
  for (const Json& row : test.at("rows")) {
    for (const Json& counter : items(row, "counters")) {
      table.add({fmt::format("{}: {}", whole(counter.at("host")), text(counter, "device")),
                 text(counter, "name"), counter.at("change").dump()});
    }
  }
  return table;
}

Document test_section(const Json& test) {
  const std::optional<PerfTest> id = named<PerfTest>(text(test, "id"));
  Document out;
  out << Heading{text(test, "id") + " " + badge(verdict_in(test)), 3, id ? std::string(name(*id)) : ""}
      << Paragraph{note(id ? method_of(*id) : "")} << Paragraph{text(test, "reason")}
      << rows_table(test, /*has_notes=*/true);
  if (id && !test.at("rows").empty()) {
    out << plots_of(*id, test);
  }
  if (const Table counters = counters_of(test); !counters.rows.empty()) {
    out.add({Group::Kind::folded, "Counters"}, Document() << counters);
  }
  return out;
}

Document anomalies_of(const Stored& stored) {
  Table table{{"Test", "What"}};
  std::vector<std::string> general = caveats_of(stored);
  general.push_back(text(stored.json, "error"));
  for (const std::string& line : general) {
    if (!line.empty()) {
      table.add({"all", line});
    }
  }
  for (const Json& test : stored.json.at("tests")) {
    std::vector<std::string> lines = misses_of(test);
    lines.push_back(text(test, "reason"));
    std::ranges::copy(test.at("notes").get<std::vector<std::string>>(), std::back_inserter(lines));
    std::erase(lines, "");
    for (const std::string& line : lines) {
      table.add({report::key(text(test, "id")), line});
    }
  }
  return Document() << table << Paragraph{table.rows.empty() ? "None." : ""};
}

Table repeatability_of(const Stored& stored) {
  Table table{{"Test", "Main figure", "Repeats", "Largest variation %", "In the row", "Data checked, MiB",
               "Start skew, us"},
              Table::Look::numbers};
  for (const Json& test : stored.json.at("tests")) {
    const std::vector<config::PerfMeasure> measures = measures_of(test);
    const Json* worst = nullptr;
    const auto variation = [&](const Json& row) {
      return spread_of(row, measures.front().name).variation_percent();
    };
    for (const Json& row : test.at("rows")) {
      worst = !measures.empty() && row.contains(measures.front().name) &&
                      (worst == nullptr || variation(row) > variation(*worst))
                  ? &row
                  : worst;
    }
    if (worst != nullptr) {
      const std::size_t repeats = spread_of(*worst, measures.front().name).count;
      table.add({report::key(text(test, "id")), measures.front().title, fmt::to_string(repeats),
                 repeats < 2 ? Text("-")
                             : Text(variation(*worst) > most_variation_percent ? Style::strong : Style::plain,
                                    fmt::format("{:.1f}", variation(*worst))),
                 repeats < 2 ? "" : row_title(*worst),
                 figure(test.at("bytes_checked").get<double>() / (1 << 20)),
                 figure(test.at("start_skew_us"))});
    }
  }
  return table;
}

Document perf_page(const Chapter& chapter) {
  const Json& json = chapter.stored.json;
  Table devices{{"Host", "Name", "Device"}};
  Table hosts{{"Host", "Kernel, driver and link"}};
  for (const Json& device : json.at("devices")) {
    const std::string number = fmt::to_string(devices.rows.size() + 1);
    devices.add({number, text(device, "name"), Site::link(chapter.device(device).page, device_text(device))});
    if (!text(device, "host").empty()) {
      hosts.add({number, text(device, "host")});
    }
  }
  const Json& settings = json.at("settings");
  const auto setting = [&](const char* key, std::string_view unit) {
    return settings.contains(key) ? settings.at(key).dump() + std::string(unit) : "";
  };
  Text contents;
  Document results;
  for (const Json& test : json.at("tests")) {
    const std::optional<PerfTest> id = named<PerfTest>(text(test, "id"));
    contents +=
        id ? Text(contents.empty() ? "" : ", ") + report::link(fmt::format("#{}", name(*id)), name(*id))
           : Text();
    results << test_section(test);
  }
  Document page;
  for (const std::string& caveat : caveats_of(chapter.stored)) {
    page << Headline{"WARN", caveat};
  }
  return page
         << Paragraph{contents + ". " +
                      Text(Style::download, "All figures as CSV", "../" + chapter.data + "perf.csv")}
         << Contents{} << Heading{"1. Devices"} << devices << Heading{"2. Topology"}
         << Facts{{"Measured", text(json, "topology")},
                  {"Simulated beside it, with the reference", text(json, "simulated_topology")}}
         << Heading{"3. Configuration"}
         << with_provenance({{"Each measurement", setting("seconds", " s")},
                             {"Repeats", setting("repeats", "")},
                             {"PMTU", setting("pmtu", " bytes")},
                             {"Window", setting("mpr", " x 128 packets")},
                             {"ACK timeout exponent", setting("ack_timeout", "")}},
                            chapter.stored)
         << Heading{"4. Hosts"} << hosts
         << Paragraph{hosts.rows.empty() ? "No agent describes its host." : ""} << Heading{"5. Results"}
         << Paragraph{note(
                "PASS means that the test came to its end, the data was right, and any threshold held. A "
                "figure is the mean of its repeats, or for a longest time the worst. Small print gives the "
                "range of the repeats, and \"sim.\" marks the figure of the simulated reference.")}
         << results << Heading{"6. Anomalies"} << anomalies_of(chapter.stored) << Heading{"7. Repeatability"}
         << Paragraph{note(
                "The variation is the standard deviation over the mean. Less than 5 % is advised.")}
         << repeatability_of(chapter.stored);
}

}  // namespace

Document add_measurement(Chapter& chapter) {
  const Stored& stored = chapter.stored;
  const std::string page = chapter.name + "-perf";
  chapter.site.add_page(page, "Performance", {origin_of(stored)}, perf_page(chapter));
  chapter.site.files.emplace_back(chapter.data + "perf.csv", to_csv(stored));

  Table table{{"Test", "Verdict", "Main figure", "Lowest", "Highest"}, Table::Look::numbers};
  for (const Json& test : stored.json.at("tests")) {
    const std::vector<config::PerfMeasure> measures = measures_of(test);
    std::set<double> values;
    for (const Json& row : test.at("rows")) {
      if (!measures.empty() && row.contains(measures.front().name)) {
        values.insert(row.at(measures.front().name).get<double>());
      }
    }
    const std::string anchor = named<PerfTest>(text(test, "id")) ? text(test, "id") : "";
    table.add({Site::index_link(page, text(test, "id"), anchor), badge(verdict_in(test)),
               values.empty() ? "" : measures.front().title, values.empty() ? "" : figure(*values.begin()),
               values.empty() ? "" : figure(*values.rbegin())});
  }
  std::set<std::string> listed;
  for (const Json& device : stored.json.at("devices")) {
    if (listed.insert(device_text(device)).second) {
      chapter.device(device).sections
          << Heading{"Performance"}
          << Paragraph{Site::link(page, "Measured on " + text(stored.json, "started"))};
    }
  }
  Document out;
  out << Heading{"Performance of " + counted(stored.json.at("devices").size(), "device")}
      << chapter.preamble({}, Text(Style::download, "CSV", chapter.data + "perf.csv"));
  for (const std::string& caveat : caveats_of(stored)) {
    out << Paragraph{caveat};
  }
  return out << table;
}

}  // namespace mrc::site
