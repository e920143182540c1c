# A host on real interfaces, through libpcap. The software provider links only this.
mrc_library(link
  SOURCES host.cpp interrupt.cpp live_link.cpp neighbours.cpp pcap_port.cpp raw_port.cpp waiter.cpp
  PUBLIC mrc::wire
  PRIVATE PkgConfig::pcap PkgConfig::tins)

mrc_library(ports
  SOURCES backend.cpp eal_plan.cpp host_memory.cpp live_switch.cpp packet_socket.cpp private_veth.cpp
  PUBLIC mrc::config mrc::link
  PRIVATE PkgConfig::mnl)
target_compile_definitions(mrc_ports PRIVATE MRC_HAS_DPDK=$<TARGET_EXISTS:PkgConfig::dpdk>)

if(TARGET PkgConfig::dpdk)
  # DPDK's compiler flags stay with the two files that need them.
  mrc_library(dpdk SOURCES dpdk_port.cpp dpdk_runtime.cpp PRIVATE mrc::ports PkgConfig::dpdk)
  set_target_properties(mrc_dpdk PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_link_libraries(mrc_ports PRIVATE mrc::dpdk)
endif()

mrc_test(ports)
