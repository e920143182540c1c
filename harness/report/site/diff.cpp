#include "harness/report/site/diff.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "harness/report/site/failures.hpp"
#include "harness/report/site/figures.hpp"
#include "harness/report/site/pairs.hpp"

#include "conformance/result/exit_code.hpp"

namespace mrc::site {
namespace {

struct Entry {
  Verdict verdict = Verdict::not_tested;
  std::string reason = {};
  std::string rerun = {};
};

/// The states of a health sheet are compared as these verdicts.
constexpr auto state_verdicts =
    std::to_array<std::pair<std::string_view, Verdict>>({{"BASELINE", Verdict::pass},
                                                         {"WARNING", Verdict::warn},
                                                         {"ALERT", Verdict::fail},
                                                         {"not measured", Verdict::not_tested}});

Verdict verdict_of_state(std::string_view state) {
  const auto* const found =
      std::ranges::find(state_verdicts, state, &std::pair<std::string_view, Verdict>::first);
  return found != state_verdicts.end() ? found->second : Verdict::not_tested;
}

std::string_view word_for(Verdict verdict, Kind kind) {
  return kind == Kind::health
             ? std::ranges::find(state_verdicts, verdict, &std::pair<std::string_view, Verdict>::second)
                   ->first
             : name(verdict);
}

std::map<std::string, const Json*> sheets_of(const Stored& sweep) {
  std::map<std::string, const Json*> sheets;
  for (const Json& sheet : items(sweep.json, "sheets")) {
    sheets[text(sheet, "node")] = &sheet;
  }
  return sheets;
}

/// Only a bit error rate is written with an exponent.
std::string signal_text(std::string_view name, double value) {
  return name == "ber" ? fmt::format("{:.2g}", value) : decimal(value, 4);
}

std::string signals_of(const Json& sheet) {
  std::vector<std::string> crossed;
  for (const Json& signal : sheet.at("signals")) {
    if (is_violation(verdict_of_state(text(signal, "state")))) {
      crossed.push_back(fmt::format("{} is {}.", text(signal, "name"),
                                    signal_text(text(signal, "name"), signal.at("value"))));
    }
  }
  return fmt::to_string(fmt::join(crossed, " "));
}

/// A link that only the `other` sweep names is sound here, if a node that names it there was swept here. The
/// fabric is, if all that complain of it were.
std::map<std::string, Entry> health_entries(const Stored& sweep, const Stored& other) {
  std::map<std::string, Entry> entries{{"the fabric", {verdict_of_state(fabric_state(sweep.json))}}};
  const std::map<std::string, const Json*> sheets = sheets_of(sweep);
  for (const auto& [node, sheet] : sheets) {
    entries["node " + node] = {verdict_of_state(text(*sheet, "overall")),
                               signals_of(*sheet) + text(*sheet, "error")};
  }
  for (const Json& suspect : sweep.json.at("suspects")) {
    entries["link " + links_text(suspect)] = {verdict_of_state(text(suspect, "state"))};
  }
  other.reading([&] {
    for (const auto& [node, sheet] : sheets_of(other)) {
      const bool was_swept = sheets.contains(node) && text(*sheets.at(node), "error").empty();
      if (!was_swept && is_violation(verdict_of_state(text(*sheet, "fabric"))) &&
          entries["the fabric"].verdict == Verdict::pass) {
        entries["the fabric"] = {};
      }
      for (const Json& suspect : was_swept ? sheet->at("suspects") : Json::array()) {
        entries.try_emplace("link " + links_text(suspect), Entry{Verdict::pass});
      }
    }
  });
  return entries;
}

/// A signal can get much worse within its thresholds, or have none.
void compare_signals(const Stored& before, const Stored& after, Diff& result) {
  const auto values_of = [](const Stored& sweep) {
    std::map<std::pair<std::string, std::string>, double> values;
    for (const auto& [node, sheet] : sheets_of(sweep)) {
      for (const Json& signal : sheet->at("signals")) {
        if (!signal.at("value").is_null()) {
          values[{node, text(signal, "name")}] = signal.at("value");
        }
      }
    }
    return values;
  };
  const std::map<std::string, double> factors{{"rtt_us", 2}, {"ber", 10}, {"flaps", 1}, {"errors", 1}};
  const auto old = before.reading([&] { return values_of(before); });
  for (const auto& [key, value] : after.reading([&] { return values_of(after); })) {
    if (old.contains(key) && factors.contains(key.second) && value > factors.at(key.second) * old.at(key)) {
      result.warnings.push_back(fmt::format("On {}, {} rose from {} to {}.", key.first, key.second,
                                            signal_text(key.second, old.at(key)),
                                            signal_text(key.second, value)));
    }
  }
}

std::map<std::string, Entry> entries_of(const Stored& document, const Stored& other) {
  if (document.kind == Kind::health) {
    return health_entries(document, other);
  }
  std::map<std::string, Entry> entries;
  for (const Json& row : items(document.json, "requirements")) {
    const Json& first = row.at("findings").empty() ? row : row.at("findings").front();
    entries[text(row, "id")] = {verdict_in(row), text(first, "message") + text(first, "note"),
                                text(first, "rerun")};
  }
  for (const Json& pair : items(document.json, "pairs")) {
    for (const Json& one : pair.at("scenarios")) {
      entries[title_of(pair, one)] = {verdict_in(one), text(one, "reason"), text(one, "rerun")};
    }
  }
  for (const Json& test : items(document.json, "tests")) {
    entries[text(test, "id")] = {verdict_in(test),
                                 text(test, "reason") + fmt::to_string(fmt::join(misses_of(test), " ")),
                                 text(test, "rerun")};
  }
  return entries;
}

struct Measured {
  Spread spread;
  config::Better better;
  std::string rerun;
};

std::map<std::string, Measured> figures_of(const Stored& document) {
  std::map<std::string, Measured> figures;
  for (const Json& test : items(document.json, "tests")) {
    for (const config::PerfMeasure& measure : measures_of(test)) {
      for (const Json& row : test.at("rows")) {
        if (measure.better != config::Better::neither && row.contains(measure.name) && !is_partial(row)) {
          figures[fmt::format("{} ({}): {}", text(test, "id"), row_title(row), measure.name)] = {
              spread_of(row, measure.name), measure.better, text(test, "rerun")};
        }
      }
    }
  }
  return figures;
}

/// A run has hundreds of figures, so the noise is the change that chance exceeds once in 2,000 times, by
/// Student's t.
double noise_of(const Spread& a, const Spread& b) {
  constexpr auto by_freedom = std::to_array(
      {636.6, 31.6, 12.9, 8.61, 6.87, 5.96, 5.41, 5.04, 4.78, 4.59, 4.44, 4.32, 4.22, 4.14, 4.07, 4.0});
  const auto variance = [](const Spread& one) {
    return one.deviation * one.deviation / static_cast<double>(one.count);
  };
  return by_freedom.at(std::min(a.count + b.count - 3, by_freedom.size() - 1)) *
         std::sqrt(variance(a) + variance(b));
}

/// Returns whether a regression may be hidden.
bool compare_figures(const Stored& before, const Stored& after, Diff& result) {
  constexpr double least_change = 0.05;
  const std::map<std::string, Measured> later = after.reading([&] { return figures_of(after); });
  const bool is_exact =
      text(before.json, "environment") != "live" && text(after.json, "environment") != "live";
  constexpr double large_change = 0.25;
  bool is_undecided = false;
  std::size_t gone = 0;
  std::size_t unrepeated = 0;
  for (const auto& [id, old] : before.reading([&] { return figures_of(before); })) {
    const auto found = later.find(id);
    if (found == later.end()) {
      ++gone;
      continue;
    }
    const Spread& now = found->second.spread;
    const bool has_repeats = std::min(old.spread.count, now.count) > 1;
    if (!has_repeats && !is_exact) {
      ++unrepeated;
      continue;
    }
    ++result.compared;
    const double change = now.mean - old.spread.mean;
    const bool is_worse = (change < 0) == (old.better == config::Better::higher);
    if (std::abs(change) >
        std::max(least_change * std::abs(old.spread.mean), has_repeats ? noise_of(old.spread, now) : 0)) {
      result.shifts.push_back(
          {id, Verdict::pass, Verdict::pass, is_worse ? Trend::regression : Trend::mended,
           fmt::format("Its repeats were {} to {}, and are {} to {}.", figure(old.spread.least),
                       figure(old.spread.most), figure(now.least), figure(now.most)),
           is_worse ? found->second.rerun : "", std::pair(old.spread.mean, now.mean)});
    } else if (is_worse && std::abs(change) > large_change * std::abs(old.spread.mean)) {
      is_undecided = true;
      result.warnings.push_back(fmt::format(
          "{} went from {} to {}, but its repeats vary too much to tell. Measure it with more of them.", id,
          figure(old.spread.mean), figure(now.mean)));
    }
  }
  if (gone != 0) {
    result.warnings.push_back(fmt::format("Figures that the newer result lacks: {}.", gone));
  }
  if (unrepeated != 0) {
    result.warnings.push_back(
        fmt::format("Figures that have no repeat, and so were not compared: {}.", unrepeated));
  }
  return gone != 0 || is_undecided;
}

bool is_judged(Verdict verdict) {
  return verdict == Verdict::pass || is_violation(verdict);
}

std::optional<Trend> trend_of(Verdict before, Verdict after) {
  if (before == after || (!is_judged(before) && !is_judged(after))) {
    return std::nullopt;
  }
  if (!is_judged(before)) {
    return is_violation(after) ? Trend::new_failure : Trend::newly_judged;
  }
  if (!is_judged(after)) {
    return Trend::no_longer_judged;
  }
  return after > before ? Trend::regression : Trend::mended;
}

std::string subject_of(const Stored& document) {
  if (document.kind == Kind::health) {
    return fmt::format("{}, {}, at {}", name(origin_of(document)), text(document.json, "fleet"),
                       text(document.json, "started"));
  }
  std::vector<std::string> devices;
  for (const Json& owner :
       document.kind == Kind::run ? Json::array({document.json}) : document.json.at("devices")) {
    devices.push_back(device_text(owner));
  }
  return fmt::format("{}, {}", name(origin_of(document)), fmt::join(devices, "; "));
}

}  // namespace

Diff diff(const Stored& before, const Stored& after) {
  if (before.kind != after.kind || is_simulation(after.kind)) {
    throw config::InputError(
        fmt::format("--diff takes two conformance reports, two interop matrices, two measurements or two "
                    "sweeps, not a {} and a {}",
                    name(before.kind), name(after.kind)));
  }
  Diff result{after.kind, before.reading([&] { return subject_of(before); }),
              after.reading([&] { return subject_of(after); })};
  auto old_entries = before.reading([&] { return entries_of(before, after); });
  auto new_entries = after.reading([&] { return entries_of(after, before); });
  for (const auto& [id, entry] : old_entries) {
    new_entries.try_emplace(id);
  }
  bool worse = false;
  for (const auto& [id, entry] : new_entries) {
    const Verdict was = old_entries[id].verdict;
    result.compared += is_judged(was) && is_judged(entry.verdict) && after.kind != Kind::perf ? 1U : 0U;
    if (const std::optional<Trend> trend = trend_of(was, entry.verdict)) {
      result.shifts.push_back(
          {id, was, entry.verdict, *trend, entry.reason, *trend <= Trend::new_failure ? entry.rerun : ""});
      worse = worse || *trend == Trend::regression || entry.verdict == Verdict::fail;
    }
  }
  compare_signals(before, after, result);
  const bool may_hide_one = compare_figures(before, after, result);
  worse = worse || std::ranges::count(result.shifts, Trend::regression, &Shift::trend) != 0;
  std::ranges::stable_sort(result.shifts, {}, &Shift::trend);
  for (const char* key : {"environment", "suite_version", "seed", "topology", "settings", "fleet"}) {
    if (before.json.value(key, Json()) != after.json.value(key, Json())) {
      result.warnings.push_back(
          fmt::format("The two differ in their {}, so a change need not be the device's.", key));
    }
  }
  const bool lost_a_pass = std::ranges::any_of(result.shifts, [](const Shift& one) {
    return one.trend == Trend::no_longer_judged && one.before == Verdict::pass;
  });
  const bool broken =
      after.reading([&] { return !after.json.at("complete") || after.exit_code() == ExitCode::error; });
  if (broken) {
    result.warnings.emplace_back(
        "The newer result is incomplete, or has an ERROR, so a regression may be hidden.");
  }
  result.exit_code = exit_code_of(
      {.failed = worse, .broke = broken, .passed = result.compared > 0 && !lost_a_pass && !may_hide_one});
  return result;
}

Document summary(const Diff& diff) {
  Document out;
  const auto shown = [&](Verdict verdict) {
    return Text(Style::badge, word_for(verdict, diff.kind), name(verdict));
  };
  for (const Shift& shift : diff.shifts) {
    out << Paragraph{fmt::format("{:<16} {}: ", name(shift.trend), shift.id) +
                     (shift.figures
                          ? Text(figure(shift.figures->first) + " -> " + figure(shift.figures->second))
                          : shown(shift.before) + " -> " + shown(shift.after))}
        << Detail{"",
                  {{"Why", shift.rerun.empty() && diff.kind != Kind::health ? "" : shift.reason},
                   {"Rerun", code(shift.rerun)}}};
  }
  if (!diff.shifts.empty()) {
    out << Paragraph{};
  }
  const auto count = [&](Trend trend) { return std::ranges::count(diff.shifts, trend, &Shift::trend); };
  out << Facts{{"Before", diff.before}, {"After", diff.after}}
      << Paragraph{
             fmt::format("Compared: {}. Regressions: {}; new failures: {}; no longer judged: {}; mended: {}.",
                         diff.compared, count(Trend::regression), count(Trend::new_failure),
                         count(Trend::no_longer_judged), count(Trend::mended))};
  for (const std::string& warning : diff.warnings) {
    out << Paragraph{"Warning: " + warning};
  }
  return out;
}

std::string to_json(const Diff& diff) {
  const auto describe = [&](const Shift& shift) -> Json {
    return {{"id", shift.id},
            {"change", name(shift.trend)},
            {"before", shift.figures ? Json(shift.figures->first) : Json(word_for(shift.before, diff.kind))},
            {"after", shift.figures ? Json(shift.figures->second) : Json(word_for(shift.after, diff.kind))},
            {"reason", report::or_null(shift.reason)},
            {"rerun", report::or_null(shift.rerun)}};
  };
  return report::to_text({{"schema", "mrc-diff/1"},
                          {"before", diff.before},
                          {"after", diff.after},
                          {"compared", diff.compared},
                          {"exit_code", raw(diff.exit_code)},
                          {"warnings", diff.warnings},
                          {"changes", report::list(diff.shifts, describe)}});
}

}  // namespace mrc::site
