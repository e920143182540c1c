// MAC and IP addresses as plain values, and their text forms.
#pragma once

#include <algorithm>
#include <array>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "reference/wire/types.hpp"

namespace mrc {

struct MacAddress {
  std::array<std::uint8_t, 6> octets{};

  /// Reads "02:00:00:00:00:01"; hyphens will do for the colons.
  static std::optional<MacAddress> parse(std::string_view text);
  bool operator==(const MacAddress&) const = default;
};

class IpAddress {
 public:
  /// The IPv6 address "::".
  IpAddress() = default;
  /// `octets` holds 4 bytes for IPv4 or 16 for IPv6.
  explicit IpAddress(Bytes octets) : v4_(octets.size() == 4) {
    std::copy_n(octets.begin(), v4_ ? 4 : 16, octets_.begin());
  }
  static std::optional<IpAddress> parse(std::string_view text);

  bool is_v4() const { return v4_; }
  Bytes octets() const { return {octets_.data(), v4_ ? 4U : 16U}; }
  bool operator==(const IpAddress&) const = default;
  bool operator<(const IpAddress& other) const {
    return std::tie(v4_, octets_) < std::tie(other.v4_, other.octets_);
  }

 private:
  std::array<std::uint8_t, 16> octets_{};
  bool v4_ = false;
};

std::string to_string(const MacAddress& address);
std::string to_string(const IpAddress& address);

}  // namespace mrc
