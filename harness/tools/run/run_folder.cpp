#include "harness/tools/run/run_folder.hpp"

#include <fmt/format.h>

#include "conformance/cases/cases.hpp"
#include "harness/io/agent/protocol.hpp"
#include "harness/report/conformance.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/testbed/trace_capture.hpp"

namespace mrc::runner {
namespace {

namespace fs = std::filesystem;
using report::write_file;

constexpr std::string_view preflight_id = "preflight";
constexpr const char* profile_copy = "setup/profile.toml";
constexpr const char* rig_copy = "setup/rig.toml";

/// Nothing, if it has no content.
void write_into(const fs::path& path, std::string_view content) {
  if (!content.empty()) {
    fs::create_directories(path.parent_path());
    write_file(path, content);
  }
}

/// A line for each call, in the words of the agent protocol.
std::string transcript_of(const CaseResult& result) {
  const std::deque<tester::JournalEntry>& entries = result.journal.entries();
  std::string text;
  std::uint32_t id = 0;
  for (const auto& [time, after, what] : entries) {
    if (const auto* made = std::get_if<tester::AgentCall>(&what)) {
      const auto* reply = std::get_if<tester::Reply>(&made->outcome);
      ++id;
      text += fmt::format(
          R"({{"time_s":{:.9f},"after_frame":{},"request":{},"reply":{}}})"
          "\n",
          report::seconds(time - (result.trace.empty() ? entries.front().time : result.trace.front().time)),
          raw(after), agent::encode_request(id, made->call),
          reply != nullptr ? agent::encode_reply(id, *reply)
                           : agent::encode_refusal(id, std::get<std::string>(made->outcome)));
    }
  }
  return text;
}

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

RunFolder::RunFolder(fs::path folder, report::Earlier earlier, Setup setup)
    : folder_(std::move(folder)), earlier_(earlier), setup_(std::move(setup)) {
  report::make_folder(folder_);
  report::make_folder((folder_ / capture_path("")).parent_path());
}

void RunFolder::start(const RunResult& run) {
  if (!has_room_) {
    std::vector<std::string> names = report::report_files;
    names.insert(names.end(), {capture_path(preflight_id), profile_copy, rig_copy});
    std::set<std::string> ids;
    for (const tester::Case& spec : cases::all_cases()) {
      ids.emplace(spec.id);
    }
    // Scripts and a replay's case are not the suite's.
    for (const CaseResult& result : run.cases) {
      ids.emplace(result.spec->id);
    }
    for (const fs::path& earlier : fs::directory_iterator((folder_ / capture_path("")).parent_path())) {
      if (earlier.filename().string().starts_with("script.")) {
        ids.insert(earlier.stem());
      }
    }
    for (const std::string& id : ids) {
      names.insert(names.end(), {capture_path(id), script_path(id), transcript_path(id)});
    }
    make_room(folder_, names, earlier_);
    has_room_ = true;
  }
  if (!written_.contains(preflight_id)) {
    write_file(folder_ / capture_path(preflight_id), capture_of(run, preflight_id, run.preflight, {}));
    write_into(folder_ / profile_copy, setup_.profile);
    write_into(folder_ / rig_copy, setup_.rig);
    written_.insert(preflight_id);
  }
}

void RunFolder::write_case(const RunResult& run, const CaseResult& result) {
  const std::string_view id = result.spec->id;
  if (!written_.contains(id)) {
    write_into(folder_ / capture_path(id),
               result.trace.empty() ? "" : capture_of(run, id, result.trace, result.findings()));
    write_into(folder_ / script_path(id), script_of(result, run.seed));
    write_into(folder_ / transcript_path(id), transcript_of(result));
    written_.insert(id);
  }
}

void RunFolder::add(const RunResult& run, const CaseResult& result) try {
  start(run);
  write_case(run, result);
} catch (const std::system_error&) {
  return;
}

void RunFolder::finish(const RunResult& run, const Result& result) {
  start(run);
  for (const CaseResult& each : run.cases) {
    write_case(run, each);
  }
  write_file(folder_ / "report.json", report::to_text(report::to_json(result)));
  write_file(folder_ / "junit.xml", report::to_junit(result));
  write_file(folder_ / "report.html", to_html(report::report_page(result)));
}

}  // namespace mrc::runner
