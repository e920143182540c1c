// The tester's hands on a live switch: a rig's hook commands, or a built-in switch that it serves itself.
// Private to this folder.
#pragma once

#include "conformance/devices/switch_alteration.hpp"
#include "harness/config/switch_rig.hpp"
#include "harness/io/ports/live_link.hpp"

namespace mrc::testbed {

/// Any call may throw RigError.
class SwitchControl : public tester::QueuePause {
 public:
  virtual bool can_pause() const = 0;
  /// Comes first. `link` outlives the control's work, and answers neighbours while it waits. Returns the
  /// switch's version.
  virtual std::string set_up(ports::LiveLink& link) = 0;
  /// Before each case. It releases what the last one has left blocked.
  virtual void reset(Seed seed) = 0;
  virtual std::string counters() { return {}; }
  /// An interrupt does not cut it short. Only the first call after set_up() does anything.
  virtual void clean_up() {}
};

std::unique_ptr<SwitchControl> make_hooks(const config::SwitchRig& rig);

/// Makes the veth pairs in a new network namespace, and describes them in `rig`.
std::unique_ptr<SwitchControl> serve_switch(const tester::Profile& profile,
                                            devices::SwitchAlteration alteration, config::SwitchRig& rig);

}  // namespace mrc::testbed
