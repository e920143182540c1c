// How much memory this process may take, and has taken. Both are in bytes.
#pragma once

#include <cstdint>

namespace mrc::ports {

/// The least of the kernel's estimate, the control group's limit and the address space limit.
std::uint64_t available_memory();
std::uint64_t peak_memory();

}  // namespace mrc::ports
