// An agent in another process, usually on another host through ssh.
#pragma once

#include <poll.h>

#include <functional>

#include "conformance/tester/agent.hpp"
#include "harness/io/agent/child_process.hpp"
#include "harness/io/agent/line_reader.hpp"

namespace mrc::agent {

class RemoteAgent : public tester::Agent {
 public:
  /// Like poll(), with a deadline in wall time. It may return early, and may do other work meanwhile.
  using Wait = std::function<void(std::span<pollfd>, Instant deadline)>;

  /// Starts `command` and agrees on the protocol version. Each call has `timeout` for its reply.
  RemoteAgent(const std::vector<std::string>& command, Duration timeout, Wait wait);

  /// An agent that dies, hangs or breaks the protocol gives a RigError that says which.
  tester::Reply execute(const tester::Call& call) override;

 private:
  std::string exchange(std::string_view op, std::string request);
  void read_errors();
  [[noreturn]] void fail(const std::string& problem);

  ChildProcess child_;
  Duration timeout_;
  Wait wait_;
  LineReader lines_;
  std::string last_errors_;  ///< The end of what it wrote to standard error.
  bool errors_open_ = true;
  std::uint32_t next_id_ = 1;
};

}  // namespace mrc::agent
