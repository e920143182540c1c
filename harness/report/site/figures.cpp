#include "harness/report/site/figures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "harness/report/escape.hpp"

namespace mrc::site {
namespace {

std::string limits_text(const Json& threshold) {
  std::vector<std::string> parts;
  for (const char* key : {"least", "most"}) {
    if (!threshold.at(key).is_null()) {
      parts.push_back(fmt::format("at {} {}", key, decimal(threshold.at(key))));
    }
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

Text figure_cell(const Json& row, std::string_view measure, bool has_notes) {
  if (!row.contains(measure)) {
    return "-";
  }
  const Spread spread = spread_of(row, measure);
  const Json& simulated = items(row, "simulated");
  Text cell = figure(row.at(measure));
  if (has_notes && figure(spread.least) != figure(spread.most)) {
    cell += Text(Style::small, fmt::format("{} to {}", figure(spread.least), figure(spread.most)));
  }
  if (simulated.contains(measure)) {
    const std::string value = figure(simulated.at(measure));
    cell += has_notes ? Text(Style::small, "sim. " + value) : Text();
  }
  return cell;
}

const Json* find_row(const Stored& document, std::string_view test, const Json& keys) {
  for (const Json& each : document.json.at("tests")) {
    for (const Json& row : each.at("rows")) {
      const auto wanted = keys.items();
      if (each.at("id") == test && !is_partial(row) &&
          std::all_of(wanted.begin(), wanted.end(),
                      [&](const auto& key) { return row.value(key.key(), Json()) == key.value(); })) {
        return &row;
      }
    }
  }
  return nullptr;
}

}  // namespace

std::string key_text(const Json& row, std::string_view key) {
  const Json& value = row.value(key, Json(""));
  if (value.is_string()) {
    return value;
  }
  const double number = value;
  for (const auto& [unit, word] : {std::pair{1 << 20, "MiB"}, {1 << 10, "KiB"}, {1, "B"}}) {
    if (key == "size" && std::fmod(number, unit) == 0) {
      return fmt::format("{} {}", number / unit, word);
    }
  }
  return decimal(number);
}

std::string row_title(const Json& row) {
  std::vector<std::string> parts;
  for (const config::PerfKey& key : config::perf_keys) {
    if (row.contains(key.name)) {
      parts.push_back(fmt::format("{} {}", key.name, key_text(row, key.name)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::vector<config::PerfMeasure> measures_of(const Json& test) {
  std::vector<config::PerfMeasure> measures;
  std::ranges::copy_if(
      config::perf_measures, std::back_inserter(measures), [&](const config::PerfMeasure& measure) {
        return test.at("id") == name(measure.test) &&
               std::ranges::any_of(test.at("rows"),
                                   [&](const Json& row) { return row.contains(measure.name); });
      });
  return measures;
}

bool is_partial(const Json& row) {
  return row.at("partial");
}

Spread spread_of(const Json& row, std::string_view measure) {
  const auto samples = row.at("samples").at(measure).get<std::vector<double>>();
  const auto count = static_cast<double>(samples.size());
  const double mean = samples.empty() ? row.at(measure).get<double>()
                                      : std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  Spread spread{samples.size(), mean, row.at(measure), row.at(measure)};
  for (const double sample : samples) {
    spread.least = std::min(spread.least, sample);
    spread.most = std::max(spread.most, sample);
    spread.deviation += count > 1 ? std::pow(sample - spread.mean, 2) / (count - 1) : 0;
  }
  spread.deviation = std::sqrt(spread.deviation);
  return spread;
}

Table rows_table(const Json& test, bool has_notes) {
  const Json& rows = test.at("rows");
  const std::vector<config::PerfMeasure> measures = measures_of(test);
  std::vector<config::PerfKey> keys;
  std::ranges::copy_if(config::perf_keys, std::back_inserter(keys), [&](const config::PerfKey& key) {
    return std::ranges::any_of(rows, [&](const Json& row) { return row.contains(key.name); });
  });
  const bool has_simulated =
      !has_notes && !measures.empty() &&
      std::ranges::any_of(rows, [](const Json& row) { return !items(row, "simulated").empty(); });
  const bool has_partial = std::ranges::any_of(rows, is_partial);
  Table table{{}, Table::Look::numbers};
  std::ranges::transform(keys, std::back_inserter(table.headings), &config::PerfKey::title);
  std::ranges::transform(measures, std::back_inserter(table.headings), &config::PerfMeasure::title);
  if (has_simulated) {
    table.headings.emplace_back(fmt::format("Simulated {}", measures.front().title));
  }
  if (has_partial) {
    table.headings.emplace_back("Note");
  }
  for (const Json& row : rows) {
    std::vector<Text> cells;
    std::ranges::transform(keys, std::back_inserter(cells),
                           [&](const config::PerfKey& key) { return key_text(row, key.name); });
    std::ranges::transform(measures, std::back_inserter(cells), [&](const config::PerfMeasure& measure) {
      return figure_cell(row, measure.name, has_notes);
    });
    if (has_simulated) {
      const Json& simulated = items(row, "simulated");
      cells.emplace_back(
          simulated.contains(measures.front().name) ? figure(simulated.at(measures.front().name)) : "-");
    }
    if (has_partial) {
      cells.emplace_back(is_partial(row) ? "partial" : "");
    }
    table.add(std::move(cells));
  }
  return table;
}

std::vector<std::string> misses_of(const Json& test) {
  std::vector<std::string> lines;
  for (const Json& threshold : test.at("thresholds")) {
    const std::string measure = text(threshold, "measure");
    for (const Json& place : threshold.at("missed_rows")) {
      const Json& row = test.at("rows").at(whole(place));
      lines.push_back(fmt::format("{} is {}, and should be {} ({}).", measure, decimal(row.at(measure)),
                                  limits_text(threshold), row_title(row)));
    }
    if (verdict_in(threshold) == Verdict::inconclusive) {
      lines.push_back(fmt::format(
          "{} should be {}, but was not measured {}.", measure, limits_text(threshold),
          threshold.at("where").empty() ? "in every row" : "for " + row_title(threshold.at("where"))));
    }
  }
  return lines;
}

std::vector<std::string> caveats_of(const Stored& document) {
  auto lines = items(document.json, "warnings").get<std::vector<std::string>>();
  const auto is_bridged = [](const Json& test) {
    return std::ranges::any_of(test.at("rows"),
                               [](const Json& row) { return row.at("bridged").get<bool>(); });
  };
  if (std::ranges::any_of(document.json.at("tests"), is_bridged)) {
    lines.emplace_back(
        "Every frame passed through the tester's own bridge, which limits the rates and adds to the times. "
        "These are no figures of the devices alone.");
  }
  return lines;
}

std::string to_csv(const Stored& document) {
  std::string csv = "test";
  for (const config::PerfKey& key : config::perf_keys) {
    csv += fmt::format(",{}", key.name);
  }
  csv += ",measure,mean,least,most,repeats,variation_percent,simulated,partial,bridged\n";
  for (const Json& test : document.json.at("tests")) {
    for (const Json& row : test.at("rows")) {
      std::string start = csv_field(text(test, "id"));
      for (const config::PerfKey& key : config::perf_keys) {
        const Json& value = row.value(key.name, Json(""));
        start += "," + (value.is_string() ? csv_field(value.get<std::string>())
                                          : fmt::to_string(value.get<double>()));
      }
      for (const config::PerfMeasure& measure : measures_of(test)) {
        if (row.contains(measure.name)) {
          const Spread spread = spread_of(row, measure.name);
          const Json& simulated = items(row, "simulated");
          csv += fmt::format("{},{},{},{},{},{},{:.2f},{},{},{}\n", start, measure.name, spread.mean,
                             spread.least, spread.most, spread.count, spread.variation_percent(),
                             simulated.contains(measure.name)
                                 ? fmt::to_string(simulated.at(measure.name).get<double>())
                                 : "",
                             is_partial(row), row.at("bridged").get<bool>());
        }
      }
    }
  }
  return csv;
}

std::string pair_figures(const std::vector<Stored>& documents, const Stored& matrix, const Json& from,
                         const Json& to) {
  // The same name with another firmware is another device.
  const auto is_among = [](const Json& devices, const Json& wanted) {
    return std::ranges::any_of(devices, [&](const Json& each) {
      return each.at("name") == wanted.at("name") &&
             text(items(each, "device"), "firmware") == text(items(wanted, "device"), "firmware");
    });
  };
  for (std::size_t left = documents.size(); left > 0; --left) {
    const Stored& document = documents[left - 1];
    if (document.kind != Kind::perf || document.json.at("environment") != matrix.json.at("environment")) {
      continue;
    }
    const std::string words = document.reading([&] {
      std::vector<std::string> parts;
      const Json names{{"from", from.at("name")}, {"to", to.at("name")}};
      const auto add = [&](std::string_view test, Json keys, std::string_view measure,
                           std::string_view unit) {
        keys.update(names);
        if (const Json* row = find_row(document, test, keys); row != nullptr && row->contains(measure)) {
          parts.push_back(fmt::format("{} {}{}", figure(row->at(measure)), unit,
                                      row->at("bridged").get<bool>() ? " (bridged)" : ""));
        }
      };
      if (is_among(document.json.at("devices"), from) && is_among(document.json.at("devices"), to)) {
        add("bandwidth", {{"direction", "one-way"}, {"qps", 1}, {"size", 32768}}, "gbps", "Gb/s");
        add("latency", {{"load", "idle"}}, "p50_us", "us");
      }
      return fmt::to_string(fmt::join(parts, ", "));
    });
    if (!words.empty()) {
      return words;
    }
  }
  return {};
}

}  // namespace mrc::site
