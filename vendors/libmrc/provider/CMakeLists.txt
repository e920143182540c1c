add_library(mrc_provider SHARED
  cc_profiles.cpp completion_queues.cpp config.cpp contexts.cpp controller.cpp device.cpp engine.cpp errors.cpp
  ev_layout.cpp ev_profiles.cpp format_profiles.cpp names.cpp qp_attributes.cpp queue_pairs.cpp verbs.cpp
  work_requests.cpp)
# Applications link lib_mrc.so.
set_target_properties(mrc_provider PROPERTIES
  OUTPUT_NAME _mrc
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(mrc_provider PUBLIC mrc_api PRIVATE mrc::endpoint mrc::link Threads::Threads)
target_link_options(mrc_provider PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_definitions(mrc_provider PRIVATE MRC_VERSION="${PROJECT_VERSION}")
mrc_strict_warnings(mrc_provider)
mrc_compile(mrc_provider)

mrc_test(provider SOURCES controller_test.cpp device_test.cpp queue_pair_test.cpp testing.cpp
  LINK mrc::ports Threads::Threads)
