mrc_library(check
  SOURCES check.cpp cuts.cpp decode.cpp dissector.cpp frames.cpp hosts.cpp html.cpp json.cpp junit.cpp layout.cpp
    order.cpp pass.cpp report.cpp terminal.cpp
  PUBLIC mrc::capture mrc::report mrc::rules mrc::uet
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)

mrc_test(check HOT SOURCES alteration_test.cpp check_test.cpp property_test.cpp LINK mrc::samples mrc::simulation)
mrc_tool(check_bench SOURCES check_bench.cpp
  LINK mrc::simulation benchmark::benchmark nlohmann_json::nlohmann_json PkgConfig::pcap)
mrc_fuzzer(check SOURCES check_fuzz.cpp LINK mrc::check)
