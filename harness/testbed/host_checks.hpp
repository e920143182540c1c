// Whether the tester's host is fit for a rig. These functions only judge facts, so a test can give them a NIC
// that it does not have.
#pragma once

#include "conformance/tester/fixture.hpp"
#include "conformance/tester/profile.hpp"

#include "harness/io/ports/host.hpp"
#include "harness/testbed/rig_checks.hpp"

namespace mrc::testbed {

struct HostFacts {
  std::string program;
  bool may_use_raw_frames = false;
  /// Where the kernel has the tester's address, if it does.
  std::optional<ports::Assignment> tester_address;
  /// Those of the rig's ports that are the kernel's.
  std::vector<ports::Interface> interfaces;
  std::vector<ports::Interface> pci_ports;
};

/// `names` are those of the ports.
HostFacts gather_facts(const std::vector<std::string>& names, const IpAddress& tester);

void check_host(const HostFacts& facts, const tester::Addressing& addressing, const tester::Profile& profile,
                RigChecks& checks);

/// `lateness` has how late each of a series of short waits ended.
RigCheck judge_jitter(std::vector<Duration> lateness, const tester::Timing& timing);

}  // namespace mrc::testbed
