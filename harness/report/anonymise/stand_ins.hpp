// What stands for each name and address in anonymised results, and the key that leads back.
#pragma once

#include <map>

#include "harness/report/stored/stored.hpp"
#include "reference/wire/address.hpp"

namespace mrc::site {

class StandIns {
 public:
  /// "Device A", "Device B" and so on, unless name_device() has chosen.
  std::string device(const std::string& name);
  void name_device(const std::string& name, const std::string& chosen);
  /// A member of a lab is called as its profile is, with a number if it shares that.
  void add_member(const std::string& name, const std::string& profile);
  std::string member(const std::string& name);
  /// For example "host-1", for the kind "host".
  std::string numbered(const std::string& kind, const std::string& name);

  IpAddress operator()(const IpAddress& address);
  MacAddress operator()(const MacAddress& address);

  /// Every name of a host or a device so far, in lower case, with its stand-in.
  const std::map<std::string, std::string>& names() const { return names_; }
  /// "mrc-key/1" (docs/publishing.md).
  Json key() const;

 private:
  using Table = std::map<std::string, std::string>;

  std::map<std::string, Table> tables_;  ///< By kind.
  std::size_t letters_ = 0;
  std::map<std::string, int> members_by_device_;
  Table names_;
  std::map<IpAddress, IpAddress> addresses_;
  std::map<std::array<std::uint8_t, 6>, MacAddress> macs_;
};

}  // namespace mrc::site
