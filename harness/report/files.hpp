// The output folder of a run.
#pragma once

#include <filesystem>
#include <set>

#include "harness/report/output_file.hpp"
#include "harness/report/report.hpp"

namespace mrc::report {

inline const std::vector<std::string> report_files{"report.json", "junit.xml", "report.html"};

/// Writes `report_files`, of a run or of a capture.
void write_formats(const auto& report, const std::filesystem::path& folder) {
  write_file(folder / "report.json", to_json(report));
  write_file(folder / "junit.xml", to_junit(report));
  write_file(folder / "report.html", to_html(report));
}

/// Takes each case's capture as the case ends, so that a run which dies leaves its evidence. Each file
/// appears whole or not at all. Before the first, those of an earlier run make room; nothing else is touched.
class RunFolder {
 public:
  /// Makes the folder and proves that it can be written. All but add() throw std::system_error.
  RunFolder(std::filesystem::path folder, Earlier earlier);

  /// If it cannot be written, the run goes on, and finish() tries again.
  void add(const runner::RunResult& run, const runner::CaseResult& result);
  /// Writes report.json, junit.xml, report.html and the captures that are missing.
  void finish(const Report& report);

 private:
  void start(const runner::RunResult& run);
  void write_capture(const runner::RunResult& run, const runner::CaseResult& result);

  std::filesystem::path folder_;
  Earlier earlier_;
  bool has_room_ = false;
  std::set<std::string_view> written_;
};

/// A trace as a capture, in which the frames of `comments` have those. `ports` are the planes' names, if they
/// have any.
std::string to_pcapng(std::string_view title, const bench::Trace& trace,
                      const std::multimap<FrameNumber, std::string>& comments,
                      const std::vector<std::string>& ports = {}, std::uint32_t snap_length = 0);

}  // namespace mrc::report
