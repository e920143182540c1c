mrc_library(uet PUBLIC mrc::endpoint PRIVATE PkgConfig::isal)

mrc_test(uet LINK rapidcheck)
