// Profiles as TOML files (docs/profiles-and-rigs.md).
#pragma once

#include <filesystem>

#include "conformance/tester/profile.hpp"

namespace mrc::config {

/// `models` are the names that the key `model` may have. Throws InputError.
tester::Profile load_profile(const std::filesystem::path& path, const std::vector<std::string>& models);

/// What can be said of a profile that may not be finished.
struct ProfileOutline {
  std::string name;
  /// The keys whose value is still "FILL IN".
  std::vector<std::string> blanks;
};
ProfileOutline outline_profile(const std::filesystem::path& path);

}  // namespace mrc::config
