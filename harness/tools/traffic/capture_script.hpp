// One connection of a capture as a script, which does to a device what the network did there.
#pragma once

#include "harness/tools/traffic/recording.hpp"

namespace mrc::traffic {

/// The part of the device under test.
enum class ScriptRole : std::uint8_t { requestor, responder };
constexpr auto names_of(ScriptRole /*tag*/) {
  return std::to_array<std::string_view>({"requestor", "responder"});
}

/// It ends before the first message of which no header is left. Throws config::InputError if that is the
/// first.
std::string to_script(Recording& recording, ScriptRole role);

}  // namespace mrc::traffic
