mrc_library(tester PUBLIC mrc::host_monitor)

mrc_test(tester)
