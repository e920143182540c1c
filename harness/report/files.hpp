// The output folder of a run.
#pragma once

#include <filesystem>

#include "harness/report/report.hpp"

namespace mrc::report {

/// Makes the folder and proves that it can be written, so that a long run is not lost at its end.
/// Throws std::system_error.
void prepare_folder(const std::filesystem::path& folder);

/// Writes report.json, junit.xml, report.html and the captures. Each file appears whole or not at all.
/// Captures that an earlier run left for other cases are removed; nothing else is touched.
void write_files(const Report& report, const std::filesystem::path& folder);

}  // namespace mrc::report
