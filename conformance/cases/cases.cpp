#include "conformance/cases/cases.hpp"

namespace mrc::cases {

const std::vector<tester::Case>& all_cases() {
  static const std::vector<tester::Case> all = [] {
    std::vector<tester::Case> list;
    for (const auto group :
         {responder_placement,  responder_immediates, responder_window,        responder_errors,
          responder_probes,     responder_sack_state, responder_sack_triggers, responder_reflection,
          responder_trimming,   requestor_writes,     requestor_completions,   requestor_nacks,
          requestor_timers,     responder_reporting,  requestor_loss,          requestor_range,
          requestor_congestion, requestor_flight,     requestor_ev_states,     endpoint_planes,
          endpoint_encodings,   endpoint_timestamps,  endpoint_controls,       explored_endpoints,
          switch_classes,       switch_ecn,           switch_trimming,         switch_paths,
          switch_srv6,          explored_switches}) {
      const std::vector<tester::Case> members = group();
      list.insert(list.end(), members.begin(), members.end());
    }
    return list;
  }();
  return all;
}

std::vector<const tester::Case*> cases_for(RequirementId requirement) {
  std::vector<const tester::Case*> found;
  for (const tester::Case& spec : all_cases()) {
    if (spec.is_for(requirement)) {
      found.push_back(&spec);
    }
  }
  return found;
}

}  // namespace mrc::cases
