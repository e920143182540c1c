#include "harness/io/agent/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
#include <csignal>
#include <thread>

namespace mrc::agent {

namespace process = boost::process;
using namespace std::chrono_literals;

struct ChildProcess::State {
  process::pipe input;
  process::pipe output;
  process::pipe errors;
  process::child child;
};

namespace {

/// Itself if it has a slash, or else the first on PATH.
std::string find_program(const std::string& name, std::string_view role) {
  std::string path =
      name.find('/') == std::string::npos && !name.empty() ? process::search_path(name).string() : name;
  if (access(path.c_str(), X_OK) != 0) {
    throw AgentMissing(fmt::format(
        "the {}'s command starts with \"{}\", which is no program on this host{}", role, name,
        name.find(' ') != std::string::npos ? "; each word must be its own element of the list" : ""));
  }
  return path;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, std::string_view role)
    : state_(std::make_unique<State>()) {
  const auto detach = process::extend::on_exec_setup([](auto& /*executor*/) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    std::signal(SIGPIPE, SIG_DFL);
  });
  try {
    state_->child = process::child(process::exe = find_program(command.at(0), role),
                                   process::args = std::vector(command.begin() + 1, command.end()),
                                   (process::std_in < state_->input), (process::std_out > state_->output),
                                   (process::std_err > state_->errors), detach);
  } catch (const process::process_error& error) {
    throw tester::RigError(
        fmt::format("cannot start the {} '{}': {}", role, command.at(0), error.code().message()));
  }
  for (const int descriptor : {input(), output(), errors()}) {
    fcntl(descriptor, F_SETFL, O_NONBLOCK);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
}

ChildProcess::~ChildProcess() {
  state_->input.close();
  // An agent may have a device to restore.
  ending(3s);
  // The child is not reaped yet, so its id still names its group and no other.
  kill(-state_->child.id(), SIGKILL);
  std::error_code ignored;
  state_->child.wait(ignored);
}

int ChildProcess::input() const {
  return state_->input.native_sink();
}

void ChildProcess::close_input() {
  state_->input.close();
}

int ChildProcess::output() const {
  return state_->output.native_source();
}

int ChildProcess::errors() const {
  return state_->errors.native_source();
}

std::optional<std::string> ChildProcess::ending(std::chrono::milliseconds patience) const {
  for (std::chrono::milliseconds waited{}; waited <= patience; waited += 2ms) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(state_->child.id()), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        info.si_pid != 0) {
      return (info.si_code == CLD_EXITED ? "exited with status " : "was killed by signal ") +
             std::to_string(info.si_status);
    }
    std::this_thread::sleep_for(2ms);
  }
  return std::nullopt;
}

std::string with_last_words(const std::string& problem, std::string_view printed) {
  constexpr std::size_t longest = 500;
  printed = printed.substr(0, printed.find_last_not_of(" \r\n") + 1);
  const std::string_view line = printed.substr(printed.rfind('\n') + 1, longest);
  return line.empty() ? problem : fmt::format("{} (its last words: {})", problem, line);
}

}  // namespace mrc::agent
