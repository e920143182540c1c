mrc_test(dissector SOURCES agreement_test.cpp analysis_test.cpp damage_test.cpp derived_test.cpp
  expert_test.cpp install_test.cpp statistics_test.cpp tshark.cpp
  LINK fmt::fmt nlohmann_json::nlohmann_json PkgConfig::pcap ZLIB::ZLIB)
target_compile_definitions(dissector_test PRIVATE MRC_PLUGIN="$<TARGET_FILE:mrc_plugin>")
add_dependencies(dissector_test mrc mrc_plugin)

mrc_tool(dissector_bench SOURCES dissector_bench.cpp LINK benchmark::benchmark)
target_compile_definitions(dissector_bench PRIVATE
  MRC_PLUGIN="$<TARGET_FILE:mrc_plugin>" MRC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(dissector_bench mrc mrc_plugin)
