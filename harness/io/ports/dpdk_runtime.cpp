#include "harness/io/ports/dpdk_runtime.hpp"

#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <mutex>

namespace mrc::ports {
namespace {

/// The end of DPDK's log, to which its own threads write too. Standard output is not DPDK's to use.
struct Log {
  static ssize_t append(void* cookie, const char* text, std::size_t size) {
    constexpr std::size_t kept = 400;
    auto& log = *static_cast<Log*>(cookie);
    const std::scoped_lock lock(log.mutex);
    log.tail.append(text, size);
    log.tail.erase(0, log.tail.size() - std::min(log.tail.size(), kept));
    return static_cast<ssize_t>(size);
  }

  std::mutex mutex;
  std::string tail;
};

/// It is never destroyed, because DPDK's threads last as long as the process.
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

}  // namespace

DpdkRuntime::DpdkRuntime(const EalPlan& plan) : buffer_size_(plan.buffer_size) {
  rte_openlog_stream(fopencookie(&the_log(), "w", {.write = Log::append}));
  std::vector<std::string> words = plan.arguments;
  // One core is all that is used, so DPDK is given no other to start a thread on.
  const bool chooses_cores = std::ranges::any_of(words, [](const std::string& word) {
    return word.starts_with("-l") || word.starts_with("-c") || word.starts_with("--lcores");
  });
  if (!chooses_cores) {
    words.push_back(fmt::format("--lcores=0@{}", sched_getcpu()));
  }
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  if (rte_eal_init(static_cast<int>(words.size()), pointers.data()) < 0) {
    fail(fmt::format("DPDK cannot start: {}", rte_strerror(rte_errno)));
  }
  // An agent would inherit the one core, and have to share it.
  if (!chooses_cores) {
    sched_setaffinity(0, sizeof cores, &cores);
  }
}

void DpdkRuntime::fail(const std::string& problem) {
  const std::scoped_lock lock(the_log().mutex);
  std::string words = the_log().tail;
  words.erase(words.find_last_not_of('\n') + 1);
  std::ranges::replace(words, '\n', ' ');
  throw tester::RigError(words.empty() ? problem : fmt::format("{} (its last words: {})", problem, words));
}

std::uint64_t lockable_bytes() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur > std::uint64_t{1} << 30U) {
    return limit.rlim_cur;
  }
  // The limit does not bind the host's root, but does bind the root of a user namespace. Only trying tells.
  const std::size_t more = limit.rlim_cur + (1U << 20U);
  void* trial = mmap(nullptr, more, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  return trial != MAP_FAILED && munmap(trial, more) == 0 ? UINT64_MAX : limit.rlim_cur;
}

}  // namespace mrc::ports
