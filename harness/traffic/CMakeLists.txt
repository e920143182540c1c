mrc_library(traffic
  SOURCES generator.cpp pace.cpp recording.cpp replay_case.cpp sender.cpp
  PUBLIC mrc::check mrc::ports
  PRIVATE ZLIB::ZLIB)

mrc_test(traffic SOURCES traffic_test.cpp LINK mrc::runner)
if(TARGET PkgConfig::dpdk)
  mrc_tool(bare_loop SOURCES dpdk_bare_loop.cpp LINK PkgConfig::dpdk)
  mrc_tool(traffic_bench SOURCES traffic_bench.cpp LINK mrc::agent benchmark::benchmark)
endif()
