mrc_library(compare COLD PUBLIC mrc::ports mrc::simulation)

mrc_test(compare LINK rapidcheck SLOW *Sweep*)
