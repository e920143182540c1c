# The words that the suite itself uses in results. An anonymised text keeps no others.
set(patterns conformance/bench conformance/cases conformance/catalogue conformance/rules harness/capture harness/check
  harness/health harness/interop harness/report harness/runner harness/traffic reference/endpoint reference/wire)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.*")
file(GLOB_RECURSE wording ${patterns} ${PROJECT_SOURCE_DIR}/harness/config/*.hpp)
list(FILTER wording EXCLUDE REGEX "(_test|_fuzz|check_bench|traffic_bench)\\.cpp$|/testing\\.|\\.txt$")
add_custom_command(OUTPUT words.inc.new BYPRODUCTS words.inc DEPENDS list-words ${wording} VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/list-words words.inc ${wording})

mrc_library(publish COLD
  SOURCES anonymise.cpp anonymise_frames.cpp anonymise_text.cpp capture_finder.cpp diff.cpp document.cpp failures.cpp
    frames.cpp health_pages.cpp interop_pages.cpp merge.cpp own_words.cpp pages.cpp paths.cpp prometheus.cpp
    run_pages.cpp site.cpp stand_ins.cpp summary.cpp suspects.cpp words.inc.new
  PUBLIC mrc::capture mrc::report nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB)
set_source_files_properties(own_words.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# The linter reads it without a build.
execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/list-words ${CMAKE_CURRENT_BINARY_DIR}/words.inc ${wording})

mrc_test(publish SOURCES anonymise_test.cpp)
if(MRC_TESTS)
  # Debian's Python is the one that has Debian's modules.
  find_program(MRC_PYTHON python3 HINTS /usr/bin)
  foreach(test IN ITEMS Browser Schema)
    add_test(NAME publish.${test} COMMAND ${MRC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/site_test.py ${test})
    set_tests_properties(publish.${test} PROPERTIES TIMEOUT 600 ENVIRONMENT MRC=$<TARGET_FILE:mrc>)
  endforeach()
endif()
