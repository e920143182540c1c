mrc_library(fabric
  SOURCES arena.cpp clos.cpp faults.cpp network.cpp simulation.cpp traffic.cpp workload.cpp
  PUBLIC mrc::endpoint mrc::switch)

mrc_test(fabric SOURCES fabric_test.cpp)
