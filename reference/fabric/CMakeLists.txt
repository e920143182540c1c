mrc_library(fabric PUBLIC mrc::endpoint mrc::single_path mrc::switch mrc::uet)

mrc_test(fabric)
