#include "harness/testbed/host_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "conformance/tester/bench.hpp"
#include "harness/config/port_name.hpp"
#include "harness/config/shell_word.hpp"

namespace mrc::testbed {
namespace {

using config::shell_word;
using ports::Interface;
using tester::Encapsulation;

/// These can join datagrams before the tester sees them.
constexpr std::array joining_offloads{"rx-gro-list", "rx-udp-gro-forwarding", "rx-gro-hw", "rx-lro"};

/// A built-in device that is told no encapsulation runs over all that the rig allows.
Encapsulation longest_form(const tester::Addressing& addressing, const tester::Profile& profile) {
  if (!profile.encapsulations.empty()) {
    return std::ranges::max(profile.encapsulations);
  }
  return profile.model && addressing.device_sid ? Encapsulation::srv6_srh : Encapsulation::ip;
}

std::size_t needed_mtu(const tester::Addressing& addressing, const tester::Profile& profile) {
  if (!profile.as_switch) {
    return longest_packet(profile.pmtu, addressing.tester, longest_form(addressing, profile));
  }
  // A switch is sent up to two segments.
  return profile.as_switch->has_srv6()
             ? longest_packet(profile.pmtu, addressing.tester, Encapsulation::srv6_srh) +
                   wire::Srh::segment_size
             : longest_packet(profile.pmtu, addressing.tester, Encapsulation::ip);
}

RigCheck judge_mtu(const Interface& interface, std::size_t needed) {
  if (interface.mtu >= needed) {
    return {"mtu", interface.name, Health::ok, fmt::format("{}, and {} is needed", interface.mtu, needed)};
  }
  return {"mtu", interface.name, Health::error,
          fmt::format("with the profile's pmtu, a packet of {} bytes exceeds the MTU of {}, which is {}",
                      needed, interface.name, interface.mtu),
          fmt::format("ip link set {} mtu 9000", shell_word(interface.name))};
}

RigCheck judge_offloads(const Interface& interface) {
  std::vector<std::string> harmful;
  std::ranges::copy_if(joining_offloads, std::back_inserter(harmful),
                       [&](const char* offload) { return interface.offloads.contains(offload); });
  if (harmful.empty()) {
    return {"offloads", interface.name, Health::ok, "none joins datagrams"};
  }
  return {
      "offloads", interface.name, Health::warning,
      fmt::format("{} may join the device's packets: it has {}", interface.name, fmt::join(harmful, " and ")),
      fmt::format("ethtool -K {} {} off", shell_word(interface.name), fmt::join(harmful, " off "))};
}

RigCheck judge_queues(const Interface& interface) {
  if (interface.receive_queues == 1) {
    return {"queues", interface.name, Health::ok, "frames are received in order"};
  }
  return {"queues", interface.name, Health::warning,
          fmt::format("{} has {} receive queues, which can reorder what the priority cases judge",
                      interface.name, interface.receive_queues),
          fmt::format("ethtool -L {} combined 1", shell_word(interface.name))};
}

RigCheck judge_forwarding(const Interface& interface, bool v4) {
  if (!(v4 ? interface.forwards_ipv4 : interface.forwards_ipv6)) {
    return {"forwarding", interface.name, Health::ok, "off"};
  }
  // With slashes, sysctl takes a name that has a dot.
  return {"forwarding", interface.name, Health::warning,
          fmt::format("the kernel routes the device's packets onward from {}", interface.name),
          "sysctl -w " + shell_word(v4 ? fmt::format("net/ipv4/conf/{}/forwarding=0", interface.name)
                                       : fmt::format("net/ipv6/conf/{}/disable_ipv6=1", interface.name))};
}

RigCheck judge_roce(const Interface& interface, std::uint16_t port) {
  if (!interface.rdma_device || port != wire::roce_udp_port) {
    return {"roce", interface.name, Health::ok, fmt::format("no RoCE engine takes UDP port {}", port)};
  }
  return {"roce", interface.name, Health::warning,
          fmt::format("{} is part of the RDMA device {}, which may swallow UDP port {}", interface.name,
                      *interface.rdma_device, port),
          fmt::format("devlink dev param set pci/{0} name enable_roce value false cmode driverinit && "
                      "devlink dev reload pci/{0}",
                      interface.pci_address.value_or(""))};
}

RigCheck judge_address(const std::optional<ports::Assignment>& owner, const IpAddress& tester) {
  if (!owner) {
    return {"address", "", Health::ok, fmt::format("the kernel leaves {} to the tester", to_string(tester))};
  }
  return {"address", "", Health::warning,
          fmt::format("the kernel has {} too, and will send ICMP errors to the device", to_string(tester)),
          fmt::format("ip address del {}/{} dev {}", to_string(tester), owner->prefix_length,
                      shell_word(owner->interface))};
}

}  // namespace

HostFacts gather_facts(const std::vector<std::string>& names, const IpAddress& tester) {
  std::error_code unknown;
  HostFacts facts{std::filesystem::read_symlink("/proc/self/exe", unknown), ports::may_use_raw_frames(),
                  ports::find_address(tester)};
  for (const std::string& port : names) {
    if (config::kind_of_port(port) == config::PortKind::interface) {
      facts.interfaces.push_back(ports::inspect_interface(port));
    } else if (config::kind_of_port(port) == config::PortKind::pci) {
      facts.pci_ports.push_back(ports::inspect_pci_port(config::pci_address_of(port)));
    }
  }
  return facts;
}

void check_host(const HostFacts& facts, const tester::Addressing& addressing, const tester::Profile& profile,
                RigChecks& checks) {
  // mlx5 stays with its kernel driver under DPDK, and so does its RoCE engine.
  for (const Interface& port : facts.pci_ports) {
    checks.add(judge_roce(port, profile.udp_port));
  }
  if (facts.interfaces.empty()) {
    return;
  }
  checks.add(facts.may_use_raw_frames
                 ? RigCheck{"privileges", "", Health::ok, "raw frames are allowed"}
                 : RigCheck{"privileges", "", Health::error,
                            "no permission to use raw frames: it takes root or CAP_NET_RAW",
                            "sudo setcap cap_net_raw+ep " + shell_word(facts.program)});
  checks.add(judge_address(facts.tester_address, addressing.tester));
  for (const Interface& interface : facts.interfaces) {
    if (!interface.is_up) {
      checks.add({"link", interface.name, Health::error, fmt::format("interface {} is down", interface.name),
                  fmt::format("ip link set {} up", shell_word(interface.name))});
    }
    checks.add(judge_mtu(interface, needed_mtu(addressing, profile)));
    checks.add(judge_offloads(interface));
    checks.add(judge_forwarding(interface, addressing.tester.is_v4()));
    checks.add(judge_roce(interface, profile.udp_port));
    if (profile.as_switch) {
      checks.add(judge_queues(interface));
    }
  }
}

RigCheck judge_jitter(std::vector<Duration> lateness, const tester::Timing& timing) {
  std::ranges::sort(lateness);
  const Duration tail = lateness.at(lateness.size() * 95 / 100);
  const std::string figures =
      fmt::format("of {} waits, half ended within {} of their time, 95 % within {}, all within {}",
                  lateness.size(), tester::to_string(lateness[lateness.size() / 2]), tester::to_string(tail),
                  tester::to_string(lateness.back()));
  // The congestion cases work with round trips of a millisecond.
  if (tail <= std::chrono::milliseconds(1) && lateness.back() <= timing.settle) {
    return {"jitter", "", Health::ok, figures};
  }
  return {"jitter", "", Health::warning,
          "the tester is jittery, so timing cases may be INCONCLUSIVE: " + figures,
          "sudo nice -n -20 mrc run ..."};
}

}  // namespace mrc::testbed
