#include "harness/tools/run/run_folder.hpp"

#include <fmt/format.h>

#include "conformance/cases/cases.hpp"
#include "harness/report/conformance.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/testbed/trace_capture.hpp"

namespace mrc::runner {
namespace {

namespace fs = std::filesystem;
using report::write_file;

constexpr std::string_view preflight_id = "preflight";

/// Each finding becomes a comment on its frame.
std::string capture_of(const RunResult& run, std::string_view title, const tester::Trace& trace,
                       const std::vector<const Finding*>& findings) {
  std::multimap<FrameNumber, std::string> comments;
  for (const Finding* finding : findings) {
    comments.emplace(
        finding->claim.frame.value_or(FrameNumber{}),
        fmt::format("{} {}: {}", name(finding->verdict), finding->requirement->id, finding->message()));
  }
  return to_pcapng(fmt::format("{}, seed {}, taken at the tester. Device: {}", title, raw(run.seed),
                               report::describe_subject(outline_of(run))),
                   trace, comments, run.ports);
}

}  // namespace

RunFolder::RunFolder(fs::path folder, report::Earlier earlier)
    : folder_(std::move(folder)), earlier_(earlier) {
  report::make_folder(folder_);
  report::make_folder((folder_ / capture_path("")).parent_path());
}

void RunFolder::start(const RunResult& run) {
  if (!has_room_) {
    std::vector<std::string> names = report::report_files;
    names.push_back(capture_path(preflight_id));
    for (const tester::Case& spec : cases::all_cases()) {
      names.push_back(capture_path(spec.id));
    }
    // A replay's case is not the suite's.
    for (const CaseResult& result : run.cases) {
      names.push_back(capture_path(result.spec->id));
    }
    make_room(folder_, names, earlier_);
    has_room_ = true;
  }
  if (!written_.contains(preflight_id)) {
    write_file(folder_ / capture_path(preflight_id), capture_of(run, preflight_id, run.preflight, {}));
    written_.insert(preflight_id);
  }
}

void RunFolder::write_capture(const RunResult& run, const CaseResult& result) {
  if (!result.trace.empty() && !written_.contains(result.spec->id)) {
    write_file(folder_ / capture_path(result.spec->id),
               capture_of(run, result.spec->id, result.trace, result.findings()));
    written_.insert(result.spec->id);
  }
}

void RunFolder::add(const RunResult& run, const CaseResult& result) try {
  start(run);
  write_capture(run, result);
} catch (const std::system_error&) {
  return;
}

void RunFolder::finish(const RunResult& run, const Result& result) {
  start(run);
  for (const CaseResult& each : run.cases) {
    write_capture(run, each);
  }
  write_file(folder_ / "report.json", report::to_text(report::to_json(result)));
  write_file(folder_ / "junit.xml", report::to_junit(result));
  write_file(folder_ / "report.html", to_html(report::report_page(result)));
}

}  // namespace mrc::runner
