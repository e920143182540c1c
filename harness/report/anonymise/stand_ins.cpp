#include "harness/report/anonymise/stand_ins.hpp"

#include <fmt/format.h>

#include "reference/wire/bits.hpp"
#include "reference/wire/usid.hpp"

namespace mrc::site {

void StandIns::name_device(const std::string& name, const std::string& chosen) {
  tables_["device"].emplace(name, chosen);
  names_.emplace(lowered(name), chosen);
}

std::string StandIns::device(const std::string& name) {
  if (!tables_["device"].contains(name)) {
    std::string letters;
    for (std::size_t rest = ++letters_; rest > 0; rest = (rest - 1) / 26) {
      letters.insert(letters.begin(), static_cast<char>('A' + (rest - 1) % 26));
    }
    name_device(name, "Device " + letters);
  }
  return tables_["device"].at(name);
}

void StandIns::add_member(const std::string& name, const std::string& profile) {
  if (tables_["member"].contains(name)) {
    return;
  }
  const std::string base = device(tables_["device"].contains(name) || profile.empty() ? name : profile);
  const int count = ++members_by_device_[base];
  const std::string& stand_in = tables_["member"][name] =
      count == 1 ? base : fmt::format("{} ({})", base, count);
  names_.emplace(lowered(name), stand_in);
}

std::string StandIns::member(const std::string& name) {
  add_member(name, "");
  return tables_["member"].at(name);
}

std::string StandIns::numbered(const std::string& kind, const std::string& name) {
  Table& table = tables_[kind];
  const auto [place, is_new] = table.emplace(name, fmt::format("{}-{}", kind, table.size() + 1));
  if (is_new && kind == "host" && !IpAddress::parse(name)) {
    names_.emplace(lowered(name), place->second);
    names_.emplace(lowered(name.substr(0, name.find('.'))), place->second);
  }
  return place->second;
}

IpAddress StandIns::operator()(const IpAddress& address) {
  // The uSIDs of the example block are what a switch's finding is about, and say nothing of a site.
  if (wire::UsidBlock{}.active(address.octets())) {
    return address;
  }
  const auto [place, is_new] = addresses_.try_emplace(address);
  if (is_new) {
    // From the ranges for benchmarks (RFC 2544) and for documentation (RFC 9637).
    std::array<std::uint8_t, 16> octets{0x3F, 0xFF};
    wire::Octets<12, 15>::store(octets.data(), addresses_.size() + (address.is_v4() ? 0xC6120000 : 0));
    place->second = IpAddress(Bytes(octets).last(address.octets().size()));
  }
  return place->second;
}

MacAddress StandIns::operator()(const MacAddress& address) {
  const auto [place, is_new] = macs_.try_emplace(address.octets, MacAddress{{0x02, 0xA0}});
  if (is_new) {
    wire::Octets<2, 5>::store(place->second.octets.data(), macs_.size());
  }
  return place->second;
}

Json StandIns::key() const {
  Json entries = Json::array();
  const auto add = [&](const std::string& kind, const std::string& stand_in, const std::string& original) {
    entries.push_back({{"kind", kind}, {"stand_in", stand_in}, {"original", original}});
  };
  for (const auto& [kind, table] : tables_) {
    for (const auto& [original, stand_in] : table) {
      add(kind, stand_in, original);
    }
  }
  for (const auto& [original, stand_in] : addresses_) {
    add("address", to_string(stand_in), to_string(original));
  }
  for (const auto& [original, stand_in] : macs_) {
    add("address", to_string(stand_in), to_string(MacAddress{original}));
  }
  return {{"schema", "mrc-key/1"}, {"stand_ins", entries}};
}

}  // namespace mrc::site
