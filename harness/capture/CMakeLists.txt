mrc_library(capture SOURCES pcapng_writer.cpp PUBLIC mrc::wire)

mrc_test(capture SOURCES pcapng_writer_test.cpp LINK PkgConfig::pcap)
