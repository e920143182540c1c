// The links that the sheets of a survey name, gathered.
#include "harness/report/stored/stored.hpp"

namespace mrc::site {
namespace {

using Links = std::set<std::string>;
using NodesByLinks = std::map<Links, std::size_t>;

/// The first of the smallest sets in `all` that are part of `links`, which is in `all` itself.
const Links& narrowest_within(const Links& links, const NodesByLinks& all) {
  const Links& first = all.begin()->first;
  const Links* narrowest = first.empty() ? &first : &links;
  // A part begins with one of these links, and sets that begin alike are neighbours in the map.
  for (const std::string& link : links) {
    for (auto entry = all.lower_bound(Links{link}); entry != all.end() && *entry->first.begin() == link;
         ++entry) {
      if (entry->first.size() < narrowest->size() && std::ranges::includes(links, entry->first)) {
        narrowest = &entry->first;
      }
    }
  }
  return *narrowest;
}

}  // namespace

std::string fabric_state(const Json& survey) {
  for (const char* state : {"ALERT", "WARNING", "BASELINE"}) {
    if (std::ranges::any_of(survey.at("sheets"),
                            [&](const Json& sheet) { return text(sheet, "fabric") == state; })) {
      return state;
    }
  }
  return {};
}

void gather_suspects(Json& survey) {
  NodesByLinks all;
  std::map<Links, std::string> states;
  for (const Json& sheet : survey.at("sheets")) {
    for (const Json& suspect : sheet.at("suspects")) {
      ++all[suspect.at("links").get<Links>()];
      if (const std::string state = text(suspect, "state"); !state.empty()) {
        std::string& worst = states[suspect.at("links").get<Links>()];
        worst = worst == "ALERT" ? worst : state;
      }
    }
  }
  // A node that cannot tell some links apart agrees with another that names one of them.
  NodesByLinks agreed;
  for (const auto& [links, count] : all) {
    agreed[narrowest_within(links, all)] += count;
  }
  std::vector<std::pair<Links, std::size_t>> ranked(agreed.begin(), agreed.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  survey["suspects"] = report::list(ranked, [&](const auto& entry) {
    return Json{
        {"links", entry.first}, {"nodes", entry.second}, {"state", report::or_null(states[entry.first])}};
  });
}

}  // namespace mrc::site
