#include "reference/endpoint/ev_set.hpp"

#include <algorithm>

namespace mrc::endpoint {

EvSet::EvSet(std::uint16_t count, Seed seed) {
  constexpr std::uint32_t first_port = 49152;
  constexpr std::uint32_t ports = 16384;
  Random random(seed);
  // An odd stride visits every port of a power-of-two range before it repeats one.
  const std::uint32_t start = random.below(ports);
  const std::uint32_t stride = random.below(ports) | 1U;
  for (std::uint32_t i = 0; i < std::clamp<std::uint32_t>(count, 1, ports); ++i) {
    values_.push_back({.flow_label = static_cast<std::uint16_t>(1 + random.below(0xFFFF)),
                       .udp_port = static_cast<std::uint16_t>(first_port + (start + i * stride) % ports)});
  }
}

wire::Entropy EvSet::next(std::optional<wire::Entropy> avoid) {
  if (values_[cursor_] == avoid) {
    cursor_ = (cursor_ + 1) % values_.size();
  }
  const wire::Entropy value = values_[cursor_];
  cursor_ = (cursor_ + 1) % values_.size();
  return value;
}

}  // namespace mrc::endpoint
