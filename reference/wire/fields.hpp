// A packet as a flat list of named values, such as "seth.cack_psn".
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "reference/wire/packet.hpp"

namespace mrc::wire {

struct Field {
  std::string_view name;
  /// Addresses are text, and so are 64-bit fields, in hexadecimal. A segment list is a list of addresses.
  std::variant<std::int64_t, std::string, std::vector<std::string>> value;

  bool operator==(const Field&) const = default;
};

/// Every field of every header that the packet has, in wire order.
std::vector<Field> fields(const Packet& packet);

}  // namespace mrc::wire
