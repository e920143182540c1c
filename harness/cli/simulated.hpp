// The output that `mrc sim` and `mrc compare` share.
#pragma once

#include <iostream>
#include <memory>

#include "harness/cli/common_options.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/progress_line.hpp"

namespace mrc::cli {

/// Prints the result, as JSON with --json. With --out it then writes STEM.json and STEM.html, and
/// makes room for the file `capture`. So the result is printed even if the files cannot be written.
/// Returns the lock under which to write that capture.
[[nodiscard]] std::unique_ptr<FolderLock> deliver_simulated(const Arguments& arguments, const auto& result,
                                                            const std::string& stem,
                                                            const std::string& capture) {
  const std::optional<std::filesystem::path> folder = arguments.text("out");
  const std::string json = folder || arguments.has("json") ? to_json(result) : "";
  if (arguments.has("json")) {
    std::cout << json;
  } else {
    print(summary(result));
  }
  std::unique_ptr<FolderLock> lock;
  if (folder) {
    lock = std::make_unique<FolderLock>(*folder);
    report::make_room(*folder, {stem + ".json", stem + ".html", capture}, earlier_given(arguments));
    report::write_file(*folder / (stem + ".json"), json);
    report::write_file(*folder / (stem + ".html"), to_html(page(result)));
  }
  return lock;
}

}  // namespace mrc::cli
