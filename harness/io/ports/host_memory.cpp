#include "harness/io/ports/host_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

namespace mrc::ports {
namespace {

/// The number after `label` in a file of /proc that counts in KiB.
std::optional<std::uint64_t> kibibytes(const char* file, std::string_view label) {
  std::ifstream stream(file);
  std::uint64_t count = 0;
  for (std::string word; stream >> word;) {
    if (word == label && stream >> count) {
      return count * 1024;
    }
  }
  return std::nullopt;
}

/// A file that is missing or says "max" sets no limit.
std::uint64_t limit_in(const std::filesystem::path& file) {
  std::uint64_t limit = 0;
  return std::ifstream(file) >> limit ? limit : UINT64_MAX;
}

std::uint64_t control_group_limit() {
  std::uint64_t limit = limit_in("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::")) {
      std::filesystem::path group = "/sys/fs/cgroup";
      for (const std::filesystem::path& part : std::filesystem::path("." + line.substr(3))) {
        limit = std::min(limit, limit_in((group /= part) / "memory.max"));
      }
    }
  }
  return limit;
}

}  // namespace

std::uint64_t available_memory() {
  rlimit address_space{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  const std::uint64_t mapped = kibibytes("/proc/self/status", "VmSize:").value_or(0);
  return std::min({kibibytes("/proc/meminfo", "MemAvailable:").value_or(UINT64_MAX), control_group_limit(),
                   address_space.rlim_cur - std::min(address_space.rlim_cur, mapped)});
}

std::uint64_t peak_memory() {
  return kibibytes("/proc/self/status", "VmHWM:").value_or(0);
}

}  // namespace mrc::ports
