# mrc-agent, for the device's host. It needs GCC 11, CMake 3.20, libibverbs and the vendor's files:
#   cmake -S . -B out -DMRC_INCLUDE_DIR=FOLDER_OF_MRC_H -DMRC_LIBRARY=VENDORS_LIBRARY
#   cmake --build out && sudo cmake --install out
cmake_minimum_required(VERSION 3.20)
project(mrc VERSION @PROJECT_VERSION@ LANGUAGES CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_subdirectory(vendors/libmrc/agent)
