#include "harness/tools/run/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/cases/cases.hpp"
#include "conformance/devices/models.hpp"
#include "conformance/monitor/rules.hpp"

namespace mrc::runner {
namespace {

std::string cell(const std::vector<std::string_view>& names) {
  return names.empty() ? "" : fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string left_out(RequirementId requirement) {
  std::string text;
  for (const tester::Case* spec : cases::cases_for(requirement)) {
    text += spec->leaves_out.empty() ? "" : fmt::format("{}{}", text.empty() ? "" : " ", spec->leaves_out);
  }
  return text;
}

}  // namespace

Coverage::Coverage(RequirementId requirement) {
  for (const tester::Case* spec : cases::cases_for(requirement)) {
    cases.push_back(spec->id);
  }
  for (const monitor::Rule& rule : monitor::all_rules) {
    if (rule.requirement == requirement) {
      rules.push_back(rule.name);
    }
  }
  for (const devices::Mutant& mutant : devices::listed_mutants()) {
    if (mutant.requirement == requirement) {
      mutants.push_back(mutant.name);
    }
  }
  tested = !cases.empty() || monitor::can_pass(requirement);
}

std::string coverage_page() {
  std::string tested_rows;
  std::string other_rows;
  std::size_t tested = 0;
  std::size_t total = 0;
  for (const Requirement& requirement : catalogue) {
    const RequirementId id(requirement);
    const Coverage coverage(id);
    ++total;
    const std::string start =
        fmt::format("| {} | {} | {} |", requirement.id, name(requirement.level), requirement.statement);
    if (coverage.tested) {
      ++tested;
      tested_rows += fmt::format("{} {} | {} | {} | {} |\n", start, cell(coverage.cases),
                                 cell(coverage.rules), cell(coverage.mutants), left_out(id));
    } else {
      other_rows += fmt::format("{} {} |\n", start, cases::why_untestable(id));
    }
  }
  return fmt::format(R"(# Coverage

<!-- Made from the code by ./dev coverage. Do not edit. -->

`mrc run` tests {} of the {} requirements on endpoints and switches, with {} cases and {} mutants.
`mrc list requirements --json` has the same map.

## Not testable from outside a device

Reports give these as NOT_TESTED.

| Requirement | Level | Statement | Why |
|---|---|---|---|
{}
## Tested

A case provokes the behaviour. A [rule](captures.md) watches all traffic, in every case and in captures. A mutant is the
reference with one defect, which the suite must catch: try `mrc run --dut mutant:NAME`.

| Requirement | Level | Statement | Cases | Rules | Mutants | The cases leave out |
|---|---|---|---|---|---|---|
{})",
                     tested, total, cases::all_cases().size(), devices::listed_mutants().size(), other_rows,
                     tested_rows);
}

}  // namespace mrc::runner
