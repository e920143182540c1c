// DPDK's environment abstraction layer, started so that it leaves the rest of the process as it was.
#pragma once

#include "harness/io/ports/eal_plan.hpp"

namespace mrc::ports {

class DpdkRuntime {
 public:
  /// Throws RigError.
  explicit DpdkRuntime(const EalPlan& plan);

  std::size_t buffer_size() const { return buffer_size_; }
  /// Throws RigError with `problem` and the end of DPDK's log.
  [[noreturn]] static void fail(const std::string& problem);

 private:
  std::size_t buffer_size_;
};

/// How much memory this process may lock, as DPDK's af_packet rings must be.
std::uint64_t lockable_bytes();

}  // namespace mrc::ports
