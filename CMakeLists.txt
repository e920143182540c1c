cmake_minimum_required(VERSION 3.25)
project(mrc VERSION 0.1.0 DESCRIPTION "MRC conformance suite" LANGUAGES C CXX)

option(MRC_TESTS "Build the tests" ON)
option(MRC_FUZZ "Link the libFuzzer targets; see the preset fuzz" OFF)
option(MRC_SANITIZE "The flags turn the sanitizers on; see the preset sanitize" OFF)
option(MRC_WERROR "Treat compiler warnings as errors" OFF)
option(MRC_DPDK "Build the DPDK ports, if DPDK is installed" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# A target is compiled as one unit, or a few, which read its heavy headers once. Names that are local to a file
# must therefore differ within a target.
option(CMAKE_UNITY_BUILD "Compile each target as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
option(MRC_SMALL_UNITS "Split the units of the cases and mutants, so that an edit is quick to rebuild" ON)
# The software provider is a shared library, made of the static ones.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
# Such units make GCC collect its garbage again and again. With up to 1 GB of it, it is a tenth faster.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
# GCC clears and copies a packet with `rep`, which is slow to start: a tenth of a virtual run's time.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-mstringop-strategy=libcall>)
endif()
if(MRC_SANITIZE)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/harness/dev/sanitizer-ignore.txt>)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)

find_program(MRC_CCACHE ccache)
if(MRC_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With these it takes units that use a precompiled header, and does not preprocess a unit before compiling it.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${MRC_CCACHE})
endif()
# Clang is a tenth faster if its heap has huge pages.
list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864)

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_search_module(lua REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua>=5.4)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(tins REQUIRED IMPORTED_TARGET libtins)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
if(MRC_DPDK)
  pkg_check_modules(dpdk QUIET IMPORTED_TARGET libdpdk)
endif()

if(MRC_TESTS)
  enable_testing()
  find_package(benchmark REQUIRED)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  find_library(jemalloc NAMES jemalloc libjemalloc.so.2)
  include(GoogleTest)
endif()

# Designated initializers that leave members at their defaults are the house style, and GCC counts
# them as missing.
function(mrc_strict_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow
    -Wno-missing-field-initializers $<$<BOOL:${MRC_WERROR}>:-Werror>)
endfunction()

