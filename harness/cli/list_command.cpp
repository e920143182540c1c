#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "conformance/cases/cases.hpp"
#include "conformance/devices/models.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/config/built_in_scenarios.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/scenario_file.hpp"
#include "harness/config/section.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/run/coverage.hpp"
#include "harness/tools/run/user_scripts.hpp"

namespace mrc::cli {
namespace {

using Json = nlohmann::ordered_json;

/// The same entries as JSON objects and as lines for people.
struct Listing {
  Json entries = Json::array();
  std::string text;

  void add(Json entry, const std::string& line) {
    entries.push_back(std::move(entry));
    text += report::printable(line) + "\n";
  }
};

Listing list_requirements() {
  Listing listing;
  for (const Requirement& requirement : catalogue) {
    const RequirementId id(requirement);
    const runner::Coverage coverage(id);
    const std::string_view why_not = cases::why_untestable(id);
    listing.add(
        {{"id", requirement.id},
         {"level", name(requirement.level)},
         {"section", requirement.section()},
         {"role", requirement.role},
         {"when", requirement.when.empty() ? Json() : Json(requirement.when)},
         {"statement", requirement.statement},
         {"cases", coverage.cases},
         {"rules", coverage.rules},
         {"mutants", coverage.mutants},
         {"tested", coverage.tested},
         {"untestable", why_not.empty() ? Json() : Json(why_not)}},
        fmt::format("{:<14} {:<6} {:<9} {:<8} {}", requirement.id, name(requirement.level), requirement.role,
                    coverage.tested ? "tested" : "untested", requirement.statement));
  }
  return listing;
}

Listing list_cases() {
  Listing listing;
  for (const tester::Case& spec : cases::all_cases()) {
    std::vector<std::string_view> covers;
    covers.reserve(spec.covers.size());
    for (const RequirementId requirement : spec.covers) {
      covers.push_back(requirement->id);
    }
    listing.add({{"id", spec.id},
                 {"summary", spec.summary},
                 {"requirements", covers},
                 {"device", spec.is_for_switch() ? "switch" : "endpoint"}},
                fmt::format("{:<37} {} ({})", spec.id, spec.summary, fmt::join(covers, ", ")));
  }
  return listing;
}

Listing list_mutants() {
  Listing listing;
  for (const devices::Mutant& mutant : devices::listed_mutants()) {
    const std::string_view verdict = name(violation_of(mutant.requirement));
    listing.add(
        {{"name", mutant.name},
         {"requirement", mutant.requirement->id},
         {"verdict", verdict},
         {"summary", mutant.summary}},
        fmt::format("{:<34} {} {:<14} {}", mutant.name, verdict, mutant.requirement->id, mutant.summary));
  }
  return listing;
}

Listing list_variants() {
  Listing listing;
  for (const devices::Variant& variant : devices::listed_variants()) {
    listing.add({{"name", variant.name}, {"summary", variant.summary}},
                fmt::format("{:<28} {}", variant.name, variant.summary));
  }
  return listing;
}

Listing list_profiles() {
  Listing listing;
  const auto add = [&](const std::string& name, const config::ProfileOutline& outline) {
    listing.add({{"name", name}, {"summary", outline.name}, {"fill_in", outline.blanks}},
                fmt::format("{:<17} {}{}", name, outline.name,
                            outline.blanks.empty() ? "" : "; copy it, and fill it in"));
  };
  add("reference", {"The reference endpoint, built in"});
  add("reference-switch", {"The reference switch, built in"});
  for (const auto& [name, path] : shipped_profiles()) {
    add(name, config::outline_profile(path));
  }
  return listing;
}

Listing list_scenarios() {
  Listing listing;
  for (const config::Source& source : config::built_in_scenarios()) {
    const fabric::Scenario scenario = config::parse_scenario(source.text, source.origin, UINT64_MAX);
    listing.add({{"name", source.origin}, {"summary", scenario.summary}},
                fmt::format("{:<17} {}", source.origin, scenario.summary));
  }
  return listing;
}

Listing list_scripts() {
  Listing listing;
  for (const auto& [name, path] : shipped_scripts()) {
    const std::unique_ptr<scripts::Script> script = runner::make_script(path, config::read_file(path));
    listing.add({{"name", name}, {"path", path.string()}, {"summary", script->spec().summary}},
                fmt::format("{:<26} {}", name, script->spec().summary));
  }
  return listing;
}

int list(const Arguments& arguments) {
  const std::vector<std::pair<std::string, Listing (*)()>> kinds{{"requirements", list_requirements},
                                                                 {"cases", list_cases},
                                                                 {"mutants", list_mutants},
                                                                 {"variants", list_variants},
                                                                 {"profiles", list_profiles},
                                                                 {"scenarios", list_scenarios},
                                                                 {"scripts", list_scripts}};
  std::vector<std::string> names;
  for (const auto& [kind, make] : kinds) {
    if (kind == arguments.operand) {
      const Listing listing = make();
      std::cout << (arguments.has("json") ? listing.entries.dump(2) + "\n" : listing.text);
      return 0;
    }
    names.push_back(kind);
  }
  throw config::InputError(fmt::format(
      "{}; {}", arguments.operand ? "mrc cannot list '" + *arguments.operand + "'" : "say what to list",
      config::suggest(arguments.operand.value_or(""), names)));
}

}  // namespace

Command list_command() {
  return {"list",
          "requirements|cases|mutants|variants|profiles|scenarios|scripts",
          "Show what there is.",
          {{"json", "", "Print a JSON array and nothing else"}},
          {"mrc list cases", "mrc list requirements --json"},
          list};
}

}  // namespace mrc::cli
