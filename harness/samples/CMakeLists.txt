if(NOT MRC_TESTS)
  return()
endif()

mrc_library(samples
  SOURCES alterations.cpp exchange.cpp forms.cpp story.cpp violations.cpp
  PUBLIC mrc::capture mrc::devices mrc::rules
  PRIVATE ZLIB::ZLIB)
mrc_tool(make_pcaps SOURCES make_pcaps.cpp LINK mrc::report mrc::samples nlohmann_json::nlohmann_json)
