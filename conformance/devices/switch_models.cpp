#include "conformance/devices/switch_models.hpp"

namespace mrc::devices {

const std::vector<SwitchMutant>& all_switch_mutants() {
  static const std::vector<SwitchMutant> all = [] {
    std::vector<SwitchMutant> list;
    for (const auto group : {switch_queue_mutants, switch_route_mutants}) {
      std::ranges::move(group(), std::back_inserter(list));
    }
    return list;
  }();
  return all;
}

std::optional<SwitchAlteration> find_switch(std::string_view model) {
  for (const SwitchMutant& mutant : all_switch_mutants()) {
    if (model == "mutant:" + std::string(mutant.name)) {
      return mutant.alteration;
    }
  }
  for (const SwitchVariant& variant : all_switch_variants()) {
    if (model == "variant:" + std::string(variant.name)) {
      return variant.alteration;
    }
  }
  return model == reference_switch ? std::optional(SwitchAlteration{}) : std::nullopt;
}

tester::Profile reference_switch_profile() {
  using enum tester::Srv6Feature;
  const std::set everything{un, ua, srh, decapsulation};
  // The hop field is the second of Table 9-2's, which lies in both the flow label and the port.
  return {.pmtu = 4096,
          .as_switch = tester::SwitchClaims{
              .kind = tester::DeviceKind::software,
              .queue_bytes = 300'000,
              .trimming = tester::TrimClaim{},
              .ecn = tester::EcnClaim{.min_bytes = 40'000, .max_bytes = 120'000},
              .ecmp = {tester::HashInput::udp_port, tester::HashInput::flow_label},
              .hop_field = tester::HopField{.offset = 10, .width = 8},
              .srv6 = {{wire::UsidFormat::f3216, everything}, {wire::UsidFormat::f1616, everything}}}};
}

}  // namespace mrc::devices
