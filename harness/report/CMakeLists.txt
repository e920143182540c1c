mrc_library(report COLD
  SOURCES coverage.cpp escape.cpp files.cpp headline.cpp html.cpp html_parts.cpp json.cpp junit.cpp junit_suite.cpp
    ladder.cpp output_file.cpp plot.cpp report.cpp terminal.cpp
  PUBLIC mrc::runner
  PRIVATE Boost::headers mrc::capture nlohmann_json::nlohmann_json)

mrc_tool(make_coverage SOURCES make_coverage.cpp LINK mrc::report)
mrc_test(report SOURCES report_test.cpp)
