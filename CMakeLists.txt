cmake_minimum_required(VERSION 3.25)
project(mrc VERSION 0.1.0 DESCRIPTION "MRC conformance suite" LANGUAGES CXX)

option(MRC_TESTS "Build the tests" ON)
option(MRC_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(Boost 1.74 REQUIRED COMPONENTS filesystem program_options)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(tins REQUIRED IMPORTED_TARGET libtins)

if(MRC_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  include(GoogleTest)
endif()

# Designated initializers that leave members at their defaults are the house style, and GCC counts
# them as missing.
function(mrc_strict_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow
    -Wno-missing-field-initializers $<$<BOOL:${MRC_WERROR}>:-Werror>)
endfunction()

# mrc_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
function(mrc_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(mrc_${name} STATIC ${arg_SOURCES})
  add_library(mrc::${name} ALIAS mrc_${name})
  target_include_directories(mrc_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(mrc_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  mrc_strict_warnings(mrc_${name})
endfunction()

# mrc_test(NAME SOURCES file... [LINK target...]) builds the tests of library NAME.
function(mrc_test name)
  if(NOT MRC_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE mrc::${name} ${arg_LINK} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE MRC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 600 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

add_subdirectory(reference/wire)
add_subdirectory(reference/endpoint)
add_subdirectory(conformance/catalogue)
add_subdirectory(conformance/rules)
add_subdirectory(conformance/bench)
