// What a profile claims of a switch (docs/testing-a-switch.md). A case for what is not claimed is
// NOT_APPLICABLE.
#pragma once

#include <map>
#include <set>

#include "conformance/tester/agent.hpp"
#include "reference/wire/readings.hpp"
#include "reference/wire/usid.hpp"

namespace mrc::tester {

/// A field that ECMP hashes.
enum class HashInput : std::uint8_t { udp_port, flow_label };
constexpr auto names_of(HashInput /*tag*/) {
  return std::to_array<std::string_view>({"udp_port", "flow_label"});
}

enum class Srv6Feature : std::uint8_t { un, ua, srh, decapsulation };
constexpr auto names_of(Srv6Feature /*tag*/) {
  return std::to_array<std::string_view>({"uN", "uA", "srh", "decapsulation"});
}

struct TrimClaim {
  /// From the first byte of the Ethernet header, without the FCS.
  std::uint32_t bytes = 256;
  std::uint32_t tolerance_bytes = 4;
  /// Whether DSCP_TRIMMABLE_RETX is trimmable, which Table 7-8 leaves open.
  bool retransmissions = true;
};

struct EcnClaim {
  std::uint32_t min_bytes = 0;
  std::uint32_t max_bytes = 0;
  /// A switch counts cells or an average, and not bytes. Frames this near a threshold are not judged.
  std::uint32_t tolerance_percent = 15;

  std::uint64_t surely_below() const { return std::uint64_t{min_bytes} * (100 - tolerance_percent) / 100; }
  std::uint64_t surely_above() const { return std::uint64_t{max_bytes} * (100 + tolerance_percent) / 100; }
};

/// In bits from the most significant of the 32-bit structured EV (9.1).
struct HopField {
  std::uint8_t offset = 0;
  std::uint8_t width = 0;

  unsigned shift() const { return 32U - offset - width; }
  std::uint32_t mask() const { return ((1U << width) - 1) << shift(); }
};

struct SwitchClaims {
  DeviceKind kind = DeviceKind::hardware;
  /// No data queue holds more.
  std::uint32_t queue_bytes = 0;
  bool control_class = true;
  std::optional<TrimClaim> trimming;
  std::optional<EcnClaim> ecn;
  std::set<HashInput> ecmp;
  std::optional<HopField> hop_field;
  /// A switch may have a feature in one container format only.
  std::map<wire::UsidFormat, std::set<Srv6Feature>> srv6;
  /// The readings of A13, A14 and A16 that the profile pins.
  std::set<Reading> pins;

  bool has(wire::UsidFormat format, Srv6Feature feature) const {
    return srv6.contains(format) && srv6.at(format).contains(feature);
  }
  bool has_srv6() const {
    return std::ranges::any_of(srv6, [](const auto& entry) { return !entry.second.empty(); });
  }
  /// The first, if any.
  std::optional<wire::UsidFormat> format_with(Srv6Feature feature) const {
    const auto found =
        std::ranges::find_if(srv6, [&](const auto& entry) { return entry.second.contains(feature); });
    return found == srv6.end() ? std::nullopt : std::optional(found->first);
  }
};

}  // namespace mrc::tester
