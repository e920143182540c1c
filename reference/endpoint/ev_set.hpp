// The entropy values over which one QP sprays its packets (9.3.1), in the default ECMP mode (9.4.1).
#pragma once

#include <vector>

#include "reference/wire/feedback.hpp"
#include "reference/wire/random.hpp"

namespace mrc::endpoint {

class EvSet {
 public:
  /// `count` values with distinct UDP ports from the dynamic range, in an order that the seed decides.
  EvSet(std::uint16_t count, Seed seed);

  /// The next value in rotation, passing over `avoid` if there is another.
  wire::Entropy next(std::optional<wire::Entropy> avoid = std::nullopt);

 private:
  std::vector<wire::Entropy> values_;
  std::size_t cursor_ = 0;
};

}  // namespace mrc::endpoint
