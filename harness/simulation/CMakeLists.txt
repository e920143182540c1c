# The scenarios are compiled in, so that the program needs no files.
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.toml)
set(rows "")
foreach(scenario IN LISTS scenarios)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenario})
  get_filename_component(name ${scenario} NAME_WLE)
  file(READ ${scenario} text)
  string(APPEND rows "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/scenarios.inc CONTENT "@rows@" @ONLY)

mrc_library(simulation
  SOURCES built_in.cpp host_memory.cpp html.cpp json.cpp link_capture.cpp outcome.cpp terminal.cpp
  PUBLIC mrc::capture mrc::config mrc::fabric mrc::report
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(mrc_simulation PRIVATE ${PROJECT_BINARY_DIR}/generated)

if(MRC_TESTS)
  find_package(benchmark REQUIRED)
  add_executable(simulation_bench simulation_bench.cpp)
  set_target_properties(simulation_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(simulation_bench PRIVATE mrc::simulation benchmark::benchmark)
endif()

mrc_test(simulation SOURCES built_in_test.cpp features_test.cpp)
