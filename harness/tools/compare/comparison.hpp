// One scenario through MRC, UET and the single-path baseline, on the same seeds (docs/uet.md).
//
// This folder prints nothing and writes no file, and the transports are in reference/. Read `Comparison`
// first. events.hpp has the ladder diagrams, and outputs.hpp the formats.
#pragma once

#include "reference/fabric/simulation.hpp"

namespace mrc::compare {

using fabric::Protocol;

inline constexpr std::array protocols{Protocol::mrc, Protocol::uet, Protocol::single_path};
std::string_view title_of(Protocol protocol);

/// From the best to the worst. A run stalls if nothing is left to happen before its flows have ended.
enum class Fate : std::uint8_t { intact, gave_up, time_limit, stalled, damaged };
constexpr auto names_of(Fate /*tag*/) {
  return std::to_array<std::string_view>({"intact", "gave_up", "time_limit", "stalled", "damaged"});
}
Fate fate_of(const fabric::Result& result);

using Figure = std::optional<double>;

/// All are empty unless the run was intact.
struct Figures {
  Figure goodput;
  Figure median_completion;
  Figure tail_completion;
  Figure header_overhead;
  Figure control_overhead;
  Figure trims;
  Figure retransmissions;
  Figure recovery;  ///< Also empty if nothing was sent again.
};

struct Metric {
  std::string_view key;
  std::string_view label;
  int decimals;
  Figure Figures::* member;
};
inline constexpr auto metrics = std::to_array<Metric>({
    {"goodput_gbps", "Goodput (Gb/s)", 1, &Figures::goodput},
    {"median_completion_us", "Median completion (us)", 1, &Figures::median_completion},
    {"tail_completion_us", "Tail completion (us)", 1, &Figures::tail_completion},
    {"header_overhead_percent", "Header overhead (%)", 2, &Figures::header_overhead},
    {"control_overhead_percent", "Control overhead (%)", 2, &Figures::control_overhead},
    {"trims", "Trims", 0, &Figures::trims},
    {"retransmissions", "Retransmissions", 0, &Figures::retransmissions},
    {"recovery_us", "Recovery time (us)", 1, &Figures::recovery},
});

struct Run {
  Seed seed{};
  fabric::Result result;
  Fate fate{};
  Figures figures;
  Duration wall{};
};

struct Spread {
  double least;
  double median;
  double most;
};

/// One transport's runs.
struct Entrant {
  fabric::Scenario scenario;
  std::vector<Run> runs = {};

  Fate worst() const;
  /// Over the runs that have the figure.
  std::optional<Spread> spread(const Metric& metric) const;
  /// For example "3 intact, 2 gave up".
  std::string fates() const;
  /// For example "171.3 (171.2 to 171.9)".
  std::string cell(const Metric& metric) const;
};

struct Comparison {
  std::vector<Entrant> entrants;  ///< In the order of `protocols`.

  const fabric::Scenario& scenario() const { return entrants.front().scenario; }
  /// Sentences on what was not the same for all three.
  std::vector<std::string> caveats() const;
};

/// The scenario as this transport can run it.
fabric::Scenario adapted(fabric::Scenario scenario, Protocol protocol);

/// Throws InputError if a scenario that is valid for MRC is not for the others.
void check_fit(const fabric::Scenario& scenario);

/// Empty once `go_on` has returned false. It is asked now and then.
std::optional<Comparison> compare(const fabric::Scenario& scenario, const std::vector<Seed>& seeds,
                                  const std::function<bool(Protocol, Seed)>& go_on);

}  // namespace mrc::compare
