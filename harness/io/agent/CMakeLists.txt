# The protocol alone. mrc-agent links only this.
mrc_library(protocol
  SOURCES line_reader.cpp protocol.cpp
  PUBLIC mrc::wire
  PRIVATE nlohmann_json::nlohmann_json)

mrc_library(agent
  SOURCES child_process.cpp command.cpp remote_agent.cpp server.cpp
  PUBLIC mrc::ports mrc::protocol
  PRIVATE Boost::filesystem Threads::Threads)

mrc_test(agent LINK mrc::devices)
