# The cases are tested by running them against mutants and variants: see harness/runner/selftest_test.cpp.
mrc_library(cases
  SOURCES cases.cpp requestor_completions.cpp requestor_nacks.cpp requestor_timers.cpp requestor_writes.cpp
          responder_errors.cpp responder_immediates.cpp responder_placement.cpp responder_probes.cpp
          responder_reflection.cpp responder_sack_state.cpp responder_sack_triggers.cpp responder_trimming.cpp
          responder_window.cpp
  PUBLIC mrc::bench)
