#include "harness/config/built_in_scenarios.hpp"

#include <fmt/format.h>

#include "harness/config/section.hpp"

namespace mrc::config {

const std::vector<Source>& built_in_scenarios() {
  static const std::vector<Source> sources{
#include "scenarios.inc"
  };
  return sources;
}

Source find_scenario(const std::string& name_or_path) {
  std::vector<std::string> names;
  for (const Source& source : built_in_scenarios()) {
    if (names.emplace_back(source.origin) == name_or_path) {
      return source;
    }
  }
  std::error_code ignored;
  if (name_or_path.find('/') == std::string::npos && !std::filesystem::exists(name_or_path, ignored)) {
    throw config::InputError(fmt::format("'{}' is neither a built-in scenario nor a file; {}", name_or_path,
                                         config::suggest(name_or_path, names, "see mrc list scenarios")));
  }
  return {name_or_path, config::read_file(name_or_path)};
}

}  // namespace mrc::config
