// Round-trip samples (8.4, 7.5.5.8), and how long a packet may be late before it is thought lost.
#pragma once

#include <algorithm>

#include "reference/wire/headers.hpp"

namespace mrc::endpoint {

constexpr std::uint16_t timestamp(Instant time) {
  return static_cast<std::uint16_t>(time.time_since_epoch() / wire::timestamp_unit);
}

class RttMeter {
 public:
  /// What the tx_timestamp of a SACK or NACK holds.
  enum class Echo : std::uint8_t { nothing, service_time, timestamp };

  RttMeter(Duration base_rtt, Echo echo) : base_rtt_(base_rtt), echo_(echo) {}

  /// `sent` is when the answered packet left, unless it is unknown which of its copies that was.
  std::optional<Duration> sample(Instant now, std::uint16_t field, std::optional<Instant> sent) const {
    if (sent) {
      const std::uint16_t start = echo_ == Echo::timestamp ? timestamp(*sent) : 0;
      const Duration service = echo_ == Echo::nothing ? Duration::zero() : between(start, field);
      return service < now - *sent ? now - *sent - service : now - *sent;
    }
    // A timestamp wraps every 8.4 ms, which is less than some software peers take.
    if (echo_ == Echo::timestamp && smoothed_ < between(0, 0x8000)) {
      return between(field, timestamp(now));
    }
    return std::nullopt;
  }

  /// The smoothing is that of RFC 6298.
  void add(Duration rtt) {
    smoothed_ = smoothed_ == Duration::zero() ? rtt : smoothed_ + (rtt - smoothed_) / 8;
  }

  /// Paths differ by about one BDP of queue (7.4.5) at each of the two hops where they can differ.
  Duration patience() const { return 2 * std::max(base_rtt_, smoothed_); }

 private:
  static constexpr Duration between(std::uint16_t from, std::uint16_t to) {
    return static_cast<std::uint16_t>(to - from) * wire::timestamp_unit;
  }

  Duration base_rtt_;
  Echo echo_;
  Duration smoothed_{};
};

}  // namespace mrc::endpoint
