#include "harness/config/switch_claims.hpp"

#include <fmt/format.h>

namespace mrc::config {
namespace {

/// Every frame of a case is kept, and a case fills the queue several times.
constexpr std::int64_t most_packets_queued = 1000;

tester::TrimClaim read_trimming(const Section& section, const tester::Profile& profile) {
  section.allow({"bytes", "tolerance_bytes", "retransmissions"});
  section.require("bytes", "256");
  tester::TrimClaim claim;
  section.update(claim.bytes, "bytes", 64, 4096);
  if (claim.bytes + 64 > profile.pmtu) {
    section.fail("bytes",
                 fmt::format("is too near the pmtu of {} for a trim to show; raise the pmtu", profile.pmtu));
  }
  section.update(claim.tolerance_bytes, "tolerance_bytes", 0, 64);
  section.update(claim.retransmissions, "retransmissions");
  const wire::Codepoints& points = profile.codepoints;
  if (points.trimmable == points.no_trim) {
    section.fail("bytes", "claims trimming, so dscp.trimmable must be given, and differ from dscp.no_trim");
  }
  if (points.trimmable_retx == points.no_trim) {
    claim.retransmissions = false;
  }
  return claim;
}

tester::EcnClaim read_ecn(const Section& section, std::uint32_t queue_bytes) {
  section.allow({"min_bytes", "max_bytes", "tolerance_percent"});
  section.require("min_bytes", "20_000");
  section.require("max_bytes", "70_000");
  tester::EcnClaim claim;
  section.update(claim.min_bytes, "min_bytes", 0, queue_bytes);
  section.update(claim.max_bytes, "max_bytes", claim.min_bytes, queue_bytes);
  section.update(claim.tolerance_percent, "tolerance_percent", 0, 50);
  return claim;
}

tester::HopField read_hop_field(const Section& section) {
  section.allow({"offset", "width"});
  section.require("offset", "0");
  section.require("width", "10");
  tester::HopField field;
  section.update(field.width, "width", 1, 16);
  section.update(field.offset, "offset", 0, 32 - field.width);
  return field;
}

std::set<Reading> read_switch_pins(const Section& section) {
  section.allow({"A13", "A14", "A16"});
  std::set<Reading> pins;
  for (const auto& [first, other] : {std::pair{Reading::length_corrected, Reading::length_stale},
                                     std::pair{Reading::mark_carried, Reading::mark_lost},
                                     std::pair{Reading::last_hop_marked, Reading::last_hop_unmarked}}) {
    if (const auto index = section.choice(to_string(info(first).point),
                                          {std::string(info(first).name), std::string(info(other).name)})) {
      pins.insert(*index == 0 ? first : other);
    }
  }
  return pins;
}

}  // namespace

tester::SwitchClaims read_switch_claims(const Section& top, const tester::Profile& profile) {
  for (const char* key : {"p_key", "control_p_key", "sprays_by_default", "encapsulations", "capabilities"}) {
    if (top.has(key)) {
      top.fail(key, "is for an endpoint, and [switch] makes this a switch's profile; remove it");
    }
  }
  const Section section = top.section("switch");
  section.allow({"kind", "queue_bytes", "control_class", "ecmp", "trimming", "ecn", "hop_field", "srv6"});
  section.require("queue_bytes", "the most that a data queue holds, such as 150_000,");
  tester::SwitchClaims claims{.ecmp = section.set_of<tester::HashInput>("ecmp"),
                              .pins = read_switch_pins(top.section("readings"))};
  section.update(claims.kind, "kind");
  section.update(claims.queue_bytes, "queue_bytes", std::int64_t{16} * profile.pmtu,
                 most_packets_queued * profile.pmtu);
  section.update(claims.control_class, "control_class");
  if (claims.control_class && profile.codepoints.is_data(profile.codepoints.control)) {
    top.section("dscp").fail("control",
                             "is a data DSCP too; give it its own, or set switch.control_class = false");
  }
  if (section.has("trimming")) {
    claims.trimming = read_trimming(section.section("trimming"), profile);
  }
  if (section.has("ecn")) {
    claims.ecn = read_ecn(section.section("ecn"), claims.queue_bytes);
  }
  if (section.has("hop_field")) {
    claims.hop_field = read_hop_field(section.section("hop_field"));
  }
  const Section srv6 = section.section("srv6");
  srv6.allow({"f3216", "f1616"});
  for (const wire::UsidFormat format : {wire::UsidFormat::f3216, wire::UsidFormat::f1616}) {
    claims.srv6[format] = srv6.set_of<tester::Srv6Feature>(name(format));
  }
  return claims;
}

}  // namespace mrc::config
