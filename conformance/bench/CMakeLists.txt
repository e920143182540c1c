mrc_library(bench
  SOURCES bench.cpp copy_checks.cpp judge.cpp peer.cpp record.cpp requestor_peer.cpp responder_peer.cpp
          target_region.cpp
  PUBLIC mrc::catalogue)

mrc_test(bench SOURCES bench_test.cpp)
