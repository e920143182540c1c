# All of the agent that needs no header of the official API.
mrc_library(nic_agent
  SOURCES nic_agent.cpp options.cpp profile_values.cpp session.cpp undo.cpp
  PUBLIC mrc::congestion mrc::host_memory
  PRIVATE Boost::program_options mrc::protocol)
target_compile_definitions(mrc_nic_agent PRIVATE MRC_VERSION="${PROJECT_VERSION}")

# The program that links it chooses between libibverbs and the software provider's stand-in.
find_path(MRC_VERBS_INCLUDE_DIR infiniband/verbs.h)
if(MRC_VERBS_INCLUDE_DIR)
  mrc_library(verbs_device SOURCES verbs_device.cpp PUBLIC mrc::nic_agent)
endif()

mrc_test(nic_agent SOURCES nic_agent_test.cpp values_test.cpp)
mrc_test(libmrc BLACK_BOX LIVE SOURCES suite_test.cpp LINK nlohmann_json::nlohmann_json SLOW *TheWholeSuitePasses*)
if(MRC_TESTS)
  target_compile_definitions(libmrc_test PRIVATE MRC_HAS_PROVIDER=$<TARGET_EXISTS:mrc_provider>)
endif()

if(NOT TARGET mrc_api)
  return()
endif()

include(features.cmake)
if(mrc_lacks)
  list(JOIN mrc_lacks ", " missing)
  message(NOTICE "These headers lack: ${missing}. mrc-agent will report that, and the cases concerned will not apply.")
endif()
list(TRANSFORM mrc_lacks REPLACE ".+" "\"\\0\"")
list(JOIN mrc_lacks "," quoted_lacks)

add_executable(mrc-agent api_events.cpp api_main.cpp api_nic.cpp  api_transitions.cpp)
if(MRC_HAS_CONTROLLER=1 IN_LIST mrc_features)
  target_sources(mrc-agent PRIVATE api_controller.cpp api_profiles.cpp)
endif()
target_compile_definitions(mrc-agent PRIVATE ${mrc_features} MRC_LACKS=${quoted_lacks})
target_link_libraries(mrc-agent PRIVATE mrc::verbs_device mrc_api Threads::Threads)
mrc_strict_warnings(mrc-agent)
if(MRC_LIBRARY)
  find_library(MRC_IBVERBS ibverbs REQUIRED)
  target_link_libraries(mrc-agent PRIVATE ${MRC_LIBRARY} ${MRC_IBVERBS})
else()
  target_link_libraries(mrc-agent PRIVATE mrc_provider)
endif()
