file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mrc ${sources})
target_link_libraries(mrc PRIVATE Boost::program_options mrc::agent mrc::check mrc::compare mrc::health mrc::interop
  mrc::perf mrc::runner mrc::sim_page mrc::site mrc::traffic)
target_compile_definitions(mrc PRIVATE MRC_VERSION="${PROJECT_VERSION}")
mrc_compile(mrc FLAGS ${cold_flags})
mrc_strict_warnings(mrc)
