// A child process on three pipes. This is the only user of Boost.Process.
#pragma once

#include <chrono>
#include <memory>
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
  explicit ChildProcess(const std::vector<std::string>& command, std::string_view role = "agent");
  /// Closes its input, gives it three seconds to end, and then kills its group.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Our ends of its standard streams. None blocks.
  int input() const;
  int output() const;
  int errors() const;
  void close_input();

  /// For example "exited with status 1", if it ends within `patience`.
  std::optional<std::string> ending(std::chrono::milliseconds patience) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// `problem`, and the last line of `printed` if there is one.
std::string with_last_words(const std::string& problem, std::string_view printed);

}  // namespace mrc::agent
