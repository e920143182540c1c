mrc_library(switch SOURCES egress.cpp impairment.cpp router.cpp switch.cpp PUBLIC mrc::wire)

mrc_test(switch SOURCES switch_test.cpp LINK rapidcheck)
