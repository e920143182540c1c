// A child process on three pipes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "conformance/tester/agent.hpp"

namespace mrc::agent {

/// There is no such program, here or on the host that it was to run on.
class AgentMissing : public tester::RigError {
 public:
  using RigError::RigError;
};

/// The child has its own process group, so Ctrl-C reaches only us and whatever it starts ends with it.
class ChildProcess {
 public:
  /// Runs `command` without a shell. Throws AgentMissing or tester::RigError, which call it `role`, if it
  /// cannot be started.
  explicit ChildProcess(std::vector<std::string> command, std::string_view role = "agent");
  /// Closes its input, gives it three seconds to end, and then kills its group.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Our ends of its standard streams. None blocks.
  int input() const { return streams_[0]; }
  int output() const { return streams_[1]; }
  int errors() const { return streams_[2]; }
  void close_input();

  /// For example "exited with status 1", if it ends within `patience`.
  std::optional<std::string> ending(std::chrono::milliseconds patience) const;

 private:
  void release();

  pid_t id_ = -1;
  std::array<int, 3> streams_{};
};

/// `problem`, and the last line of `printed` if there is one.
std::string with_last_words(const std::string& problem, std::string_view printed);

}  // namespace mrc::agent
