mrc_library(ports
  SOURCES interrupt.cpp live_link.cpp live_switch.cpp neighbours.cpp pcap_port.cpp private_veth.cpp
    virtual_wire.cpp
  PUBLIC mrc::config mrc::devices
  PRIVATE PkgConfig::mnl PkgConfig::pcap PkgConfig::tins)

mrc_test(ports SOURCES neighbours_test.cpp)
