// For tests only: writes random bytes from one agent's device to another's, and compares them.
//
// usage: transfer MEGABYTES SENDER_COMMAND RECEIVER_COMMAND SENDER_ADDRESS RECEIVER_ADDRESS [PATH PATH_BACK]
//
// A path is a uSID container, or two with a comma between them.
#include <iostream>
#include <thread>

#include "harness/io/agent/remote_agent.hpp"
#include "reference/wire/random.hpp"

namespace mrc::tester {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t megabyte = 1'000'000;

EvProfile one_path(const std::string& path) {
  const std::size_t comma = path.find(',');
  Ev ev;
  std::ranges::copy(IpAddress::parse(path.substr(0, comma)).value().octets(), ev.value.begin());
  if (comma != std::string::npos) {
    std::ranges::copy(IpAddress::parse(path.substr(comma + 1)).value().octets(), ev.value.begin() + 16);
  }
  return {.mode = EvMode::listed,
          .format = comma == std::string::npos ? EvFormat::srv6 : EvFormat::srv6_srh,
          .count = 1,
          .evs = {ev}};
}

struct End {
  End(const std::string& command, const std::string& ip)
      : agent({"bash", "-c", "exec " + command}, 20s,
              [](std::span<pollfd> descriptors, Instant /*deadline*/) {
                poll(descriptors.data(), descriptors.size(), 10);
              }),
        address(IpAddress::parse(ip).value()),
        qpn(agent.call(CreateQp{}).qpn) {}

  void connect(const End& peer, const std::optional<EvProfile>& evs) {
    agent.call(ConnectQp{qpn,
                         {.peer_address = peer.address,
                          .peer_qpn = peer.qpn,
                          .pmtu = 4096,
                          .retry = {.timeout = 16},
                          .ev_profile = evs}});
  }

  std::pair<Extent, Keys> allocate() {
    const Extent extent{agent.call(AllocateBuffer{megabyte}).address, megabyte};
    return {extent, agent.call(RegisterMemory{extent, /*remote_write=*/true})};
  }

  agent::RemoteAgent agent;
  IpAddress address;
  Qpn qpn;
};

Buffer content(std::uint64_t index) {
  Buffer bytes(megabyte);
  Random(Seed{index}).fill(bytes);
  return bytes;
}

void wait_for_completions(End& sender, std::size_t count) {
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  while (count > 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the writes did not complete");
    }
    std::this_thread::sleep_for(20ms);
    for (const Completion& completion : sender.agent.call(Poll{sender.qpn}).completions) {
      if (completion.status != Status::success) {
        throw std::runtime_error(std::string(name(completion.status)));
      }
      --count;
    }
  }
}

/// Returns how many bytes were in messages that arrived intact.
std::uint64_t transfer(const std::vector<std::string>& words) {
  End sender(words.at(2), words.at(4));
  End receiver(words.at(3), words.at(5));
  const bool srv6 = words.size() > 6;
  sender.connect(receiver, srv6 ? std::optional(one_path(words.at(6))) : std::nullopt);
  receiver.connect(sender, srv6 ? std::optional(one_path(words.at(7))) : std::nullopt);
  std::vector<SendRequest> requests;
  while (requests.size() < std::stoul(words.at(1))) {
    const auto [source, local] = sender.allocate();
    const auto [target, remote] = receiver.allocate();
    sender.agent.call(WriteMemory{source.address, content(requests.size())});
    requests.push_back(
        {requests.size(), source.address, megabyte, local.l_key, target.address, remote.r_key});
  }
  for (const SendRequest& request : requests) {
    sender.agent.call(PostSend{sender.qpn, request});
  }
  wait_for_completions(sender, requests.size());
  std::uint64_t intact = 0;
  for (const SendRequest& request : requests) {
    intact += receiver.agent.call(ReadMemory{{request.remote_address, megabyte}}).data == content(request.id)
                  ? megabyte
                  : 0;
  }
  return intact;
}

}  // namespace
}  // namespace mrc::tester

int main(int argc, char** argv) {
  try {
    std::cout << mrc::tester::transfer({argv, argv + argc}) << " bytes intact\n";
  } catch (const std::exception& error) {
    std::cerr << "transfer: " << error.what() << '\n';
    return 1;
  }
}
