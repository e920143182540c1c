// Runs a stranger's Lua, with no files, processes or bytecode, and with limits. This is the only user of Lua.
#pragma once

#include "conformance/scripts/value.hpp"

namespace mrc::scripts {

struct Limits {
  std::size_t memory = std::size_t{64} << 20U;
  /// Spent in the script's own code, and then on all of it. Both are of the wall's time.
  Duration computing = std::chrono::seconds(3);
  Duration running = std::chrono::minutes(3);
  std::size_t calls = 200'000;
};

/// The methods of `globals` are the script's functions, and its properties the script's variables. `calling`
/// is told the line of each call. A fault of the script's is thrown as a Mistake that starts with "name:line:
/// ", and whatever else a method throws is passed on. No script can catch either.
void run_in_sandbox(const std::string& name, std::string_view source, const std::shared_ptr<Object>& globals,
                    const std::function<void(int line)>& calling, const Limits& limits = {});

}  // namespace mrc::scripts
