// What the models of a host share: what they are told, and where their findings go.
#pragma once

#include <bitset>
#include <functional>

#include "conformance/calls/calls.hpp"
#include "conformance/monitor/rule_results.hpp"

namespace mrc::monitor {

/// What is known of the device before its first call.
struct HostFacts {
  IpAddress address;
  calls::DeviceInfo device;
  std::uint16_t udp_port = wire::default_udp_port;
  std::uint16_t p_key = 0xFFFF;
  std::uint16_t control_p_key = 0xFFFF;
  /// Open point A19.
  bool answers_ev_probes = false;
  bool sprays_by_default = false;
  /// Nothing between the device and the record can change a frame.
  bool bare_cable = false;
  /// How far a measured interval may be from the truth.
  std::function<Duration()> uncertainty = [] { return Duration::zero(); };
};

/// Checks that rest on a host's calls as well as on frames. Unlike a rule, each names its own requirement.
class HostChecks {
 public:
  /// `claim()` is called only for a violation. Returns `holds`.
  bool expect(RequirementId requirement, bool holds, const auto& claim) {
    if (holds) {
      hold(requirement);
    } else {
      Claim made = claim();
      blamed_ = made.frame;
      ledger_.add_violation(requirement, std::move(made));
    }
    return holds;
  }

  /// The device has done what the requirement asks, where it could have broken it.
  void hold(RequirementId requirement) { held_.set(place_of(requirement)); }
  bool has_held(RequirementId requirement) const { return held_[place_of(requirement)]; }
  const std::vector<Finding>& findings() const { return ledger_.findings(); }
  /// The frame of the latest violation.
  std::optional<FrameNumber> take_blamed() { return std::exchange(blamed_, std::nullopt); }

 private:
  static std::size_t place_of(RequirementId requirement) {
    return static_cast<std::size_t>(requirement.operator->() - catalogue.data());
  }

  std::bitset<requirement_ids.size()> held_;
  Ledger ledger_;
  std::optional<FrameNumber> blamed_;
};

/// Why a frame from the peer must have no effect. Whatever only that frame explains breaks `requirement`.
struct Void {
  RequirementId requirement;
  std::string_view why;  ///< For example "has a wrong iCRC".
  FrameNumber frame;
  Evidence evidence = Evidence::conclusive;

  Claim claim(std::string observed) const {
    return {"A packet that " + std::string(why), "no effect", std::move(observed), frame, evidence};
  }
};

/// What a reply may repeat of the request that it answers.
struct Echoed {
  explicit Echoed(const ObservedPacket& request)
      : frame(request.origin.frame),
        time(request.time),
        timestamp(request_timestamp(request.packet())),
        is_private(has_private_timestamp(request.packet())) {}

  /// Whether `field` is the timestamp, or 0 for none, plus a service time that fits (7.5.5.8).
  bool fits_timestamp(std::uint16_t field, Instant now) const {
    const Duration added = static_cast<std::uint16_t>(field - timestamp.value_or(0)) * wire::timestamp_unit;
    return added == Duration::zero() || (!is_private && added <= now - time + coarse_clock);
  }

  FrameNumber frame;
  Instant time;
  std::optional<std::uint16_t> timestamp;
  bool is_private;
};

}  // namespace mrc::monitor
