mrc_library(interop COLD PUBLIC mrc::testbed PRIVATE mrc::agent)

mrc_test(interop HOT LINK mrc::runner SLOW *Sweep*)
