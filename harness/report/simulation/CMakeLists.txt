mrc_library(simulation COLD PUBLIC mrc::fabric mrc::report)
