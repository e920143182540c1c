mrc_test(dissector BLACK_BOX HOT SOURCES agreement_test.cpp analysis_test.cpp damage_test.cpp derived_test.cpp
  expert_test.cpp install_test.cpp statistics_test.cpp tshark.cpp uet_test.cpp
  LINK fmt::fmt nlohmann_json::nlohmann_json PkgConfig::pcap ZLIB::ZLIB
  SLOW Parity.BothDerive* *Agreement.EveryField* Install* */lua)
# A sanitized plugin needs the runtime in tshark, and an allocator that it can watch. Its callers have no frame
# pointers, so the stack of each allocation would take time to record and show nothing.
set(tshark tshark)
if(MRC_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(tshark "env LD_PRELOAD=${runtime} ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0 WIRESHARK_DEBUG_WMEM_OVERRIDE=simple tshark")
endif()
target_compile_definitions(dissector_test PRIVATE MRC_PLUGIN="$<TARGET_FILE:mrc_plugin>" MRC_TSHARK="${tshark}"
  MRC_OTHER_UET="$<TARGET_FILE:other_uet>")
add_dependencies(dissector_test mrc mrc_plugin other_uet)

add_library(other_uet MODULE other_uet.c)
set_target_properties(other_uet PROPERTIES UNITY_BUILD OFF)
target_include_directories(other_uet SYSTEM PRIVATE ${wireshark_INCLUDE_DIRS})
target_link_libraries(other_uet PRIVATE ${wireshark_LINK_LIBRARIES})

mrc_tool(dissector_bench SOURCES dissector_bench.cpp LINK benchmark::benchmark)
target_compile_definitions(dissector_bench PRIVATE
  MRC_PLUGIN="$<TARGET_FILE:mrc_plugin>" MRC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(dissector_bench mrc mrc_plugin)
