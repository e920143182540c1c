#include "reference/wire/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace mrc {

std::optional<MacAddress> MacAddress::parse(std::string_view text) {
  MacAddress address;
  if (text.size() != 3 * address.octets.size() - 1) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < address.octets.size(); ++i) {
    const char* first = text.data() + 3 * i;
    const bool separated = i == 0 || first[-1] == ':' || first[-1] == '-';
    if (!separated || std::from_chars(first, first + 2, address.octets[i], 16).ptr != first + 2) {
      return std::nullopt;
    }
  }
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string terminated(text);
  std::array<std::uint8_t, 16> octets{};
  if (inet_pton(AF_INET, terminated.c_str(), octets.data()) == 1) {
    return IpAddress(Bytes(octets).first(4));
  }
  if (inet_pton(AF_INET6, terminated.c_str(), octets.data()) == 1) {
    return IpAddress(octets);
  }
  return std::nullopt;
}

std::string to_string(const MacAddress& address) {
  return fmt::format("{:02x}", fmt::join(address.octets, ":"));
}

std::string to_string(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(address.is_v4() ? AF_INET : AF_INET6, address.octets().data(), text.data(), text.size());
  return text.data();
}

}  // namespace mrc
