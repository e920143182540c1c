// What `--dut` names: a built-in device, a profile that ships with the program, or a profile file.
#pragma once

#include <filesystem>

#include "conformance/tester/profile.hpp"

namespace mrc::cli {

/// Throws InputError.
tester::Profile resolve_dut(const std::string& name_or_file);
/// The same, for a command that cannot use a switch.
tester::Profile resolve_endpoint(const std::string& name_or_file);

/// The files in share/mrc/profiles, beside the program's bin folder, by name.
std::map<std::string, std::filesystem::path> shipped_profiles();
std::map<std::string, std::filesystem::path> shipped_scripts();
/// The file that --dut names, for a report.
std::string profile_text(const std::string& name_or_file);

std::filesystem::path own_path();

}  // namespace mrc::cli
