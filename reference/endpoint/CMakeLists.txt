mrc_library(endpoint PUBLIC mrc::congestion mrc::sim)

mrc_test(endpoint LINK rapidcheck)
