// Where cases run. The runner asks a stage for a fixture with a fresh device before each case.
#pragma once

#include <memory>

#include "conformance/bench/fixture.hpp"
#include "conformance/devices/models.hpp"
#include "harness/config/rig.hpp"
#include "harness/ports/backend.hpp"
#include "harness/runner/checkup.hpp"

namespace mrc::runner {

enum class Environment : std::uint8_t { virtual_time, live };
constexpr auto names_of(Environment /*tag*/) {
  return std::to_array<std::string_view>({"virtual", "live"});
}

/// What may stand between tester and device.
enum class Wire : std::uint8_t {
  perfect,     ///< In virtual time. A case that is repeated does the same again.
  bare_cable,  ///< It may lose a frame, but changes none and filters none.
  unknown,     ///< It may also delay, repeat, remark or filter frames.
};

class Stage {
 public:
  virtual ~Stage() = default;
  virtual Environment environment() const = 0;
  virtual Wire wire() const = 0;
  /// Comes first. It checks the host, opens the ports and starts the agent, if there are any. Throws
  /// RigError.
  virtual void open(const bench::Profile& /*profile*/, Checkup& /*checkup*/) {}
  /// Comes last, and leaves the device as it was found. Throws RigError or Refused.
  virtual void close() {}

  virtual std::string port_name(Plane plane) const { return "plane " + std::to_string(raw(plane) + 1); }
  /// A device with no QP and no memory. The fixture lasts until the next call. Throws RigError, as when a
  /// plane has lost its link.
  virtual const bench::Fixture& prepare(Seed seed) = 0;
};

/// The addresses of a built-in device and its tester, from the range for documentation.
bench::Addressing default_addressing();
/// How many planes join them.
inline constexpr std::size_t default_planes = 2;

using DeviceFactory = std::function<std::unique_ptr<devices::Device>(const devices::Attachment&, Seed)>;
/// Builds the profile's model.
DeviceFactory factory_for(const bench::Profile& profile);

/// Each case gets a new device and starts at time 0, so its frames do not depend on the cases before it.
/// `wire` is what the runner is told, for a factory that puts a path before its device.
std::unique_ptr<Stage> make_virtual_stage(DeviceFactory factory,
                                          const bench::Addressing& addressing = default_addressing(),
                                          Wire wire = Wire::perfect);

std::unique_ptr<Stage> make_live_stage(config::Rig rig, ports::Backend backend);

}  // namespace mrc::runner
