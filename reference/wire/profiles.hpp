// What a controller configures on a device (9.4, 10.2.2): EV profiles and the parameters of NSCC.
// It is only data, like verbs.hpp.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc {

/// Where a packet carries its EV (Table 7-2), and so how wide an EV is (9.4.3).
enum class EvFormat : std::uint8_t { udp_port, structured, srv6, srv6_srh };
constexpr auto names_of(EvFormat /*tag*/) {
  return std::to_array<std::string_view>({"udp_port", "structured", "srv6", "srv6_srh"});
}

constexpr std::size_t width_in_bits(EvFormat format) {
  return std::to_array<std::size_t>({16, 32, 128, 256}).at(raw(format));
}
constexpr bool is_srv6(EvFormat format) {
  return format == EvFormat::srv6 || format == EvFormat::srv6_srh;
}

/// An entropy value, and the plane that it belongs to (9.3.2).
struct Ev {
  /// From the first byte: the UDP source port; or flow label bits 15:0 and then the port; or the outer
  /// destination address and then the SRH's one segment.
  std::array<std::uint8_t, 32> value{};
  Plane plane{};

  auto operator<=>(const Ev&) const = default;
};

/// Table 9-3.
enum class EvState : std::uint8_t { good, skip, assumed_bad, denied };
constexpr auto names_of(EvState /*tag*/) {
  return std::to_array<std::string_view>({"good", "skip", "assumed_bad", "denied"});
}

/// One field of a generated EV (9.4.3). A number from `min` to `max` is laid into the bits of `initial` that
/// `mask` selects. With no mask the field is fixed.
struct EvField {
  std::uint16_t width = 0;  ///< In bits. Those above the 32nd are zero.
  std::uint32_t initial = 0;
  std::uint32_t mask = 0;
  std::uint32_t min = 0;
  std::uint32_t max = 0;

  bool operator==(const EvField&) const = default;
};

enum class EvMode : std::uint8_t { automatic, listed, generated };
constexpr auto names_of(EvMode /*tag*/) {
  return std::to_array<std::string_view>({"auto", "explicit", "generated"});
}

struct EvProfile {
  static constexpr std::uint16_t max_evs = 16384;

  EvMode mode = EvMode::automatic;
  EvFormat format = EvFormat::udp_port;  ///< Automatic EVs are always UDP ports.
  /// How many EVs an automatic or generated profile has. The planes share them equally.
  std::uint16_t count = 64;
  std::vector<Ev> evs;          ///< Of an explicit profile.
  std::vector<EvField> fields;  ///< Of a generated profile, from the EV's first bit on.
  /// So many EVs stay in use, however many seem bad.
  std::uint16_t min_active = 1;

  bool operator==(const EvProfile&) const = default;
};

/// NSCC's parameters (8.2). Those left empty follow from the base RTT, the link rate and the packet size,
/// as docs/reference.md shows.
struct NsccConfig {
  /// The unloaded round trip of a full packet over the longest path.
  Duration base_rtt = std::chrono::microseconds(12);
  std::optional<Duration> target_delay;
  std::optional<std::uint32_t> max_cwnd;
  std::optional<std::uint32_t> adjust_bytes_threshold;
  std::optional<Duration> adjust_period_threshold;
  std::optional<double> eta;
  std::optional<double> fi;
  std::optional<double> fi_scale;
  double gamma = 0.8;
  double max_md_jump = 0.5;
  bool disable_qa = false;
  std::uint8_t qa_gate = 3;
  std::optional<Duration> qa_threshold;
};

}  // namespace mrc
