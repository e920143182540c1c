mrc_library(bench
  SOURCES bench.cpp judge.cpp peer.cpp record.cpp requestor_peer.cpp responder_peer.cpp
  PUBLIC mrc::catalogue)

mrc_test(bench SOURCES bench_test.cpp)
