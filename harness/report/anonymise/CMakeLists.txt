# The words that the suite itself uses in results. An anonymised text keeps no others.
set(patterns conformance/cases conformance/catalogue conformance/monitor conformance/result conformance/tester
  harness/io/capture harness/io/frames harness/testbed harness/tools/check harness/tools/health harness/tools/interop
  harness/tools/perf harness/tools/run harness/tools/traffic harness/tools/compare harness/report/simulation
  reference/endpoint reference/fabric reference/single_path reference/uet reference/wire harness/config/scenarios)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.*")
file(GLOB_RECURSE wording ${patterns} ${PROJECT_SOURCE_DIR}/harness/config/*.hpp)
file(GLOB report_wording ${PROJECT_SOURCE_DIR}/harness/report/*.*)
list(APPEND wording ${report_wording})
list(FILTER wording EXCLUDE REGEX "_test\\.cpp$|/testing\\.|\\.txt$")
add_custom_command(OUTPUT words.inc.new BYPRODUCTS words.inc DEPENDS list-words ${wording} VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/list-words words.inc ${wording})

mrc_library(anonymise COLD PUBLIC mrc::capture mrc::stored PRIVATE ZLIB::ZLIB)
target_sources(mrc_anonymise PRIVATE words.inc.new)
set_source_files_properties(own_words.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
# The linter reads it without a build.
execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/list-words ${CMAKE_CURRENT_BINARY_DIR}/words.inc ${wording})

mrc_test(anonymise)
