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

mrc_tool(simulation_bench SOURCES simulation_bench.cpp LINK mrc::simulation benchmark::benchmark)
mrc_test(simulation SOURCES built_in_test.cpp features_test.cpp)
