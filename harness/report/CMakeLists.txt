mrc_library(report COLD PUBLIC mrc::tester nlohmann_json::nlohmann_json PRIVATE Boost::headers)

mrc_test(report)
