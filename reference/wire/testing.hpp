// For tests only: frames written as hexadecimal text.
#pragma once

#include <string>
#include <string_view>

#include "reference/wire/types.hpp"

namespace mrc::testing {

/// Spaces are ignored.
inline Buffer hex(std::string_view text) {
  std::string digits(text);
  std::erase(digits, ' ');
  Buffer bytes;
  for (std::size_t i = 0; i + 1 < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(digits.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

}  // namespace mrc::testing
