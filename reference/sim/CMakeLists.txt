mrc_library(sim PUBLIC mrc::wire)

mrc_test(sim)
