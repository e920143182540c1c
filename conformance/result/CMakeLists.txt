mrc_library(result PUBLIC mrc::catalogue)
