// The active conformance cases. They see a device only through the bench, and know nothing of the
// reference endpoint or of the mutants.
//
// Read `Case` in bench/case.hpp first, and then responder_sack_triggers.cpp, a short file of cases.
// docs/writing-a-case.md shows how to add one.
#pragma once

#include "conformance/tester/case.hpp"

namespace mrc::cases {

/// Those for endpoints and then those for switches, in the order in which they run.
const std::vector<tester::Case>& all_cases();
/// Those that cover `requirement`, in the same order.
std::vector<const tester::Case*> cases_for(RequirementId requirement);

/// Why no case can test `requirement` from outside a device. Empty for any other.
std::string_view why_untestable(RequirementId requirement);

/// The case that is the script of this name in the folder `scripted`.
tester::Case scripted(std::string_view id);

/// One for each file of cases in this folder.
std::vector<tester::Case> responder_placement();
std::vector<tester::Case> responder_immediates();
std::vector<tester::Case> responder_window();
std::vector<tester::Case> responder_errors();
std::vector<tester::Case> responder_probes();
std::vector<tester::Case> responder_sack_state();
std::vector<tester::Case> responder_sack_triggers();
std::vector<tester::Case> responder_reflection();
std::vector<tester::Case> responder_trimming();
std::vector<tester::Case> requestor_writes();
std::vector<tester::Case> requestor_completions();
std::vector<tester::Case> requestor_nacks();
std::vector<tester::Case> requestor_timers();
std::vector<tester::Case> responder_reporting();
std::vector<tester::Case> requestor_loss();
std::vector<tester::Case> requestor_range();
std::vector<tester::Case> requestor_congestion();
std::vector<tester::Case> requestor_flight();
std::vector<tester::Case> requestor_ev_states();
std::vector<tester::Case> endpoint_planes();
std::vector<tester::Case> endpoint_encodings();
std::vector<tester::Case> endpoint_timestamps();
std::vector<tester::Case> endpoint_controls();
std::vector<tester::Case> explored_endpoints();
std::vector<tester::Case> explored_switches();
std::vector<tester::Case> switch_classes();
std::vector<tester::Case> switch_ecn();
std::vector<tester::Case> switch_trimming();
std::vector<tester::Case> switch_paths();
std::vector<tester::Case> switch_srv6();

}  // namespace mrc::cases
