mrc_test(dissector SOURCES tshark.cpp
  LINK PkgConfig::pcap ZLIB::ZLIB)
target_compile_definitions(dissector_test PRIVATE MRC_PLUGIN="$<TARGET_FILE:mrc_plugin>")
add_dependencies(dissector_test mrc_plugin)
