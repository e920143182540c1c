mrc_library(health COLD
  SOURCES json.cpp live_fabric.cpp locate.cpp measured.cpp paths.cpp sheet.cpp simulated_fabric.cpp sweep.cpp
  PUBLIC mrc::fabric mrc::report nlohmann_json::nlohmann_json
  PRIVATE mrc::agent mrc::ports)
target_compile_definitions(mrc_health PRIVATE MRC_VERSION="${PROJECT_VERSION}")

mrc_test(health SOURCES health_test.cpp)
