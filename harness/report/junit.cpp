// junit.xml. A WARN passes, with its text as output; anything unjudged or waived is skipped.
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"
#include "harness/report/markup.hpp"

namespace mrc::report {
namespace {

struct JunitTest {
  std::string group;
  std::string name;
  Verdict verdict{};
  std::string message;
  std::vector<std::string> details = {};  ///< Its lines.
  std::optional<double> seconds = {};
};

/// Empty for a PASS.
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

Markup junit_content(const JunitTest& test) {
  const std::string_view element = junit_element(test.verdict);
  const Markup message = test.verdict == Verdict::warn ? Markup() : Markup(" message=\"{}\"", test.message);
  Markup lines;
  for (const std::string& line : test.details) {
    lines += lines.source().empty() ? Markup("{}", line) : Markup("\n{}", line);
  }
  return element.empty() ? Markup() : Markup("<{0}{1}>{2}</{0}>", element, message, lines);
}

JunitTest test_of(const Result& result, const Result::Case& each) {
  JunitTest test{"mrc." + each.id.substr(0, each.id.find('.')),
                 each.id,
                 each.verdict,
                 std::string(name(each.verdict)),
                 {},
                 each.elapsed_s};
  for (const Finding& finding : each.findings) {
    const Result::Row& row = result.row(finding.requirement);
    if (test.details.empty()) {
      test.message += fmt::format(" {}{}: {}", row.id,
                                  is_violation(finding.verdict) && row.is_known_failure() ? ", known" : "",
                                  finding.message());
    }
    test.details.push_back(fmt::format(
        "{} {} ({}): {}{}", name(finding.verdict), row.id, citation(row), finding.message(),
        finding.claim.frame ? fmt::format(" (frame {} of {})", raw(*finding.claim.frame), each.capture)
                            : ""));
  }
  if (!each.waiver.empty()) {
    test.verdict = Verdict::not_tested;
    test.message = fmt::format("Waived ({}): {}", each.waiver, test.message);
  }
  if (each.runs > 1) {
    test.details.push_back(rate_of_failure(each));
  }
  test.details.push_back("Rerun: " + each.rerun);
  return test;
}

JunitTest test_of(const Result::Row& row) {
  std::vector<std::string> parts;
  for (const std::vector<const Finding*>& group : groups_of(row)) {
    const Finding& first = *group.front();
    parts.push_back(
        first.message() +
        (first.claim.frame ? fmt::format(" (by {}, at frame {})", first.source.by, frames_of(group)) : ""));
  }
  parts.resize(is_violation(row.verdict) ? parts.size() : 1, row.note);
  const std::string message = fmt::to_string(fmt::join(parts, "; "));
  return {"mrc.capture", row.id, row.verdict, message, {message}};
}

}  // namespace

std::string to_junit(const Result& result, const std::function<bool(const Result::Row&)>& is_tested,
                     std::string_view subject) {
  const bool is_capture = result.environment == Environment::capture;
  std::vector<JunitTest> tests;
  tests.reserve(result.cases.size());
  std::vector<std::string_view> not_tested;
  for (const Result::Case& each : result.cases) {
    tests.push_back(test_of(result, each));
  }
  for (const Result::Row& row : result.requirements) {
    if (is_capture && is_tested(row)) {
      tests.push_back(test_of(row));
    } else if (row.verdict == Verdict::not_tested) {
      not_tested.emplace_back(row.id);
    }
  }
  // Without this, a dashboard would show an interrupted run, or a capture with no MRC, as green.
  if (is_capture && result.exit_code > ExitCode::failed) {
    tests.push_back({"mrc.capture", "capture", Verdict::error, result.headline, {result.headline}});
  } else if (!is_capture && result.interrupted) {
    tests.push_back({"mrc", "run", Verdict::error, "The run was interrupted"});
  }

  const auto property = [](std::string_view key, std::string_view value) {
    return Markup("      <property name=\"{}\" value=\"{}\"/>\n", key, value);
  };
  const Markup properties =
      is_capture
          ? property("capture", subject)
          : Markup("{}{}{}", property("device", describe_subject(result)), property("seed", result.seed),
                   property("not_tested", fmt::to_string(fmt::join(not_tested, " "))));
  std::map<std::string_view, std::size_t> counts;
  Markup cases;
  for (const JunitTest& test : tests) {
    ++counts[junit_element(test.verdict)];
    cases += Markup("    <testcase classname=\"{}\" name=\"{}\"{}>{}</testcase>\n", test.group, test.name,
                    test.seconds ? Markup(" time=\"{:.6f}\"", *test.seconds) : Markup(), junit_content(test));
  }
  return Markup(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="MRC conformance" tests="{}" failures="{}" errors="{}" skipped="{}" timestamp="{}">
    <properties>
{}{}    </properties>
{}  </testsuite>
</testsuites>
)",
                tests.size(), counts["failure"], counts["error"], counts["skipped"], result.started,
                property("environment", name(result.environment)), properties, cases)
      .source();
}

}  // namespace mrc::report
