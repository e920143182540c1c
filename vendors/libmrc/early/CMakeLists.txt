# The two halves include different headers of the same name, so they are compiled apart.
add_library(mrc_early_back OBJECT back.cpp)
target_link_libraries(mrc_early_back PRIVATE mrc_api)
add_library(mrc_early SHARED front.cpp $<TARGET_OBJECTS:mrc_early_back>)
target_include_directories(mrc_early SYSTEM PRIVATE ${MRC_EARLY_INCLUDE_DIR})
set_target_properties(mrc_early PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
foreach(target IN ITEMS mrc_early mrc_early_back)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  mrc_strict_warnings(${target})
endforeach()

# The provider comes second, and without its headers.
mrc_agent(mrc-agent-early ${MRC_EARLY_INCLUDE_DIR} mrc_early $<TARGET_FILE:mrc_provider>)
add_dependencies(mrc-agent-early mrc_provider)
