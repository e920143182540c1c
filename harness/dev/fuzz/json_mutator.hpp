// Changes to JSON that leave it JSON, so that a fuzzer gets past the syntax to the code that reads the
// values.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reference/wire/random.hpp"

namespace mrc::fuzz {

/// One value is removed or replaced. Text that is not JSON comes back as it is.
std::string mutate_json(std::string_view text, Random& random);

/// For LLVMFuzzerCustomMutator: `room` starts with `size` bytes of input. They are replaced by `changed` if
/// that differs and fits, and are otherwise left to libFuzzer's own mutations. Returns the new size.
std::size_t put_back(const std::string& changed, MutableBytes room, std::size_t size);

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace mrc::fuzz
