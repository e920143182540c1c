mrc_library(frames PUBLIC mrc::capture mrc::monitor mrc::uet PRIVATE ZLIB::ZLIB)
