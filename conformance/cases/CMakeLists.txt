# The cases are tested by running them against mutants and variants: see harness/runner/selftest_test.cpp.
mrc_library(cases COLD
  SOURCES cases.cpp endpoint_controls.cpp endpoint_encodings.cpp endpoint_planes.cpp endpoint_timestamps.cpp
          priority.cpp random_requestor.cpp random_responder.cpp requestor_completions.cpp requestor_congestion.cpp
          requestor_ev_states.cpp requestor_flight.cpp requestor_loss.cpp requestor_nacks.cpp
          requestor_range.cpp requestor_timers.cpp requestor_writes.cpp responder_errors.cpp
          responder_immediates.cpp responder_placement.cpp responder_probes.cpp responder_reflection.cpp
          responder_reporting.cpp responder_sack_state.cpp responder_sack_triggers.cpp
          responder_trimming.cpp responder_window.cpp rotation.cpp segments.cpp silence.cpp stream.cpp
          switch_classes.cpp switch_ecn.cpp switch_paths.cpp switch_srv6.cpp switch_trimming.cpp uniformity.cpp
          untestable.cpp
  PUBLIC mrc::bench
  PRIVATE Boost::headers)

mrc_test(cases SOURCES uniformity_test.cpp)
