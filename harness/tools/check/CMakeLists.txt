# What runs for each frame is compiled apart from the reports.
set(reading check.cpp pass.cpp shards.cpp workers.cpp)
file(GLOB reports RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(FILTER reports EXCLUDE REGEX "_test[.]cpp$")
list(REMOVE_ITEM reports ${reading})
mrc_library(check_reading HOT SOURCES ${reading} PUBLIC mrc::diagnosis mrc::frames PRIVATE Threads::Threads)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Without this, a prefetch for writing only reads. A processor that lacks the instruction ignores it.
  target_compile_options(mrc_check_reading PRIVATE -mprfchw)
  set_target_properties(mrc_check_reading PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()
mrc_library(check SOURCES ${reports} PUBLIC mrc::check_reading mrc::report)

mrc_test(check HOT LINK mrc::samples mrc::testbed SLOW *Sweep* *ManyConnections*)
