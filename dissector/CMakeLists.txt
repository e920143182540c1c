# The suite builds without the Wireshark SDK. ./dev test and ./dev tshark install it.
pkg_check_modules(wireshark QUIET wireshark)
if(NOT wireshark_FOUND)
  message(STATUS "No Wireshark SDK: the plugin and its tests are left out")
  return()
endif()

add_subdirectory(plugin)
if(MRC_TESTS)
  add_subdirectory(tests)
endif()
