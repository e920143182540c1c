// Any lines as a session of the agent protocol: each as a request to the reference, and as the reply to every
// kind of call.
#include <cstdlib>
#include <sstream>

#include "conformance/devices/models.hpp"
#include "harness/dev/fuzz/json_mutator.hpp"
#include "harness/io/agent/protocol.hpp"

namespace mrc::fuzz {
namespace {

std::vector<std::string> lines_of(std::string_view session) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(session)};
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

template <std::size_t... kinds>
void read_as_reply(const std::string& line, std::index_sequence<kinds...> /*all*/) {
  for (const tester::Call& call : {tester::Call(std::in_place_index<kinds>)...}) {
    try {
      agent::decode_reply(line, 1, call);
    } catch (const agent::ProtocolError&) {
      continue;
    } catch (const Refused&) {
      return;
    }
  }
}

void play(std::string_view session) {
  const auto device = devices::make_device(
      devices::default_profile("reference"),
      {.address = *IpAddress::parse("2001:db8::2"),
       .macs = {MacAddress{}, MacAddress{}},
       .resolver = [](const IpAddress& /*peer*/) { return endpoint::NextHops(2, MacAddress{}); }},
      Seed{1});
  Buffer frame;
  for (const std::string& line : lines_of(session)) {
    if (line.find(R"("op")") == std::string::npos) {
      read_as_reply(line, std::make_index_sequence<std::variant_size_v<tester::Call>>());
    }
    const std::string reply = agent::answer(*device, line);
    if (!reply.starts_with('{') || reply.find('\n') != std::string::npos) {
      std::abort();
    }
    for (int frames = 0; frames < 4 && device->poll_transmit({}, frame, all_planes); ++frames) {
    }
  }
}

}  // namespace
}  // namespace mrc::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  mrc::fuzz::play(mrc::fuzz::as_text(data, size));
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  using namespace mrc;
  Random random(Seed{seed});
  std::vector<std::string> lines = fuzz::lines_of(fuzz::as_text(data, size));
  if (!lines.empty() && random.below(4) != 0) {
    std::string& line = lines[random.below(static_cast<std::uint32_t>(lines.size()))];
    line = fuzz::mutate_json(line, random);
  }
  std::string session;
  for (const std::string& line : lines) {
    session += line + '\n';
  }
  return fuzz::put_back(session, {data, max_size}, size);
}
