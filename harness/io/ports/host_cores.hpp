// How many cores this process may use. Under Slurm or in a container, the host may have far more.
#pragma once

#include <sched.h>

#include <cstddef>

namespace mrc::ports {

inline std::size_t usable_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? static_cast<std::size_t>(CPU_COUNT(&allowed))
                                                              : 2;
}

}  // namespace mrc::ports
