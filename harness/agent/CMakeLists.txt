mrc_library(agent
  SOURCES child_process.cpp line_reader.cpp protocol.cpp remote_agent.cpp server.cpp
  PUBLIC mrc::ports
  PRIVATE Boost::filesystem Threads::Threads nlohmann_json::nlohmann_json)

mrc_test(agent SOURCES protocol_test.cpp remote_agent_test.cpp)
