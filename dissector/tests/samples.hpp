// SPDX-License-Identifier: GPL-2.0-or-later
// The captures in pcaps/.
#pragma once

#include <algorithm>

#include "dissector/tests/tshark.hpp"

namespace mrc::dissector {

inline const std::string sample_dscps = "-o mrc.trimmed_dscps:49,50";

/// `kind` is a folder of pcaps/. Without it, all are listed.
inline std::vector<std::string> samples(const std::string& kind = "") {
  std::vector<std::string> files;
  for (const auto& file : std::filesystem::recursive_directory_iterator(MRC_SOURCE_DIR "/pcaps/" + kind)) {
    if (file.path().extension() == ".pcapng") {
      files.push_back(file.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace mrc::dissector
