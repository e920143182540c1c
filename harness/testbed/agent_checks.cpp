#include <fmt/core.h>

#include "harness/testbed/testbed.hpp"

namespace mrc::testbed {

using namespace tester;

DeviceInfo identify(Agent& agent, const Profile& profile) {
  DeviceInfo device = agent.call(QueryDevice{});
  if (profile.model && (device.name != *profile.model || device.kind != DeviceKind::software)) {
    throw RigError(fmt::format(
        "the agent drives \"{}\", but the profile is for the built-in \"{}\"; give --dut a profile "
        "of that device, with no model line",
        device.name, *profile.model));
  }
  if (device.mpr_resolution == 0 || device.max_mpr < device.mpr_resolution) {
    throw RigError(fmt::format("the agent reports max_mpr {} and mpr_resolution {}, which allow no window",
                               device.max_mpr, device.mpr_resolution));
  }
  for (const auto& [capability, claimed] : profile.capabilities) {
    if (claimed && !device.has(capability)) {
      throw RigError(fmt::format(
          "the profile claims the capability {}, but the agent does not report it; mend one of them",
          name(capability)));
    }
    if (!claimed) {
      std::erase(device.capabilities, capability);
    }
  }
  return device;
}

/// Memory is the evidence of many cases, so the agent's handling of it is tried before any is believed.
std::string check_memory_calls(Agent& agent) {
  const Extent buffer{agent.call(AllocateBuffer{4, 0x5A}).address, 4};
  const bool filled = agent.call(ReadMemory{buffer}).data == Buffer(4, 0x5A);
  agent.call(WriteMemory{buffer.address + 1, {1, 2}});
  if (!filled || agent.call(ReadMemory{buffer}).data != Buffer{0x5A, 1, 2, 0x5A}) {
    throw RigError(fmt::format("the agent's read_memory does not return what {}; mend the agent",
                               filled ? "write_memory wrote" : "allocate_buffer was told to fill"));
  }
  return "the agent reads what it wrote";
}

}  // namespace mrc::testbed
