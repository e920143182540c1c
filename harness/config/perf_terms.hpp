// The tests of `mrc perf`, and what their rows hold (docs/perf.md). Labs, results and pages share these
// names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mrc::config {

enum class PerfTest : std::uint8_t {
  bandwidth,
  latency,
  message_rate,
  incast,
  failover,
  loss,
  all_reduce,
  all_to_all,
  soak
};
constexpr auto names_of(PerfTest /*tag*/) {
  return std::to_array<std::string_view>({"bandwidth", "latency", "message-rate", "incast", "failover",
                                          "loss", "all-reduce", "all-to-all", "soak"});
}

/// It tells the rows of a test apart.
struct PerfKey {
  std::string_view name;
  std::string_view title;
  bool is_text = false;
};
inline constexpr auto perf_keys = std::to_array<PerfKey>({{"from", "From", true},
                                                          {"to", "To", true},
                                                          {"direction", "Direction", true},
                                                          {"load", "Load", true},
                                                          {"fault", "Fault", true},
                                                          {"senders", "Senders"},
                                                          {"ranks", "Ranks"},
                                                          {"loss_percent", "Loss %"},
                                                          {"qps", "QPs"},
                                                          {"size", "Size"}});

/// `neither` is not compared from run to run.
enum class Better : std::uint8_t { higher, lower, neither };

struct PerfMeasure {
  PerfTest test;
  std::string_view name;
  std::string_view title;
  Better better;
  /// Its figure is the highest of the repeats, not their mean; and it has none unless each of them has.
  bool is_worst_case = false;
};
/// Each test's first is its main one.
inline constexpr auto perf_measures = [] {
  using enum PerfTest;
  using enum Better;
  return std::to_array<PerfMeasure>(
      {{bandwidth, "gbps", "Gb/s", higher},
       {bandwidth, "slowest_qp_gbps", "Slowest QP Gb/s", higher},
       {latency, "p50_us", "Median (us)", lower},
       {latency, "min_us", "Shortest (us)", neither},
       {latency, "mean_us", "Mean (us)", lower},
       {latency, "p95_us", "p95 (us)", lower},
       {latency, "p99_us", "p99 (us)", lower},
       {latency, "p999_us", "p99.9 (us)", neither},
       {latency, "max_us", "Longest (us)", neither, true},
       {message_rate, "million_per_s", "Million messages/s", higher},
       {incast, "gbps", "Gb/s", higher},
       {incast, "jain", "Jain's index", higher},
       {incast, "slowest_gbps", "Slowest Gb/s", higher},
       {incast, "fastest_gbps", "Fastest Gb/s", neither},
       {incast, "fair_after_us", "Fair after (us)", neither, true},
       {incast, "victim_gbps", "Victim Gb/s", higher},
       {incast, "victim_percent", "Victim, % of its rate alone", higher},
       {failover, "gap_us", "Longest gap (us)", lower, true},
       {failover, "usual_gap_us", "Longest gap before the fault (us)", neither, true},
       {failover, "before_gbps", "Before Gb/s", higher},
       {failover, "during_gbps", "During Gb/s", higher},
       {failover, "after_gbps", "After Gb/s", higher},
       {loss, "gbps", "Gb/s", higher},
       {all_reduce, "bus_gbps", "Bus Gb/s", higher},
       {all_to_all, "bus_gbps", "Bus Gb/s", higher},
       {soak, "gbps", "Gb/s a device", higher},
       {soak, "lowest_gbps", "Lowest Gb/s", neither},
       {soak, "drift_percent", "Drift %", neither},
       {soak, "gap_us", "Longest gap (us)", neither},
       {soak, "seconds", "Seconds", neither}});
}();

}  // namespace mrc::config
