mrc_library(runner
  SOURCES habits.cpp live_stage.cpp preflight.cpp results.cpp runner.cpp selftest.cpp survey.cpp virtual_stage.cpp
  PUBLIC mrc::cases mrc::config mrc::devices mrc::rules
  PRIVATE mrc::agent mrc::ports Threads::Threads)

mrc_test(runner SOURCES runner_test.cpp selftest_test.cpp)
