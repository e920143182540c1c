mrc_library(switch PUBLIC mrc::wire)

mrc_test(switch LINK rapidcheck)
