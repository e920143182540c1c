mrc_library(traffic PUBLIC mrc::frames mrc::ports PRIVATE ZLIB::ZLIB)

mrc_test(traffic LINK mrc::runner)
