file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_test[.]cpp$")
mrc_library(devices UNIT 9 SOURCES ${sources} PUBLIC mrc::endpoint mrc::switch mrc::tester)
target_compile_definitions(mrc_devices PRIVATE MRC_VERSION="${PROJECT_VERSION}")
