mrc_library(monitor PUBLIC mrc::result)

mrc_test(monitor)
