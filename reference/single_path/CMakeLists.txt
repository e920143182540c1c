# reference/uet has the tests of both transports.
mrc_library(single_path PUBLIC mrc::endpoint)
