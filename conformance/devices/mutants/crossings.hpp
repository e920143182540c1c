// What the switch's mutants ask about a frame.
#pragma once

#include "conformance/devices/switch_device.hpp"
#include "conformance/devices/switch_models.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::devices {

using Condition = bool (*)(const Crossing&);

inline bool is_v4(const Crossing& c) {
  return c.ip().src.is_v4();
}

inline bool has_outer(const Crossing& c) {
  return c.head().envelope.outer.has_value();
}

inline bool has_srh(const Crossing& c) {
  return c.srh().has_value();
}

inline bool came_as(const Crossing& c, Dscp wire::Codepoints::* role) {
  return c.original_ip().dscp == c.profile.codepoints.*role;
}

inline bool is_retransmission(const Crossing& c) {
  return came_as(c, &wire::Codepoints::trimmable_retx);
}

inline bool on_last_hop(const Crossing& c) {
  const std::size_t inputs = c.layout.inputs.size();
  return raw(c.port) >= inputs && c.layout.outputs.at(raw(c.port) - inputs).last_hop;
}

}  // namespace mrc::devices
