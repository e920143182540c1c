mrc_library(explorer PUBLIC mrc::tester)

mrc_test(explorer)