# mrc_compile(TARGET [TEST] [FLAGS flag...]) gives the target these flags, and the heavy headers precompiled with them.
# A target with flags for a certain processor cannot use those, and sets DISABLE_PRECOMPILE_HEADERS.
function(mrc_compile target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TEST" "" "FLAGS")
  # Programs are compiled like libraries, so that they can share the headers.
  target_compile_options(${target} PRIVATE -fPIC ${arg_FLAGS})
  string(SHA1 digest "${arg_TEST} ${arg_FLAGS}")
  string(SUBSTRING ${digest} 0 6 digest)
  set(headers headers_${digest})
  if(NOT TARGET ${headers})
    set(folder ${PROJECT_SOURCE_DIR}/harness/dev/precompiled)
    add_library(${headers} OBJECT EXCLUDE_FROM_ALL ${folder}/empty.cpp)
    target_compile_options(${headers} PRIVATE ${arg_FLAGS})
    target_link_libraries(${headers} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
    target_precompile_headers(${headers} PRIVATE ${folder}/libraries.hpp)
    if(arg_TEST)
      target_link_libraries(${headers} PRIVATE GTest::gmock)
      target_precompile_headers(${headers} PRIVATE <gmock/gmock.h>)
    endif()
    if(MRC_SANITIZE AND NOT -fno-sanitize=all IN_LIST arg_FLAGS)
      target_include_directories(${headers} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
      target_precompile_headers(${headers} PRIVATE ${folder}/own.hpp)
    endif()
    add_dependencies(precompiled ${headers})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${headers})
  # The headers fit only with the macros that they were compiled with.
  target_compile_definitions(${target} PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_COMPILE_DEFINITIONS>)
endfunction()
add_custom_target(precompiled)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set(cold_flags -O1)
endif()

# mrc_library(NAME [COLD|HOT] [UNIT files] [SOURCES file...] [PUBLIC target...] [PRIVATE target...])
# Without SOURCES it has the .cpp files of its folder, but for tests. UNIT limits how many are compiled together.
# COLD code runs for a case or a report, not for each frame. At -O1 it compiles a third faster.
# HOT code runs for each frame of a capture or a simulation, in many small functions that are worth inlining.
function(mrc_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COLD;HOT" "UNIT" "SOURCES;PUBLIC;PRIVATE")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp)
    list(FILTER arg_SOURCES EXCLUDE REGEX "_test[.]cpp$")
  endif()
  add_library(mrc_${name} STATIC ${arg_SOURCES})
  if(arg_UNIT AND MRC_SMALL_UNITS)
    set_target_properties(mrc_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE ${arg_UNIT})
  endif()
  add_library(mrc::${name} ALIAS mrc_${name})
  set_target_properties(mrc_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(mrc_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(mrc_${name} PUBLIC cxx_std_20)
  target_link_libraries(mrc_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  mrc_strict_warnings(mrc_${name})
  set(flags "")
  if(MRC_SANITIZE)
    # With sanitizers, optimising doubles the time to compile. It pays only where every frame passes.
    if(CMAKE_CURRENT_SOURCE_DIR MATCHES "/(reference/[a-z_]+|tester|monitor|ports)$")
      set(flags -O1)
      # The linker keeps the first copy of a template that it meets, which should be an optimised one.
      target_link_options(mrc_${name} INTERFACE
        "$<BUILD_INTERFACE:LINKER:--whole-archive,$<TARGET_FILE:mrc_${name}>,--no-whole-archive>")
    endif()
  elseif(arg_COLD)
    set(flags ${cold_flags})
  elseif(arg_HOT AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(flags -fpeel-loops --param=max-inline-insns-auto=60
      --param=max-inline-insns-single=200 --param=inline-unit-growth=200 --param=large-stack-frame=4096)
  endif()
  mrc_compile(mrc_${name} FLAGS ${flags})
endfunction()

# mrc_embed(FILE PATTERN) makes generated/FILE, with a row {"name", "text"} for each file that matches.
function(mrc_embed output pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set(rows "")
  foreach(file IN LISTS files)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    get_filename_component(name ${file} NAME_WLE)
    file(READ ${file} text)
    string(APPEND rows "{\"${name}\", R\"text(${text})text\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@rows@" @ONLY)
endfunction()

# mrc_test(NAME [BLACK_BOX] [HOT] [LIVE] [SOURCES file...] [LINK target...] [SLOW pattern...]) builds the tests of NAME,
# by default from the folder's *_test.cpp. LIVE tests wait on real timers, and get the label `live`. Those that match a
# pattern of SLOW get the label `slow`, which `./dev test --quick` and `--sanitize` leave out.
# BLACK_BOX tests only start our programs, so those are sanitized and the tests themselves are not.
# HOT tests run long enough to be optimised, since the linker gives their copies of templates to the libraries too.
function(mrc_test name)
  if(NOT MRC_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "BLACK_BOX;HOT;LIVE" "" "SOURCES;LINK;SLOW")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *_test.cpp)
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE
    $<TARGET_NAME_IF_EXISTS:mrc_${name}> ${arg_LINK} fmt::fmt GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name}_test PRIVATE
    MRC_SOURCE_DIR="${PROJECT_SOURCE_DIR}" MRC_BINARY_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  set(flags -O0)
  if(MRC_SANITIZE AND arg_BLACK_BOX)
    list(APPEND flags -fno-sanitize=all)
    target_link_options(${name}_test PRIVATE -fno-sanitize=all)
  elseif(arg_HOT AND NOT MRC_SANITIZE)
    set(flags -O1)
    # With glibc's allocator, the sweeps spend a third of their time on memory.
    target_link_libraries(${name}_test PRIVATE $<$<BOOL:${jemalloc}>:${jemalloc}>)
  endif()
  mrc_compile(${name}_test TEST FLAGS ${flags} -pthread)
  set(kind virtual)
  if(arg_LIVE)
    set(kind live)
  endif()
  set(common TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 1800 ENVIRONMENT RC_PARAMS=seed=1)
  # jemalloc would give each large buffer back to the kernel, and fault the next one in.
  list(APPEND common ENVIRONMENT_MODIFICATION MALLOC_CONF=set:oversize_threshold:0,dirty_decay_ms:-1,thp:always)
  list(JOIN arg_SLOW ":" slow)
  gtest_discover_tests(${name}_test TEST_FILTER "*-${slow}" ${common} LABELS ${kind})
  if(slow)
    gtest_discover_tests(${name}_test TEST_FILTER "${slow}" ${common} LABELS ${kind}-slow)
  endif()
endfunction()

# mrc_tool(NAME SOURCES file... LINK target...) is a program for developers, beside the tests. It is built
# when it is asked for.
function(mrc_tool name)
  if(NOT MRC_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LINK})
  target_compile_definitions(${name} PRIVATE MRC_BINARY_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endfunction()

# mrc_fuzzer(NAME LINK target...) builds NAME_fuzz.cpp. Without MRC_FUZZ it is there only for the linter.
function(mrc_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  if(MRC_FUZZ)
    add_executable(${name}_fuzz ${name}_fuzz.cpp)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name}_fuzz PRIVATE ${arg_LINK})
  elseif(MRC_TESTS)
    add_library(${name}_fuzz OBJECT EXCLUDE_FROM_ALL ${name}_fuzz.cpp)
    target_link_libraries(${name}_fuzz PRIVATE ${arg_LINK})
    mrc_compile(${name}_fuzz)
  endif()
endfunction()

foreach(folder IN ITEMS
    reference/wire reference/sim reference/congestion reference/endpoint reference/single_path reference/uet
    reference/switch reference/fabric
    conformance/catalogue conformance/result conformance/load conformance/monitor conformance/tester conformance/explorer
    conformance/scripts conformance/cases conformance/devices
    harness/io/capture harness/io/frames harness/io/ports harness/io/agent harness/config
    harness/evidence harness/diagnosis
    harness/report harness/report/simulation harness/report/stored harness/report/anonymise harness/report/site
    harness/testbed harness/tools/run harness/tools/check harness/tools/interop harness/tools/health harness/tools/sim
    harness/tools/compare harness/tools/perf harness/tools/traffic harness/cli vendors dissector harness/packaging harness/dev/fuzz)
  add_subdirectory(${folder})
endforeach()
if(MRC_TESTS)
  add_subdirectory(harness/dev)
  add_subdirectory(harness/dev/samples)
  add_subdirectory(harness/dev/e2e)
  add_subdirectory(harness/dev/benchmarks)
endif()
