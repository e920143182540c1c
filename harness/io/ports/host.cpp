#include "harness/io/ports/host.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "conformance/tester/agent.hpp"

namespace mrc::ports {
namespace {

namespace fs = std::filesystem;

/// The answer to one ioctl about an interface, if it has one.
std::optional<ifreq> ask(const std::string& interface, unsigned long question, void* data = nullptr) {
  ifreq request{};
  if (interface.size() >= IFNAMSIZ) {
    return std::nullopt;
  }
  interface.copy(request.ifr_name, interface.size());
  request.ifr_data = static_cast<char*>(data);
  const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool answered = ioctl(descriptor, question, &request) == 0;
  close(descriptor);
  return answered ? std::optional(request) : std::nullopt;
}

std::set<std::string> active_offloads(const std::string& interface) {
  // The kernel's structures end in arrays of no fixed length, so they are laid over words.
  std::array<std::uint32_t, 5> size_query{ETHTOOL_GSSET_INFO, 0, 0, 0, 0};
  reinterpret_cast<ethtool_sset_info*>(size_query.data())->sset_mask = 1ULL << ETH_SS_FEATURES;
  if (!ask(interface, SIOCETHTOOL, size_query.data())) {
    return {};
  }
  const std::uint32_t count = size_query.back();
  std::vector<std::uint32_t> names{ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
  names.resize(names.size() + std::size_t{count} * ETH_GSTRING_LEN / 4);
  const std::uint32_t blocks = (count + 31) / 32;
  std::vector<std::uint32_t> states{ETHTOOL_GFEATURES, blocks};
  states.resize(states.size() + blocks * sizeof(ethtool_get_features_block) / 4);
  if (!ask(interface, SIOCETHTOOL, names.data()) || !ask(interface, SIOCETHTOOL, states.data())) {
    return {};
  }
  std::set<std::string> active;
  const auto* text = reinterpret_cast<const char*>(&names[3]);
  const auto* block = reinterpret_cast<const ethtool_get_features_block*>(&states[2]);
  for (std::size_t i = 0; i < count; ++i, text += ETH_GSTRING_LEN) {
    if ((block[i / 32].active >> i % 32 & 1U) != 0) {
      active.emplace(text, strnlen(text, ETH_GSTRING_LEN));
    }
  }
  return active;
}

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

Bytes octets_of(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    return {reinterpret_cast<const std::uint8_t*>(&reinterpret_cast<const sockaddr_in*>(address)->sin_addr),
            4};
  }
  return reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr;
}

void note_rdma_device(Interface& interface, const fs::path& device) {
  std::error_code absent;
  if (const fs::directory_iterator entry(device / "infiniband", absent); entry != fs::directory_iterator()) {
    interface.rdma_device = entry->path().filename();
    interface.pci_address = fs::canonical(device, absent).filename();
  }
}

void find_rdma_device(Interface& interface) {
  // In a network namespace, /sys may still show the host's interface of the same name.
  const fs::path folder = fs::path("/sys/class/net") / interface.name;
  if (MacAddress::parse(first_word(folder / "address")) == interface.mac) {
    note_rdma_device(interface, folder / "device");
  }
}

}  // namespace

std::vector<std::string> interface_names() {
  const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> list(if_nameindex(),
                                                                                  if_freenameindex);
  std::vector<std::string> names;
  for (const auto* entry = list.get(); entry != nullptr && entry->if_name != nullptr; ++entry) {
    names.emplace_back(entry->if_name);
  }
  std::ranges::sort(names);
  return names;
}

Interface inspect_interface(const std::string& name) {
  const std::optional<ifreq> flags = ask(name, SIOCGIFFLAGS);
  const std::optional<ifreq> mtu = ask(name, SIOCGIFMTU);
  const std::optional<ifreq> address = ask(name, SIOCGIFHWADDR);
  if (!flags || !mtu || !address) {
    throw tester::RigError("there is no interface named '" + name + "'");
  }
  // IFF_RUNNING can lag a second behind the driver.
  ethtool_value link{ETHTOOL_GLINK};
  const bool driver_knows = ask(name, SIOCETHTOOL, &link).has_value();
  ethtool_channels channels{ETHTOOL_GCHANNELS};
  ask(name, SIOCETHTOOL, &channels);
  Interface found{
      .name = name,
      .is_up = (flags->ifr_flags & IFF_UP) != 0,
      .has_carrier = driver_knows ? link.data != 0 : (flags->ifr_flags & IFF_RUNNING) != 0,
      .mtu = static_cast<std::uint32_t>(mtu->ifr_mtu),
      .offloads = active_offloads(name),
      .receive_queues = std::max(1U, channels.rx_count + channels.combined_count),
      .forwards_ipv4 = first_word(fs::path("/proc/sys/net/ipv4/conf") / name / "forwarding") == "1",
      .forwards_ipv6 = first_word("/proc/sys/net/ipv6/conf/all/forwarding") == "1" &&
                       first_word(fs::path("/proc/sys/net/ipv6/conf") / name / "disable_ipv6") == "0"};
  std::memcpy(found.mac.octets.data(), address->ifr_hwaddr.sa_data, found.mac.octets.size());
  find_rdma_device(found);
  return found;
}

std::string describe_host(const std::vector<std::string>& ports) {
  utsname system{};
  uname(&system);
  std::string text = fmt::format("{} {}", system.sysname, system.release);
  for (const std::string& port : ports) {
    text += "; " + port;
    if (ethtool_drvinfo driver{ETHTOOL_GDRVINFO}; ask(port, SIOCETHTOOL, &driver)) {
      text += fmt::format(": {} {}", driver.driver, driver.version);
    }
    if (ethtool_cmd link{ETHTOOL_GSET};
        ask(port, SIOCETHTOOL, &link) && static_cast<std::int32_t>(ethtool_cmd_speed(&link)) > 0) {
      text += fmt::format(", {:g} Gb/s", ethtool_cmd_speed(&link) / 1e3);
    }
  }
  return text;
}

Interface inspect_pci_port(const std::string& address) {
  Interface found{.name = address};
  note_rdma_device(found, fs::path("/sys/bus/pci/devices") / address);
  return found;
}

std::optional<Assignment> find_address(const IpAddress& address) {
  ifaddrs* first = nullptr;
  getifaddrs(&first);
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const sockaddr* own = entry->ifa_addr;
    if (own == nullptr || own->sa_family != (address.is_v4() ? AF_INET : AF_INET6)) {
      continue;
    }
    if (IpAddress(octets_of(own)) == address) {
      int bits = 0;
      for (const std::uint8_t octet : octets_of(entry->ifa_netmask)) {
        bits += std::popcount(octet);
      }
      return Assignment{entry->ifa_name, bits};
    }
  }
  return std::nullopt;
}

bool may_use_raw_frames() {
  const int descriptor = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
  return descriptor >= 0 && close(descriptor) == 0;
}

}  // namespace mrc::ports
