# The cases are tested by running them against mutants and variants: see harness/tools/run/selftest_test.cpp.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_test[.]cpp$")
mrc_library(cases COLD UNIT 5 SOURCES ${sources} PUBLIC mrc::scripts PRIVATE Boost::headers)
mrc_embed(scripted.inc scripted/*.lua)
target_include_directories(mrc_cases PRIVATE ${PROJECT_BINARY_DIR}/generated)

mrc_test(cases)
