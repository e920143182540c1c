mrc_library(samples
  SOURCES alterations.cpp exchange.cpp forms.cpp story.cpp violations.cpp
  PUBLIC mrc::capture mrc::devices
  PRIVATE ZLIB::ZLIB)
mrc_tool(make_pcaps SOURCES make_pcaps.cpp LINK mrc::report mrc::samples)
mrc_tool(make_coverage SOURCES make_coverage.cpp LINK mrc::runner)
