// The built-in switches: "reference-switch", and mutants and variants whose names start with "switch-".
#pragma once

#include "conformance/devices/switch_alteration.hpp"

namespace mrc::devices {

inline constexpr std::string_view reference_switch = "reference-switch";

/// As `Mutant` in models.hpp.
struct SwitchMutant {
  std::string_view name;
  RequirementId requirement;
  std::string_view summary;
  SwitchAlteration alteration;
  std::vector<RequirementId> also = {};
};

/// A legal switch, or a lab, unlike the reference's.
struct SwitchVariant {
  std::string_view name;
  std::string_view summary;
  SwitchAlteration alteration;
  std::vector<RequirementId> warns = {};
};

const std::vector<SwitchMutant>& all_switch_mutants();
const std::vector<SwitchVariant>& all_switch_variants();
/// Empty unless `model` names a built-in switch.
std::optional<SwitchAlteration> find_switch(std::string_view model);
/// What the reference switch claims.
tester::Profile reference_switch_profile();

/// One for each file of mutants.
std::vector<SwitchMutant> switch_queue_mutants();
std::vector<SwitchMutant> switch_route_mutants();

}  // namespace mrc::devices
