#include "harness/cli/captures.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <set>

#include "harness/io/ports/interrupt.hpp"

namespace mrc::cli {

using config::InputError;

std::vector<capture::Input> open_captures(const Arguments& arguments, std::uint64_t& bytes_read) {
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.empty()) {
    throw InputError("name a capture: a pcap or pcapng file, or - for standard input");
  }
  // Files that run side by side are all open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::vector<capture::Input> inputs;
  std::set<std::string_view> given;
  for (const std::string& path : paths) {
    const std::string name = path == "-" ? "standard input" : path;
    if (!given.insert(path).second) {
      throw InputError(fmt::format("{} is given twice; keep one", name));
    }
    try {
      inputs.push_back(capture::file_input(path, bytes_read, ports::interrupted));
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
