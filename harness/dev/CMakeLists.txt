mrc_tool(sweep SOURCES sweep.cpp LINK mrc::runner Boost::program_options $<$<BOOL:${jemalloc}>:${jemalloc}>)
