mrc_library(config
  SOURCES input_error.cpp profile_file.cpp rig.cpp section.cpp
  PUBLIC mrc::bench
  PRIVATE tomlplusplus::tomlplusplus)

mrc_test(config SOURCES config_test.cpp)
