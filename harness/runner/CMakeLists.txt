mrc_library(runner
  SOURCES checkup.cpp habits.cpp host_checks.cpp live_stage.cpp preflight.cpp results.cpp rig_checks.cpp runner.cpp
    selftest.cpp survey.cpp virtual_stage.cpp
  PUBLIC mrc::cases mrc::config mrc::devices mrc::rules
  PRIVATE mrc::agent mrc::ports Threads::Threads)

mrc_test(runner SOURCES host_checks_test.cpp runner_test.cpp selftest_test.cpp)
