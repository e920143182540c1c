// SPDX-License-Identifier: GPL-2.0-or-later
// tshark's time with the plugin over its time without, on one capture (docs/wireshark.md).
#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>

namespace mrc::dissector {
namespace {

namespace fs = std::filesystem;

struct Mode {
  const char* name;
  const char* without;
  const char* with;
};

constexpr std::array modes{
    Mode{"summary", "", ""},
    Mode{"fields", "-T fields -e infiniband.bth.opcode -e infiniband.bth.destqp -e infiniband.bth.psn",
         "-T fields -e mrc.bth.opcode -e mrc.bth.dqp -e mrc.bth.psn"},
    Mode{"filter", "-Y 'infiniband.bth.opcode == 0xdd'", "-Y 'mrc.bth.opcode == 0xdd'"}};

/// Sprayed writes with trims and loss, as their receiver sees them.
void write_scenario(const fs::path& file, std::int64_t port) {
  std::ofstream(file) << R"(schema = "mrc-scenario/1"
topology = {planes = 4, leaves = 3, spines = 4, hosts_per_leaf = 8}
workloads = [{pattern = "incast", from = "8-23", to = 0, bytes = 25000000, message_bytes = 262144}]
faults = [{action = "drop", where = "spine0", probability = 0.001}]
endpoint.udp_port = )" << port
                      << '\n';
}

void overhead(benchmark::State& state, const Mode& mode) {
  const fs::path home = fs::current_path();
  const fs::path folder = fs::temp_directory_path() / ("mrc-bench-" + std::to_string(getpid()));
  fs::create_directory(folder);
  fs::current_path(folder);
  const auto seconds_for = [&](const std::string& command) {
    const auto start = std::chrono::steady_clock::now();
    if (std::system(("HOME=$PWD " + command + " >/dev/null 2>&1").c_str()) != 0) {
      state.SkipWithError(("this failed: " + command).c_str());
    }
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  write_scenario("incast.toml", state.range(0));
  seconds_for("'" MRC_BINARY_DIR "/mrc' sim incast.toml --out . --capture host0");

  const std::string tshark = "tshark -n -r links.pcapng ";
  while (state.KeepRunning()) {
    // A shared machine changes speed from one minute to the next, so each ratio is of two runs in a row.
    std::array<double, 9> ratios{};
    double with = 0;
    for (double& ratio : ratios) {
      const double without = seconds_for(tshark + mode.without);
      with = seconds_for("'" MRC_SOURCE_DIR "/dissector/with-plugin' '" MRC_PLUGIN "' " + tshark + mode.with);
      ratio = with / without;
    }
    std::ranges::sort(ratios);
    state.SetIterationTime(with);
    state.counters["with_over_without"] = ratios[ratios.size() / 2];
    state.counters["least"] = ratios.front();
    state.counters["most"] = ratios.back();
  }
  fs::current_path(home);
  fs::remove_all(folder);
}

}  // namespace
}  // namespace mrc::dissector

int main(int argc, char** argv) {
  for (const auto& mode : mrc::dissector::modes) {
    benchmark::RegisterBenchmark((std::string("dissector-") + mode.name).c_str(), mrc::dissector::overhead,
                                 mode)
        ->ArgName("port")
        ->Arg(4791)
        ->Arg(4971)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kSecond);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
