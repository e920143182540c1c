#include "harness/cli/dut.hpp"

#include <fmt/format.h>

#include "conformance/devices/models.hpp"
#include "conformance/devices/switch_models.hpp"
#include "harness/config/input_error.hpp"
#include "harness/config/profile_file.hpp"
#include "harness/config/section.hpp"

namespace mrc::cli {

namespace fs = std::filesystem;

namespace {

tester::Profile load(const fs::path& path, const std::vector<std::string>& models) {
  tester::Profile profile = config::load_profile(path, models);
  if (profile.model && devices::find_switch(*profile.model).has_value() != profile.as_switch.has_value()) {
    throw config::InputError(fmt::format(
        R"({}: model "{}" is {})", path.string(), *profile.model,
        profile.as_switch ? R"(an endpoint, and [switch] describes a switch; try "reference-switch")"
                          : "a switch, so the profile needs a [switch] table"));
  }
  return profile;
}

std::map<std::string, fs::path> shipped(const char* folder, const char* extension) {
  std::map<std::string, fs::path> files;
  std::error_code absent;
  for (const auto& entry :
       fs::directory_iterator(own_path().parent_path().parent_path() / "share/mrc" / folder, absent)) {
    if (entry.path().extension() == extension) {
      files[entry.path().stem().string()] = entry.path();
    }
  }
  return files;
}

}  // namespace

fs::path own_path() {
  return fs::read_symlink("/proc/self/exe");
}

std::map<std::string, fs::path> shipped_profiles() {
  return shipped("profiles", ".toml");
}

std::map<std::string, fs::path> shipped_scripts() {
  return shipped("scripts", ".lua");
}

std::string profile_text(const std::string& name_or_file) {
  if (devices::is_model(name_or_file)) {
    return fmt::format("# The device is built in: give --dut {}\n", name_or_file);
  }
  const std::map<std::string, fs::path> profiles = shipped_profiles();
  return config::read_file(profiles.contains(name_or_file) ? profiles.at(name_or_file)
                                                           : fs::path(name_or_file));
}

tester::Profile resolve_dut(const std::string& name_or_file) {
  const std::vector<std::string> models = devices::all_models();
  if (devices::is_model(name_or_file)) {
    return devices::default_profile(name_or_file);
  }
  std::vector<std::string> names = models;
  for (const auto& [name, path] : shipped_profiles()) {
    if (name == name_or_file) {
      return load(path, models);
    }
    names.push_back(name);
  }
  std::error_code unreadable;
  if (name_or_file.ends_with(".toml") || name_or_file.find('/') != std::string::npos ||
      fs::exists(name_or_file, unreadable)) {
    return load(name_or_file, models);
  }
  throw config::InputError(
      fmt::format("--dut '{}' is no built-in device and no file; {}", name_or_file,
                  config::suggest(name_or_file, names, "see mrc list profiles, mutants or variants")));
}

tester::Profile resolve_endpoint(const std::string& name_or_file) {
  tester::Profile profile = resolve_dut(name_or_file);
  if (profile.as_switch) {
    throw config::InputError(fmt::format("--dut '{}' is a switch, and this needs an endpoint", name_or_file));
  }
  return profile;
}

}  // namespace mrc::cli
