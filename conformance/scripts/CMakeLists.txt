mrc_library(scripts COLD PUBLIC mrc::explorer PRIVATE PkgConfig::lua)

# `mrc` looks for these in share/mrc/scripts, beside its bin folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/mrc)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/mrc/scripts SYMBOLIC)

# GCC 12 takes the unused alternatives of a moved variant for uninitialised values.
target_compile_options(mrc_scripts PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
