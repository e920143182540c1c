mrc_library(testbed
  PUBLIC mrc::capture mrc::config mrc::devices mrc::ports mrc::report
  PRIVATE mrc::agent Threads::Threads)

mrc_test(testbed)
