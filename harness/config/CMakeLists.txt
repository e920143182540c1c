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

mrc_library(config COLD PUBLIC mrc::fabric mrc::tester PRIVATE tomlplusplus::tomlplusplus)
target_include_directories(mrc_config PRIVATE ${PROJECT_BINARY_DIR}/generated)

mrc_test(config)
