// The scenarios that come with the program. They are the files in scenarios/.
//
// This folder is the simulator as users meet it. It prints nothing, and the model is in reference/fabric.
// Read `Source` first, then `Outcome`.
#pragma once

#include <string>
#include <vector>

namespace mrc::config {

struct Source {
  std::string origin;  ///< A built-in's name, or a path.
  std::string text;
};

const std::vector<Source>& built_in_scenarios();

/// A built-in scenario or, failing that, a file. Throws InputError.
Source find_scenario(const std::string& name_or_path);

}  // namespace mrc::config
