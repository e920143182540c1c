// A user's script as a case, with the whole agent protocol and the explorer in its reach.
#pragma once

#include "conformance/scripts/script.hpp"

namespace mrc::runner {

std::unique_ptr<scripts::Script> make_script(const std::string& path, std::string source);

}  // namespace mrc::runner
