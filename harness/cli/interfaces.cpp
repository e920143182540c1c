#include "harness/cli/interfaces.hpp"

#include <fmt/core.h>

#include "harness/ports/neighbours.hpp"

namespace mrc::cli {

using config::InputError;

std::vector<std::string> interface_options(const Arguments& arguments) {
  const std::vector<std::string> known = ports::interface_names();
  std::vector<std::string> interfaces = arguments.texts("interface");
  for (const std::string& interface : interfaces) {
    if (std::find(known.begin(), known.end(), interface) == known.end()) {
      throw InputError(fmt::format("--interface '{}' is not on this host; {}", interface,
                                   config::suggest(interface, known)));
    }
    if (std::count(interfaces.begin(), interfaces.end(), interface) > 1) {
      throw InputError(
          fmt::format("--interface '{}' is given twice; each plane or port needs its own", interface));
    }
  }
  return interfaces;
}

}  // namespace mrc::cli
