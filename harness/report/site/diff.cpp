#include "harness/report/site/diff.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/site/failures.hpp"

#include "conformance/result/exit_code.hpp"

namespace mrc::site {
namespace {

struct Entry {
  Verdict verdict = Verdict::not_tested;
  std::string reason = {};
  std::string rerun = {};
};

std::map<std::string, Entry> entries_of(const Stored& document) {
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
  return entries;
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
  std::vector<std::string> devices;
  for (const Json& owner :
       document.kind == Kind::run ? Json::array({document.json}) : document.json.at("devices")) {
    devices.push_back(device_text(owner));
  }
  return fmt::format("{}, {}", name(origin_of(document)), fmt::join(devices, "; "));
}

}  // namespace

Diff diff(const Stored& before, const Stored& after) {
  if (before.kind != after.kind || before.kind == Kind::health) {
    throw config::InputError(
        fmt::format("--diff takes two conformance reports or two interop matrices, not a {} and a {}",
                    name(before.kind), name(after.kind)));
  }
  Diff result{before.reading([&] { return subject_of(before); }),
              after.reading([&] { return subject_of(after); })};
  auto old_entries = before.reading([&] { return entries_of(before); });
  auto new_entries = after.reading([&] { return entries_of(after); });
  for (const auto& [id, entry] : old_entries) {
    new_entries.try_emplace(id);
  }
  bool worse = false;
  for (const auto& [id, entry] : new_entries) {
    const Verdict was = old_entries[id].verdict;
    result.compared += is_judged(was) && is_judged(entry.verdict) ? 1U : 0U;
    if (const std::optional<Trend> trend = trend_of(was, entry.verdict)) {
      result.shifts.push_back(
          {id, was, entry.verdict, *trend, entry.reason, *trend <= Trend::new_failure ? entry.rerun : ""});
      worse = worse || *trend == Trend::regression || entry.verdict == Verdict::fail;
    }
  }
  std::ranges::stable_sort(result.shifts, {}, &Shift::trend);
  for (const char* key : {"environment", "suite_version", "seed"}) {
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
  result.exit_code =
      exit_code_of({.failed = worse, .broke = broken, .passed = result.compared > 0 && !lost_a_pass});
  return result;
}

Document summary(const Diff& diff) {
  Document out;
  for (const Shift& shift : diff.shifts) {
    out << Paragraph{fmt::format("{:<16} {}: ", name(shift.trend), shift.id) + badge(shift.before) + " -> " +
                     badge(shift.after)}
        << Detail{"", {{"Why", shift.rerun.empty() ? "" : shift.reason}, {"Rerun", code(shift.rerun)}}};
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
  const auto describe = [](const Shift& shift) -> Json {
    return {{"id", shift.id},
            {"change", name(shift.trend)},
            {"before", name(shift.before)},
            {"after", name(shift.after)},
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
