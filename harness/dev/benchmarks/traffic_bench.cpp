// Replay beside tcpreplay, and generation and a transfer beside a bare DPDK loop (docs/traffic.md). All
// frames stay in a network namespace of its own.
#include <benchmark/benchmark.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "harness/io/agent/remote_agent.hpp"
#include "harness/io/ports/private_veth.hpp"

namespace mrc::tester {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

const std::string program = MRC_BINARY_DIR "/mrc";
const std::string mrc = "'" + program + "'";
const std::string bare_loop = "'" MRC_BINARY_DIR "/../tests/bare_loop'";
/// An abstract socket belongs to the namespace.
const std::string server = "net_memif0,role=server,bsize=8192";
const std::string client = "net_memif0,role=client,bsize=8192";
constexpr std::uint64_t memif_frames = 1'024'000;

double seconds_for(const std::string& command) {
  const Clock::time_point start = Clock::now();
  if (std::system(("(" + command + ") >output 2>errors").c_str()) != 0) {
    std::string errors;
    std::getline(std::ifstream("errors"), errors, '\0');
    throw std::runtime_error("this failed: " + command + "\n" + errors);
  }
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Each returns frames a second. A shared machine changes speed, so a ratio is of two runs in a row.
void compare(benchmark::State& state, const std::function<double()>& baseline,
             const std::function<double()>& ours) {
  while (state.KeepRunning()) {
    std::vector<std::pair<double, double>> ratios_and_rates;
    try {
      while (ratios_and_rates.size() < 7) {
        const double theirs = baseline();
        const double rate = ours();
        ratios_and_rates.emplace_back(rate / theirs, rate);
      }
    } catch (const std::runtime_error& error) {
      state.SkipWithError(error.what());
      break;
    }
    std::ranges::sort(ratios_and_rates);
    const auto [ratio, rate] = ratios_and_rates[ratios_and_rates.size() / 2];
    state.counters = {{"over_baseline", ratio},
                      {"frames_per_s", rate},
                      {"least", ratios_and_rates.front().first},
                      {"most", ratios_and_rates.back().first}};
  }
}

/// Both read the file from the page cache, and their start counts.
void replay(benchmark::State& state) {
  constexpr double frames = 200'000;
  seconds_for(
      fmt::format("{} generate --out frames.pcapng --size {} --messages {}", mrc, state.range(0), frames));
  compare(
      state, [] { return frames / seconds_for("tcpreplay --topspeed --quiet -i near frames.pcapng"); },
      [] { return frames / seconds_for(mrc + " replay frames.pcapng --top-speed --interface near"); });
}

/// As the bare receiver counts it.
double rate_of(const std::string& sender) {
  seconds_for(fmt::format(
      "{} receive {} {} | {{ read -r receiver && {}; sent=$?; kill $receiver; cat >rate; exit $sent; }}",
      bare_loop, server, memif_frames, sender));
  double rate = 0;
  if (!(std::ifstream("rate") >> rate)) {
    throw std::runtime_error("the receiver got too few frames from: " + sender);
  }
  return rate;
}

double bare_rate() {
  return rate_of(fmt::format("{} send {} {}", bare_loop, client, memif_frames));
}

void generate(benchmark::State& state) {
  compare(state, bare_rate, [] {
    return rate_of(
        fmt::format("{} generate --backend dpdk --interface {} --source ::1 --destination ::2 --next-hop-mac "
                    "02:00:00:00:00:02 --messages {}",
                    mrc, client, memif_frames / 16));
  });
}

struct End {
  static constexpr std::uint32_t message = 4096 * 1000;

  End(const std::string& port, const std::string& ip)
      : agent({program, "endpoint", "--backend", "dpdk", "--interface", port, "--address", ip}, 20s,
              [](std::span<pollfd> descriptors, Instant /*deadline*/) {
                poll(descriptors.data(), descriptors.size(), 10);
              }),
        address(IpAddress::parse(ip).value()),
        qpn(agent.call(CreateQp{}).qpn),
        buffer{agent.call(AllocateBuffer{message, address.octets().back()}).address, message},
        keys(agent.call(RegisterMemory{buffer, /*remote_write=*/true})) {}

  /// NSCC's default is for a round trip of 12 us, which software does not have.
  void connect(const End& peer) {
    agent.call(ConnectQp{qpn,
                         {.peer_address = peer.address,
                          .peer_qpn = peer.qpn,
                          .pmtu = 4096,
                          .retry = {.timeout = 18},
                          .nscc = NsccConfig{.base_rtt = 1ms, .target_delay = 5ms, .max_cwnd = 2'000'000}}});
  }

  agent::RemoteAgent agent;
  IpAddress address;
  Qpn qpn;
  Extent buffer;
  Keys keys;
};

double transfer_rate() {
  End receiver(server, "2001:db8::2");
  End sender(client, "2001:db8::1");
  sender.connect(receiver);
  receiver.connect(sender);
  constexpr std::size_t messages = memif_frames / 1000;
  const Clock::time_point start = Clock::now();
  for (std::uint64_t id = 0; id < messages; ++id) {
    sender.agent.call(PostSend{sender.qpn,
                               {id, sender.buffer.address, End::message, sender.keys.l_key,
                                receiver.buffer.address, receiver.keys.r_key}});
  }
  for (std::size_t done = 0; done < messages;) {
    std::this_thread::sleep_for(20ms);
    const std::vector<Completion> completions = sender.agent.call(Poll{sender.qpn}).completions;
    done += static_cast<std::size_t>(std::ranges::count(completions, Status::success, &Completion::status));
    if (Clock::now() > start + 60s) {
      throw std::runtime_error("the writes did not complete");
    }
  }
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  if (receiver.agent.call(ReadMemory{receiver.buffer}).data !=
      sender.agent.call(ReadMemory{sender.buffer}).data) {
    throw std::runtime_error("the data did not arrive intact");
  }
  return memif_frames / seconds;
}

void transfer(benchmark::State& state) {
  compare(state, bare_rate, transfer_rate);
}

}  // namespace
}  // namespace mrc::tester

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  mrc::ports::enter_private_veth({{"near", "far"}});
  const fs::path folder = fs::temp_directory_path() / ("mrc-bench-" + std::to_string(getpid()));
  fs::create_directory(folder);
  fs::current_path(folder);
  for (auto* entry : {benchmark::RegisterBenchmark("traffic-replay", mrc::tester::replay)
                          ->ArgName("payload")
                          ->Arg(16)
                          ->Arg(4096),
                      benchmark::RegisterBenchmark("traffic-generate", mrc::tester::generate),
                      benchmark::RegisterBenchmark("traffic-transfer", mrc::tester::transfer)}) {
    entry->Iterations(1)->Unit(benchmark::kSecond);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  fs::remove_all(folder);
} catch (const std::exception& error) {
  fmt::print(stderr, "traffic_bench: {}\n", error.what());
  return 1;
}
