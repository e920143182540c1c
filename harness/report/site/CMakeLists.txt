mrc_library(site COLD PUBLIC mrc::anonymise)
