// For tests only.
#pragma once

#include "harness/dev/samples/sample.hpp"
#include "harness/tools/check/report.hpp"

namespace mrc::check::testing {

/// MRC_SEEDS=N tries more.
inline std::uint64_t seeds() {
  const char* given = std::getenv("MRC_SEEDS");
  return given != nullptr ? std::stoull(given) : 2;
}

inline Analysis check_files(const std::vector<std::string>& files, const Request& request) {
  std::vector<capture::Input> inputs;
  inputs.reserve(files.size());
  for (const std::string& file : files) {
    inputs.push_back(
        {"capture", capture::from_memory({reinterpret_cast<const std::uint8_t*>(file.data()), file.size()})});
  }
  return check(inputs, request);
}

inline Analysis check_shots(const samples::Shots& shots, const Request& request = {}) {
  return check_files({samples::to_pcapng(shots)}, request);
}

inline Verdict verdict(const Analysis& result, RequirementId requirement) {
  return result.result.row(requirement).verdict;
}

/// Empty if nothing is violated.
inline std::string violations(const Analysis& result) {
  return result.result.count(Verdict::fail) + result.result.count(Verdict::warn) == 0
             ? ""
             : to_terminal(summary(result, {}));
}

}  // namespace mrc::check::testing
