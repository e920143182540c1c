mrc_library(congestion PUBLIC mrc::wire)

mrc_test(congestion)
