#include "harness/io/agent/command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "conformance/tester/recorder.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_kept = 16384;

/// Reads what is there, and keeps the start of it or the end. At the end of input the descriptor becomes -1.
void take(pollfd& stream, std::string& text, bool keep_end) {
  std::array<char, 65536> chunk{};
  const ssize_t size = stream.fd < 0 ? -1 : read(stream.fd, chunk.data(), chunk.size());
  stream.fd = size == 0 ? -1 : stream.fd;
  text.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  if (text.size() > most_kept) {
    text.erase(keep_end ? 0 : most_kept, text.size() - most_kept);
  }
}

}  // namespace

std::string run_command(const std::vector<std::string>& command, std::string_view role, Duration timeout,
                        const RemoteAgent::Wait& wait) {
  ChildProcess child(command, role);
  child.close_input();
  std::array<pollfd, 2> streams{
      {{.fd = child.output(), .events = POLLIN}, {.fd = child.errors(), .events = POLLIN}}};
  std::string output;
  std::string errors;
  std::optional<std::string> ending;
  for (const Instant deadline = ports::wall_now() + timeout; !ending && ports::wall_now() < deadline;) {
    // Something that it has started may keep the pipes open, so their end is not waited for.
    wait(streams, ports::wall_now() + 2ms);
    ending = child.ending(0ms);
    take(streams[0], output, /*keep_end=*/false);
    take(streams[1], errors, /*keep_end=*/true);
  }
  if (ending == "exited with status 0") {
    return output;
  }
  const std::string outcome = ending.value_or(
      fmt::format("did not end within {}; if it is only slow, raise hooks.timeout_ms in the rig",
                  tester::to_string(timeout)));
  throw tester::RigError(
      with_last_words(fmt::format("the {} {}", role, outcome), errors.empty() ? output : errors));
}

}  // namespace mrc::agent
