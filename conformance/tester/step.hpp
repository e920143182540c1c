// One step of the explorer. conformance/explorer says what the actions and choices are.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace mrc::tester {

struct Step {
  enum class Action : char;
  static constexpr std::size_t most_dimensions = 67;

  Action action{};
  std::uint32_t amount = 0;
  /// For each dimension, the place of its value. The first is the plain one.
  std::array<std::uint8_t, most_dimensions> choices{};

  bool operator==(const Step&) const = default;
};

using Sequence = std::vector<Step>;

}  // namespace mrc::tester
