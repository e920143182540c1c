#include "harness/report/files.hpp"

#include <fmt/core.h>

#include <fstream>

#include "conformance/cases/cases.hpp"
#include "harness/capture/pcapng_writer.hpp"
#include "harness/report/escape.hpp"

namespace mrc::report {
namespace {

namespace fs = std::filesystem;

void write_file(const fs::path& path, std::string_view content) {
  const fs::path partial = path.string() + ".partial";
  std::ofstream stream(partial, std::ios::binary);
  stream << content;
  stream.close();
  std::error_code error(stream ? 0 : errno, std::generic_category());
  if (!error) {
    fs::rename(partial, path, error);
  }
  if (error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw std::system_error(error, "cannot write " + path.string());
  }
}

/// Each finding becomes a comment on its frame.
std::string to_pcapng(const Report& report, std::string_view title, const bench::Trace& trace,
                      const std::vector<const Finding*>& findings) {
  using Direction = capture::PcapngWriter::Direction;
  std::size_t planes = 1;
  for (const bench::Record& record : trace) {
    planes = std::max<std::size_t>(planes, raw(record.plane) + 1U);
  }
  capture::PcapngWriter writer(planes, printable(fmt::format("{}, seed {}, taken at the tester. Device: {}",
                                                             title, raw(report.run.seed), report.subject())));
  for (const bench::Record& record : trace) {
    std::string comment;
    for (const Finding* finding : findings) {
      if (finding->claim.frame == record.number) {
        comment += fmt::format("{}{} {}: {}", comment.empty() ? "" : "\n", name(finding->verdict),
                               finding->requirement->id, printable(finding->message()));
      }
    }
    writer.add(record.time, record.plane,
               record.direction == bench::Direction::to_device ? Direction::outbound : Direction::inbound,
               record.bytes, comment);
  }
  return writer.bytes();
}

}  // namespace

void prepare_folder(const fs::path& folder) {
  const fs::path captures = (folder / capture_path("")).parent_path();
  std::error_code error;
  fs::create_directories(captures, error);
  if (error) {
    throw std::system_error(error, "cannot make the folder " + folder.string());
  }
  for (const fs::path& place : {folder, captures}) {
    write_file(place / ".writable", "");
    fs::remove(place / ".writable");
  }
}

void write_files(const Report& report, const fs::path& folder) {
  // The old reports go first: if the disk fills, none is left to pass for this run's.
  for (const char* file : {"report.json", "junit.xml", "report.html"}) {
    fs::remove(folder / file);
  }
  for (const bench::Case& spec : cases::all_cases()) {
    fs::remove(folder / capture_path(spec.id));
  }

  write_file(folder / "report.json", to_json(report));
  write_file(folder / "junit.xml", to_junit(report));
  write_file(folder / "report.html", to_html(report));
  write_file(folder / capture_path(preflight_id), to_pcapng(report, preflight_id, report.run.preflight, {}));
  for (const runner::CaseResult& result : report.run.cases) {
    if (!result.trace.empty()) {
      write_file(folder / capture_path(result.spec->id),
                 to_pcapng(report, result.spec->id, result.trace, result.findings()));
    }
  }
}

}  // namespace mrc::report
