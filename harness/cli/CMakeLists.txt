add_executable(mrc
  arguments.cpp captures.cpp check_command.cpp common_options.cpp compare_command.cpp decode_command.cpp
  doctor_command.cpp dut.cpp
  endpoint_command.cpp folder_lock.cpp generate_command.cpp health_command.cpp interfaces.cpp interop_command.cpp list_command.cpp
  main.cpp manual.cpp progress_line.cpp published.cpp replay_command.cpp report_command.cpp run_command.cpp selftest_command.cpp
  sending.cpp sim_command.cpp suite.cpp switch_command.cpp)
target_link_libraries(mrc PRIVATE
  Boost::program_options mrc::agent mrc::check mrc::compare mrc::health mrc::interop mrc::ports mrc::publish mrc::report mrc::runner
  mrc::simulation mrc::traffic nlohmann_json::nlohmann_json)
target_compile_definitions(mrc PRIVATE MRC_VERSION="${PROJECT_VERSION}")
mrc_strict_warnings(mrc)

# The live tests mostly wait, on real timers. `./dev test` runs them beside the others, which it makes nice.
if(MRC_TESTS)
  mrc_test(cli BLACK_BOX SOURCES check_test.cpp cli_test.cpp compare_test.cpp report_test.cpp sim_test.cpp
    LINK nlohmann_json::nlohmann_json)
  mrc_test(live BLACK_BOX SOURCES doctor_test.cpp live_fleet_test.cpp live_switch_test.cpp live_test.cpp
    live_traffic_test.cpp mishap_test.cpp switch_bench_test.cpp
    LINK nlohmann_json::nlohmann_json PROPERTIES LABELS live)
  add_dependencies(cli_test make_pcaps mrc)
  mrc_tool(suite_bench SOURCES suite_bench.cpp LINK benchmark::benchmark)
  mrc_tool(scale_bench SOURCES scale_bench.cpp LINK benchmark::benchmark fmt::fmt)
  mrc_tool(transfer SOURCES transfer_test_tool.cpp LINK mrc::agent)
  add_dependencies(live_test mrc transfer)
endif()
