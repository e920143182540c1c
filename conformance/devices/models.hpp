// The built-in devices, by the names that `--dut` takes: "reference", "mutant:NAME" and "variant:NAME".
#pragma once

#include <memory>

#include "conformance/bench/profile.hpp"
#include "conformance/devices/alteration.hpp"
#include "conformance/devices/reference_device.hpp"

namespace mrc::devices {

/// The reference with one defect. It proves that the suite can fail `requirement`.
struct Mutant {
  std::string_view name;
  RequirementId requirement;
  std::string_view summary;
  Alteration alteration;
  /// Other requirements that the same defect really breaks. Failing any further one is a false FAIL.
  std::vector<RequirementId> also = {};
};

/// A legal device unlike the reference. It proves that the suite accepts more than our own choices.
struct Variant {
  std::string name;
  std::string summary;
  std::function<void(endpoint::Settings&)> configure;
  Alteration alteration = {};
};

const std::vector<Mutant>& all_mutants();
const std::vector<Variant>& all_variants();
std::string model_name(const Mutant& mutant);
std::string model_name(const Variant& variant);
/// Every name that make_device() takes.
std::vector<std::string> all_models();

/// Where a device is plugged in.
struct Attachment {
  IpAddress address;
  std::vector<MacAddress> macs;  ///< One for each plane.
  std::optional<wire::VlanTag> vlan;
  Resolver resolver;
};

/// The profile of a built-in device, when the user gives none.
bench::Profile default_profile(std::string_view model);

/// Builds `profile.model` with the profile's UDP port, keys, DSCPs, capabilities and pinned readings. A
/// variant's own choices come last. Throws std::invalid_argument if there is no such model.
std::unique_ptr<Device> make_device(const bench::Profile& profile, const Attachment& attachment, Seed seed);

}  // namespace mrc::devices
