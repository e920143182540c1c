#include "harness/cli/captures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/ports/interrupt.hpp"

namespace mrc::cli {

using config::InputError;

std::vector<capture::Input> open_captures(const Arguments& arguments, std::uint64_t& bytes_read) {
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.empty()) {
    throw InputError("name a capture: a pcap or pcapng file, or - for standard input");
  }
  std::vector<capture::Input> inputs;
  for (const std::string& path : paths) {
    const std::string name = path == "-" ? "standard input" : path;
    if (std::ranges::count(paths, path) > 1) {
      throw InputError(fmt::format("{} is given twice; keep one", name));
    }
    try {
      inputs.push_back({name, capture::from_file(path, bytes_read, ports::interrupted)});
    } catch (const capture::Unreadable& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  }
  return inputs;
}

Option port_option() {
  return {"port", "N", "A UDP port of MRC besides 4791 and 4971; may be repeated", /*repeats=*/true};
}

std::vector<std::uint16_t> ports_given(const Arguments& arguments) {
  const std::vector<std::uint64_t> numbers = arguments.numbers("port", 1, 65535);
  return {numbers.begin(), numbers.end()};
}

}  // namespace mrc::cli
