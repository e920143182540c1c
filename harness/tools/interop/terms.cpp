#include "harness/tools/interop/terms.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/tester/judge.hpp"

namespace mrc::interop {
namespace {

using namespace tester;

bool can_use(const DeviceInfo& device, Capability capability) {
  return device.controller && device.has(capability);
}

void need(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw Stop(Verdict::not_applicable, otherwise);
  }
}

std::size_t planes_of(const Pair& testbed, const BySide<DeviceInfo>& devices) {
  std::size_t planes = testbed.network ? testbed.network->planes() : max_planes;
  for (const DeviceInfo& device : devices) {
    planes = device.controller ? std::min<std::size_t>(planes, device.controller->ports) : planes;
  }
  return planes;
}

void check_needs(const Pair& testbed, const BySide<DeviceInfo>& devices, const Scenario& scenario,
                 Side sender) {
  const DeviceInfo& from = devices[sender];
  const DeviceInfo& to = devices[other(sender)];
  const Profile& profile = testbed.members[sender].profile;
  need(scenario.harm == Impairment::none || scenario.harm_is_optional || testbed.join == config::Join::model,
       "It needs the switch model between the devices");
  need(scenario.harm_is_optional || std::ranges::none_of(scenario.messages, &Message::immediate) ||
           std::min(from.max_wimm, to.max_wimm_dest) > 0,
       "A device offers no WriteIMMs");
  need(!scenario.no_options || !from.api_lacks(capability_flags),
       "The requestor's API cannot be told what its peer lacks");
  need(scenario.harm != Impairment::trimming ||
           (to.has(Capability::trim_nack) && profile.codepoints.trimmable != profile.codepoints.no_trim),
       "The responder has no trim NACKs, or the profiles no trimmable DSCP");
  need(scenario.harm != Impairment::bottleneck || !from.api_lacks(retry_counts),
       "The requestor's API cannot be told to retry for ever");
  need(scenario.harm != Impairment::plane || planes_of(testbed, devices) > 1, "It needs two planes");
  need((scenario.harm != Impairment::path && scenario.harm != Impairment::plane) ||
           profile.sprays_by_default || can_use(from, Capability::explicit_ev),
       "The requestor is not known to have more than one EV");
  if (scenario.format == EvFormat::udp_port) {
    return;
  }
  const Capability format =
      *named<Capability>(scenario.format == EvFormat::structured ? "structured_ev" : name(scenario.format));
  for (const Side side : both_sides) {
    const config::Member& member = testbed.members[side];
    for (const Capability capability : {Capability::explicit_ev, format}) {
      need(can_use(devices[side], capability),
           fmt::format("The {} lacks the capability {}", name(side), name(capability)));
    }
    need(is_srv6(scenario.format) || !member.address.is_v4(), "It needs IPv6");
    need(!is_srv6(scenario.format) || member.sid, fmt::format("The lab has no sid for the {}", name(side)));
  }
}

std::optional<EvProfile> evs_for(const Pair& testbed, const BySide<DeviceInfo>& devices,
                                 const Scenario& scenario, Side side, Random& random) {
  const bool must_spray = (scenario.harm == Impairment::path || scenario.harm == Impairment::plane) &&
                          can_use(devices[side], Capability::explicit_ev);
  if (scenario.format == EvFormat::udp_port && !must_spray) {
    return std::nullopt;
  }
  EvProfile profile = listed_evs(scenario.format, planes_of(testbed, devices), random);
  // Only the tester can carry a packet along a path that is made up.
  if (is_srv6(scenario.format) && !testbed.network) {
    profile.evs.resize(std::min(profile.evs.size(), planes_of(testbed, devices)));
    profile.count = static_cast<std::uint16_t>(profile.evs.size());
    for (Ev& ev : profile.evs) {
      std::ranges::copy(testbed.members[other(side)].sid->octets(), ev.value.begin());
    }
  }
  return profile;
}

}  // namespace

BySide<Connection> agree_terms(const Pair& testbed, const BySide<DeviceInfo>& devices,
                               const Scenario& scenario, Side sender, Random& random) {
  check_needs(testbed, devices, scenario, sender);
  BySide<Connection> terms{{testbed::best_terms(devices.front(), devices.back()),
                            testbed::best_terms(devices.back(), devices.front())}};
  for (const Side side : both_sides) {
    const std::vector<std::uint8_t> own_mprs = devices[side].mprs();
    Connection& mine = terms[side];
    Connection& theirs = terms[other(side)];
    mine.peer_address = testbed.members[other(side)].address;
    mine.pmtu = scenario.least_limits
                    ? 256
                    : std::min(testbed.members.front().profile.pmtu, testbed.members.back().profile.pmtu);
    mine.sq_psn = theirs.rq_psn = scenario.wraps ? Psn(0) - 100 : Psn(0x10000 + random.below(0xF00000));
    if (scenario.least_limits && side == sender) {
      mine.mpr = theirs.mpr_dest = *std::ranges::find_first_of(own_mprs, devices[other(side)].mprs());
      mine.max_wimm = theirs.max_wimm_dest = std::min<std::uint16_t>(mine.max_wimm, 1);
    }
    // A NACK uses a retry up. One counter may serve all packets of a QP (7.4.2), and a congested port may
    // trim one packet any number of times.
    const bool trims = scenario.harm == Impairment::bottleneck || scenario.harm == Impairment::trimming ||
                       scenario.harm == Impairment::mixed;
    mine.retry = {.timeout = testbed.members[side].profile.timing.ack_timeout,
                  .exponential = trims && !devices[side].api_lacks(retry_counts) ? RetryPolicy::forever
                                                                                 : std::uint8_t{2}};
    if (scenario.no_options) {
      mine.peer_trim_nack = devices[side].api_lacks(capability_flags);
      mine.peer_service_time = mine.dynamic_mpr = false;
    }
    mine.ev_profile = evs_for(testbed, devices, scenario, side, random);
  }
  return terms;
}

}  // namespace mrc::interop
