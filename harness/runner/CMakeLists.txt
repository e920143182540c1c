mrc_library(runner
  SOURCES checkup.cpp doubts.cpp dscp_checks.cpp habits.cpp hooks.cpp host_checks.cpp icmp_quote.cpp links.cpp
          live_stage.cpp live_switch_stage.cpp path_load.cpp path_survey.cpp
    preflight.cpp results.cpp rig_checks.cpp runner.cpp selftest.cpp served_switch.cpp survey.cpp switch_checks.cpp
    switch_runner.cpp trials.cpp virtual_stage.cpp virtual_switch_stage.cpp
  PUBLIC mrc::cases mrc::config mrc::devices mrc::rules
  PRIVATE mrc::agent mrc::ports Threads::Threads)

mrc_test(runner HOT SOURCES host_checks_test.cpp lab_test.cpp runner_test.cpp selftest_test.cpp switch_runner_test.cpp)
