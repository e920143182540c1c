// junit.xml of a capture: one test for each requirement that has a rule.
#include <fmt/format.h>

#include "harness/check/report.hpp"
#include "harness/report/escape.hpp"

namespace mrc::check {
namespace {

using report::markup;

std::string details(const Report& report, const RequirementResult& result) {
  std::vector<std::string> lines;
  for (const rules::Conclusion& problem : result.problems) {
    for (const rules::Offence& offence : problem.offences) {
      lines.push_back(
          fmt::format("{} (by {}, at frame {})",
                      Finding{result.requirement, problem.verdict, offence.first.front().claim}.message(),
                      culprit(*problem.rule, offence), report.where(offence)));
    }
  }
  if (lines.empty()) {
    return result.problems.empty() ? result.note : explain(result.problems.front());
  }
  return fmt::to_string(fmt::join(lines, "; "));
}

}  // namespace

std::string to_junit(const Report& report) {
  std::map<std::string_view, std::size_t> counts;
  std::size_t total = 0;
  std::string tests;
  const auto add = [&](std::string_view test, Verdict verdict, const std::string& message) {
    const std::string_view element = report::junit_element(verdict);
    ++counts[element];
    ++total;
    const std::string attribute =
        element == "system-out" ? "" : fmt::format(" message=\"{}\"", markup(message));
    tests += fmt::format(
        "    <testcase classname=\"mrc.capture\" name=\"{}\">{}</testcase>\n", test,
        element.empty() ? "" : fmt::format("<{0}{1}>{2}</{0}>", element, attribute, markup(message)));
  };
  for (const RequirementResult& result : report.result.requirements) {
    if (result.has_rule) {
      add(result.requirement->id, result.verdict, details(report, result));
    }
  }
  // Without this, a dashboard would show a capture that was not read, or has no MRC, as green.
  if (report.outcome() != Verdict::pass && report.outcome() != Verdict::fail) {
    add("capture", Verdict::error, report.headline());
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="MRC conformance" tests="{}" failures="{}" errors="{}" skipped="{}" timestamp="{}">
    <properties>
      <property name="environment" value="capture"/>
      <property name="capture" value="{}"/>
    </properties>
{}  </testsuite>
</testsuites>
)",
                     total, counts["failure"], counts["error"], counts["skipped"], report.invocation.started,
                     markup(report.subject()), tests);
}

}  // namespace mrc::check
