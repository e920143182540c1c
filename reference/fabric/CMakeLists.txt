mrc_library(fabric
  SOURCES clos.cpp faults.cpp network.cpp simulation.cpp traffic.cpp workload.cpp
  PUBLIC mrc::endpoint mrc::switch)
