mrc_library(congestion SOURCES nscc.cpp PUBLIC mrc::wire)

mrc_test(congestion SOURCES nscc_test.cpp)
