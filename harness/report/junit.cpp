// junit.xml: one test for each case. A WARN passes, with its text as output; anything unjudged is skipped.
#include <fmt/format.h>

#include "harness/report/escape.hpp"
#include "harness/report/report.hpp"

namespace mrc::report {
namespace {

std::string details(const Report& report, const runner::CaseResult& result) {
  std::string text;
  for (const Finding* finding : result.findings()) {
    text +=
        markup(fmt::format("{} {} ({}): {}{}", name(finding->verdict), finding->requirement->id,
                           citation(finding->requirement), finding->message(),
                           finding->claim.frame ? fmt::format(" (frame {} of {})", raw(*finding->claim.frame),
                                                              capture_path(result.spec->id))
                                                : ""));
    text += '\n';
  }
  return text + "Rerun: " + markup(report.rerun(result));
}

std::string test_case(const Report& report, const runner::CaseResult& result) {
  const std::string_view id = result.spec->id;
  const std::string_view element = junit_element(result.verdict());
  const std::vector<const Finding*> findings = result.findings();
  const std::string message =
      findings.empty()
          ? std::string(name(result.verdict()))
          : fmt::format(
                "{} {}{}: {}", name(result.verdict()), findings[0]->requirement->id,
                report.is_known_failure(findings[0]->requirement, findings[0]->verdict) ? ", known" : "",
                findings[0]->message());
  return fmt::format(
      "    <testcase classname=\"mrc.{}\" name=\"{}\" time=\"{:.6f}\">{}</testcase>\n",
      id.substr(0, id.find('.')), id, std::chrono::duration<double>(result.elapsed).count(),
      element.empty()
          ? ""
          : fmt::format("<{0}{1}>{2}</{0}>", element,
                        element == "system-out" ? "" : fmt::format(" message=\"{}\"", markup(message)),
                        details(report, result)));
}

}  // namespace

std::string_view junit_element(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass:
      return "";
    case Verdict::warn:
      return "system-out";
    case Verdict::fail:
      return "failure";
    case Verdict::error:
      return "error";
    default:
      return "skipped";
  }
}

std::string to_junit(const Report& report) {
  const runner::RunResult& run = report.run;
  std::map<std::string_view, std::size_t> counts;
  std::string tests;
  for (const runner::CaseResult& result : run.cases) {
    ++counts[junit_element(result.verdict())];
    tests += test_case(report, result);
  }
  // Without this, a dashboard would show an interrupted run as green.
  if (run.interrupted) {
    ++counts["error"];
    tests +=
        "    <testcase classname=\"mrc\" name=\"run\"><error message=\"The run was "
        "interrupted\"/></testcase>\n";
  }

  std::vector<std::string_view> not_tested;
  for (const runner::RequirementResult& result : report.requirements) {
    if (result.verdict == Verdict::not_tested) {
      not_tested.push_back(result.requirement->id);
    }
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="MRC conformance" tests="{}" failures="{}" errors="{}" skipped="{}" timestamp="{}">
    <properties>
      <property name="environment" value="{}"/>
      <property name="device" value="{}"/>
      <property name="seed" value="{}"/>
      <property name="not_tested" value="{}"/>
    </properties>
{}  </testsuite>
</testsuites>
)",
                     run.cases.size() + (run.interrupted ? 1 : 0), counts["failure"], counts["error"],
                     counts["skipped"], report.invocation.started, name(run.environment),
                     markup(report.subject()), raw(run.seed), fmt::join(not_tested, " "), tests);
}

}  // namespace mrc::report
