mrc_library(endpoint
  SOURCES context.cpp endpoint.cpp ev_set.cpp memory.cpp queue_pair.cpp receive_window.cpp requestor.cpp
          responder.cpp scoreboard.cpp send_queue.cpp
  PUBLIC mrc::wire)

mrc_test(endpoint SOURCES delivery_property_test.cpp endpoint_test.cpp parts_test.cpp LINK rapidcheck)
