// The output folder of a run.
#pragma once

#include <filesystem>
#include <set>

#include "harness/report/output_file.hpp"
#include "harness/tools/run/results.hpp"

namespace mrc::runner {

/// The text of the files that describe the device and the lab. Either is empty if there is none.
struct Setup {
  std::string profile;
  std::string rig;
};

/// Takes each case's capture as the case ends, so that a run which dies leaves its evidence. Each file
/// appears whole or not at all. Before the first, those of an earlier run make room; nothing else is touched.
class RunFolder {
 public:
  /// Makes the folder and proves that it can be written. All but add() throw std::system_error.
  RunFolder(std::filesystem::path folder, report::Earlier earlier, Setup setup = {});

  /// If it cannot be written, the run goes on, and finish() tries again.
  void add(const RunResult& run, const CaseResult& result);
  /// Writes report.json, junit.xml, report.html and the cases' files that are missing.
  void finish(const RunResult& run, const Result& result);

 private:
  void start(const RunResult& run);
  void write_case(const RunResult& run, const CaseResult& result);

  std::filesystem::path folder_;
  report::Earlier earlier_;
  Setup setup_;
  bool has_room_ = false;
  std::set<std::string_view> written_;
};

}  // namespace mrc::runner
