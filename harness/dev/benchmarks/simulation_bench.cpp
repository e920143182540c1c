// The simulator's speed, beside what its real bytes must cost in any case (docs/simulated-results.md).
#include <benchmark/benchmark.h>

#include "harness/config/built_in_scenarios.hpp"
#include "harness/config/scenario_file.hpp"
#include "reference/fabric/simulation.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::simulation {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Encodes, parses, checks and places so many full packets, with no endpoint, switch or event.
void move_bytes(std::uint64_t packets, Bytes source, MutableBytes target) {
  constexpr std::size_t pmtu = 4096;
  Buffer frame;
  wire::Packet packet;
  for (std::uint64_t i = 0; i < packets; ++i) {
    const std::size_t offset = i * pmtu % source.size();
    set_write(packet, wire::Opcode::write_only, {.payload = source.subspan(offset, pmtu)});
    encode(packet, frame);
    const wire::Result<wire::Parsed> parsed = wire::parse(frame, {});
    if (parsed->icrc() == wire::IcrcStatus::valid) {
      std::copy_n(parsed->packet.as<wire::Write>()->payload.data(), pmtu, &target[offset]);
    }
  }
}

void simulate_scenario(benchmark::State& state, const char* name) {
  const fabric::Scenario scenario =
      config::parse_scenario(config::find_scenario(name).text, name, UINT64_MAX);
  Buffer source(2 << 20);
  Buffer target(source.size());
  Random(Seed{1}).fill(source);
  std::uint64_t seed = 0;
  std::uint64_t packets = 0;
  Seconds simulating{};
  Seconds moving{};
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    const fabric::Result result = fabric::simulate(scenario, Seed{++seed});
    const Clock::time_point middle = Clock::now();
    move_bytes(result.counters.data_packets, source, target);
    moving += Clock::now() - middle;
    simulating += middle - start;
    packets += result.counters.data_packets;
    state.SetIterationTime(Seconds(middle - start).count());
    if (!result.all_intact() || target != source) {
      state.SkipWithError("data was damaged");
    }
  }
  state.counters["data_packets_per_s"] = static_cast<double>(packets) / simulating.count();
  state.counters["time_over_codec"] = simulating / moving;
}

}  // namespace
}  // namespace mrc::simulation

int main(int argc, char** argv) {
  for (const char* name : {"uec-permutation", "uec-incast15", "spray", "all-to-all"}) {
    benchmark::RegisterBenchmark((std::string("simulation/") + name).c_str(),
                                 mrc::simulation::simulate_scenario, name)
        ->UseManualTime()
        ->MinTime(3)
        ->Unit(benchmark::kMillisecond);
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
