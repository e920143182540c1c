# mrc-agent links only this.
mrc_library(host_memory SOURCES host_memory.cpp PUBLIC mrc::wire)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "(_test|/host_memory)[.]cpp$")
mrc_library(devices UNIT 9 SOURCES ${sources} PUBLIC mrc::endpoint mrc::host_memory mrc::switch mrc::tester)
target_compile_definitions(mrc_devices PRIVATE MRC_VERSION="${PROJECT_VERSION}")
