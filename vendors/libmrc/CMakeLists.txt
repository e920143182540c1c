set(MRC_EARLY_INCLUDE_DIR "" CACHE PATH "The folder of the mrc.h of OCP's commit fe1ae98, for one more test")

add_subdirectory(agent)

if(MRC_INCLUDE_DIR AND NOT MRC_LIBRARY)
  add_library(mrc_api INTERFACE)
  target_include_directories(mrc_api SYSTEM INTERFACE ${MRC_INCLUDE_DIR})
  mrc_agent(mrc-agent ${MRC_INCLUDE_DIR} mrc_provider)
  add_subdirectory(provider)
  set_target_properties(mrc-agent PROPERTIES INSTALL_RPATH $ORIGIN/../lib/mrc)
  install(TARGETS mrc-agent DESTINATION bin COMPONENT agent)
  # Not in lib itself, where it could stand in for a vendor's library of the same name.
  install(TARGETS mrc_provider DESTINATION lib/mrc COMPONENT agent)
  if(MRC_TESTS)
    add_subdirectory(bench)
  endif()
  if(MRC_EARLY_INCLUDE_DIR AND MRC_TESTS)
    add_subdirectory(early)
  endif()
endif()

foreach(target IN ITEMS mrc_nic_agent mrc_verbs_device mrc-agent mrc-agent-early)
  if(TARGET ${target})
    mrc_strict_warnings(${target})
    mrc_compile(${target})
  endif()
endforeach()

mrc_test(nic_agent SOURCES agent/nic_agent_test.cpp agent/values_test.cpp agent/verbs_device_test.cpp LINK mrc_verbs_device)
mrc_test(libmrc BLACK_BOX LIVE SOURCES agent/suite_test.cpp LINK nlohmann_json::nlohmann_json SLOW *TheWholeSuitePasses* *FourAgents*)
if(MRC_TESTS)
  target_compile_definitions(libmrc_test PRIVATE
    MRC_HAS_PROVIDER=$<TARGET_EXISTS:mrc_provider> MRC_HAS_EARLY_PROVIDER=$<TARGET_EXISTS:mrc-agent-early>)
endif()
