mrc_library(rules SOURCES rules.cpp PUBLIC mrc::catalogue)

mrc_test(rules SOURCES rules_test.cpp)
