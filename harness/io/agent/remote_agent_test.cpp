// Shell scripts stand in for agents that misbehave.
#include "harness/io/agent/remote_agent.hpp"

#include <gmock/gmock.h>

#include <csignal>

namespace mrc::agent {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string greet = R"(read -r line; echo '{"id":0,"result":{"version":1}}'; )";

/// The error that comes of starting `script` and making one call.
std::string error_from(const std::string& script, Duration timeout = 20s,
                       const tester::Call& call = tester::Reset{}) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    RemoteAgent agent({"sh", "-c", script}, timeout, [](std::span<pollfd> descriptors, Instant /*deadline*/) {
      poll(descriptors.data(), descriptors.size(), 10);
    });
    agent.execute(call);
  } catch (const tester::RigError& error) {
    return error.what();
  }
  return "no error";
}

TEST(RemoteAgent, TalksToAnyCommandAndToleratesBlankLinesAndCrlf) {
  EXPECT_EQ(error_from(greet + R"(read -r line; printf '\r\n{"id":1,"result":{}}\r\n')"), "no error");
}

TEST(RemoteAgent, ReportsADeathWithItsStatusAndLastWords) {
  EXPECT_THAT(error_from(greet + "echo 'no such device' >&2; exit 3"),
              AllOf(HasSubstr("exited with status 3 before it answered reset"), HasSubstr("no such device")));
  EXPECT_THAT(error_from("kill -9 $$"), HasSubstr("killed by signal 9 before it answered hello"));
}

TEST(RemoteAgent, GivesUpOnOneThatHangs) {
  EXPECT_THAT(error_from("sleep 600", 100ms), HasSubstr("did not answer hello within 100 ms"));
}

TEST(RemoteAgent, GivesUpOnOneThatStopsReading) {
  EXPECT_THAT(error_from(greet + "sleep 600", 1s, tester::WriteMemory{.data = Buffer(200'000)}),
              HasSubstr("did not answer"));
}

TEST(RemoteAgent, GivesUpOnOneThatOnlyChatters) {
  EXPECT_THAT(error_from("yes warning >&2", 100ms), HasSubstr("did not answer hello"));
  EXPECT_THAT(error_from("yes ''", 100ms), HasSubstr("did not answer hello"));
}

TEST(RemoteAgent, ReportsRubbish) {
  EXPECT_THAT(error_from("echo Welcome; cat"), HasSubstr("not a JSON object: \"Welcome\""));
  EXPECT_THAT(error_from("cat"), HasSubstr("\"result\" is missing"));
  EXPECT_THAT(error_from("cat /dev/zero"), HasSubstr("longer than 16 MiB"));
}

TEST(RemoteAgent, ReportsAProgramThatIsNotThere) {
  EXPECT_THROW(RemoteAgent({"/no/such/agent"}, 1s, {}), tester::RigError);
}

}  // namespace
}  // namespace mrc::agent
