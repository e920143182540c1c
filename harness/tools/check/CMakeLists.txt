mrc_library(check PUBLIC mrc::config mrc::frames mrc::report PRIVATE ZLIB::ZLIB)

mrc_test(check HOT LINK mrc::samples mrc::testbed SLOW *Sweep*)
