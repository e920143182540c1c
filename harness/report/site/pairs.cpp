#include "harness/report/site/pairs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace mrc::site {
namespace {

std::vector<const Json*> scenarios_of(const Json& result) {
  std::vector<const Json*> all;
  for (const Json& scenario : items(result, "scenarios")) {
    all.push_back(&scenario);
  }
  return result.contains("scenarios") ? all : std::vector{&result};
}

std::optional<bool> has_moved(const Json& scenario) {
  if (const auto stored = scenario.find("data_moved"); stored != scenario.end()) {
    return stored->is_null() ? std::nullopt : std::optional(stored->get<bool>());
  }
  // The first release told it only by the reason, which starts with the symptom if there was one.
  const Verdict verdict = verdict_in(scenario);
  const std::string reason = text(scenario, "reason");
  return verdict == Verdict::pass || is_violation(verdict)
             ? std::optional(verdict != Verdict::fail || reason.starts_with("The requestor breaks") ||
                             reason.starts_with("The responder breaks"))
             : std::nullopt;
}

/// In how many scenarios the data moved, of how many that were judged.
std::pair<int, int> count_moved(const Json& result) {
  std::pair<int, int> counts;
  for (const Json* scenario : scenarios_of(result)) {
    const std::optional<bool> moved = has_moved(*scenario);
    counts = {counts.first + (moved.value_or(false) ? 1 : 0), counts.second + (moved ? 1 : 0)};
  }
  return counts;
}

std::string one_cause(const Json& pair, const Json& result) {
  const std::string cause = text(result, "cause");
  if (cause != "open_point") {
    const std::map<std::string_view, std::string_view> words{{"requestor", "the requestor is at fault"},
                                                             {"responder", "the responder is at fault"},
                                                             {"both", "both are at fault"},
                                                             {"undetermined", "the cause is undetermined"}};
    return words.contains(cause) ? std::string(words.at(cause)) : cause;
  }
  const auto points = result.at("open_points").get<std::set<std::string>>();
  std::vector<std::string> subjects;
  for (const Json& difference : pair.at("differences")) {
    if (points.contains(text(difference, "point"))) {
      subjects.push_back(text(difference, "subject"));
    }
  }
  return fmt::format("open point {}{}{}", fmt::join(points, ", "), subjects.empty() ? "" : ": ",
                     fmt::join(subjects, ", "));
}

}  // namespace

std::string title_of(const Json& pair) {
  return fmt::format("{} to {}", text(pair, "requestor"), text(pair, "responder"));
}

std::string title_of(const Json& pair, const Json& scenario) {
  return fmt::format("{}: {}", title_of(pair), text(scenario, "id"));
}

std::optional<bool> data_moved(const Json& result) {
  const auto [moved, judged] = count_moved(result);
  return judged == 0 ? std::nullopt : std::optional(moved == judged);
}

std::string data_text(const Json& result) {
  const auto [moved, judged] = count_moved(result);
  if (moved == 0 || moved == judged) {
    return judged == 0 ? "" : (moved == 0 ? "data did not move intact" : "data moved");
  }
  return fmt::format("data moved in {} of {} scenarios", moved, judged);
}

std::string rules_text(const Stored& matrix, const Json& result) {
  std::map<std::string, std::set<std::string>> broken;
  for (const Json* scenario : scenarios_of(result)) {
    for (const Json& finding : scenario->at("findings")) {
      if (const std::string id = text(finding, "requirement"); !id.empty()) {
        const bool is_known = !text(finding, "known_deviation").empty();
        broken[text(finding, "side")].insert(
            id + (text(finding, "waiver").empty() ? (is_known ? " (known deviation)" : "") : " (waived)"));
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(broken.size());
  for (const auto& [side, ids] : broken) {
    parts.push_back(fmt::format(
        "the {} breaks {}", side,
        ids.size() > 2 ? counted(ids.size(), "requirement") : fmt::to_string(fmt::join(ids, " and "))));
  }
  if (!parts.empty()) {
    return fmt::format("did not conform: {}", fmt::join(parts, "; "));
  }
  if (!data_moved(result)) {
    return {};
  }
  return matrix.json.at("passive_rules") ? "frames conformed" : "frames were not seen";
}

std::string cause_text(const Json& pair, const Json& result) {
  std::map<std::string, int> counts;
  for (const Json& scenario : items(result, "scenarios")) {
    if (verdict_in(scenario) == verdict_in(result) && !text(scenario, "cause").empty()) {
      ++counts[one_cause(pair, scenario)];
    }
  }
  if (counts.size() < 2) {
    return one_cause(pair, result);
  }
  std::multimap<int, std::string, std::greater<>> ranked;
  for (const auto& [cause, count] : counts) {
    ranked.emplace(count, fmt::format("{} (in {})", cause, count));
  }
  return fmt::to_string(fmt::join(ranked | std::views::values, "; "));
}

}  // namespace mrc::site
