mrc_library(capture PUBLIC mrc::wire PRIVATE PkgConfig::archive)

mrc_test(capture LINK PkgConfig::pcap)
