mrc_library(bench
  SOURCES bench.cpp copy_checks.cpp encapsulation.cpp judge.cpp peer.cpp record.cpp requestor_peer.cpp
          responder_peer.cpp sequence.cpp target_region.cpp
  PUBLIC mrc::catalogue)

mrc_test(bench SOURCES bench_test.cpp sequence_test.cpp)
