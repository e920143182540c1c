// What probes show. They are a sample, so a rate counts only as far as it is beyond chance.
#pragma once

#include "harness/tools/health/fabric.hpp"

namespace mrc::health {

enum class State : std::uint8_t { not_measured, baseline, warning, alert };
constexpr auto names_of(State /*tag*/) {
  return std::to_array<std::string_view>({"not measured", "BASELINE", "WARNING", "ALERT"});
}

/// Evidence is the natural logarithm of a likelihood ratio. Chance reaches these about once in 4,000, in
/// 250,000 and in 15 million tries.
inline constexpr double suggestive = 6;
inline constexpr double clear = 10;
inline constexpr double convincing = 14;

struct Count {
  double sent = 0;
  double faulty = 0;

  Count operator+(const Count& other) const { return {sent + other.sent, faulty + other.faulty}; }
  Count operator-(const Count& other) const { return {sent - other.sent, faulty - other.faulty}; }
  double rate() const { return sent == 0 ? 0 : faulty / sent; }
  /// The evidence that the true rate is above this one, or above the other's. It is 0 if the sample's is not.
  double above(double other_rate) const;
  double above(const Count& other) const;
};

struct Measured {
  Path path;
  std::uint32_t sent = 0;
  std::uint32_t lost = 0;
  std::uint32_t slow = 0;  ///< Answered, but not within the threshold.
  std::optional<Duration> median_rtt = {};
  /// The suspect that is on its way out, or may be on its way back.
  std::optional<std::size_t> spoilt_by = {};

  Count count() const { return {static_cast<double>(sent), static_cast<double>(lost + slow)}; }
  Count losses() const { return {static_cast<double>(sent), static_cast<double>(lost)}; }
  std::optional<double> rtt_us() const;
};

/// `not_measured` also if the signal has no threshold.
State state_of(const Fleet& fleet, config::Signal signal, std::optional<double> value);
/// By the highest threshold of loss that the sample shows to be crossed.
State state_of(const Fleet& fleet, const Count& losses);
State state_of(const Fleet& fleet, const Measured& path);

}  // namespace mrc::health
