mrc_library(tester PUBLIC mrc::monitor)

mrc_test(tester)
