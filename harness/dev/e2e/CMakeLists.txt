# Tests that start the programs, as a user would.
mrc_test(cli BLACK_BOX SOURCES check_test.cpp ci_test.cpp cli_test.cpp compare_test.cpp perf_test.cpp released_test.cpp
  report_test.cpp script_test.cpp sim_test.cpp slow_job_test.cpp uet_decode_test.cpp
  LINK nlohmann_json::nlohmann_json
  SLOW Publishing.MergedShards* *.AMissingShard* *.ShardsOfAnotherFirmware* *.ADiffExits* *.APrediction* *.AReportWithout*
    *.AnUndecidedMust* *.AResultClaims* *.AMatrixCell* *.AnAnonymisedCommand* *.HealthNames* Cli.Selftest* *.EverythingListed* Cli.TheSameSeed*
    *.AMutantFails* *.AWarningIsReported* *.ANewRunLeaves* *.EachSample* *RunsSixScenarios* *.TheLargestFabric*
    *FullDisk*/4 *FullDisk*/5 *.AFilePastALimit* Scripts.EveryExample* Scripts.AMistake* Pipeline.Repeats* Measuring.*
    SlowJob.TheShared* SlowJob.TheFilter* SlowJob.ADiff*)
add_dependencies(cli_test make_pcaps mrc)

mrc_test(live BLACK_BOX LIVE SOURCES doctor_test.cpp live_fleet_test.cpp live_perf_test.cpp live_switch_test.cpp
  live_test.cpp live_traffic_test.cpp mishap_test.cpp switch_bench_test.cpp
  LINK nlohmann_json::nlohmann_json
  SLOW *Sweep* *GivesTheSameVerdicts* *TheWholeSuitePasses* *KilledAgentsInAMatrix* LiveSwitch* LiveInterop* LiveTraffic*
    LiveHealth* LivePerf* SwitchBench* LinuxSwitch* Doctor.AnMtu* Doctor.APlane* Doctor.APath* *FullDisk*/4 *FullDisk*/5)
mrc_tool(transfer SOURCES transfer_test_tool.cpp LINK mrc::agent)
add_dependencies(live_test mrc transfer)

mrc_test(models BLACK_BOX SOURCES lockstep_test.cpp LINK nlohmann_json::nlohmann_json SLOW WholeSuite.* Examples.*)
add_dependencies(models_test mrc)
if(TARGET rtl_example)
  add_dependencies(models_test rtl_example)
endif()

mrc_test(packaging BLACK_BOX SOURCES packaging_test.cpp LINK nlohmann_json::nlohmann_json SLOW *TheAgentsSource*)
string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
target_compile_definitions(packaging_test PRIVATE
  MRC_CXX="${CMAKE_CXX_COMPILER}" MRC_CXX_FLAGS="${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${type}}")
add_dependencies(packaging_test manual)

# Debian's Python is the one that has Debian's modules.
find_program(MRC_PYTHON python3 HINTS /usr/bin)
foreach(test IN ITEMS Matrix Site Schema)
  add_test(NAME site.${test} COMMAND ${MRC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/site_test.py ${test})
  set_tests_properties(site.${test} PROPERTIES TIMEOUT 600 ENVIRONMENT MRC=$<TARGET_FILE:mrc> LABELS slow)
endforeach()
# Started last, they would leave the other cores idle.
set_tests_properties(site.Matrix site.Site PROPERTIES COST 1)
add_test(NAME manual.Links COMMAND ${MRC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
add_test(NAME protocol.Schema COMMAND ${MRC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/protocol_test.py)
set_tests_properties(protocol.Schema PROPERTIES TIMEOUT 600 ENVIRONMENT MRC=$<TARGET_FILE:mrc> LABELS live-slow)
foreach(test IN ITEMS Cumulus Sonic)
  add_test(NAME hooks.${test} COMMAND ${MRC_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/hooks_test.py ${test})
  set_tests_properties(hooks.${test} PROPERTIES TIMEOUT 600 LABELS slow)
endforeach()
