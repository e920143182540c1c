#include "harness/tools/run/limits_survey.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "harness/tools/run/dscp_checks.hpp"
#include "harness/tools/run/wire_checks.hpp"

namespace mrc::runner {

using namespace tester;

namespace {

/// The window that the responder really has when it is asked for `mpr`: that, one more, or a power of two.
/// The writes aim at the middle of a unit, since the edges are for the cases to judge.
unsigned measure_mpr(Bench& bench, std::uint8_t mpr) {
  RequestorPeer peer(bench, {.window_rank = bench.device().rank_of_mpr(mpr)});
  const wire::Packet first = peer.write(8)[0];
  std::map<unsigned, wire::Packet> writes;
  for (const unsigned size : std::set<unsigned>{mpr, mpr + 1U, 1, 2, 4, 8, 16, 32, 64, 128}) {
    wire::Packet& write = writes[size] = peer.write(8)[0];
    write.bth.psn = peer.psn(static_cast<std::int32_t>(size) * wire::mpr_unit - wire::mpr_unit / 2);
    // Twice, in case one is lost.
    peer.send({write, write});
  }
  // When this is placed, those before it have had their turn.
  if (!places(bench, peer, first)) {
    throw Stop::silence("A write was not placed");
  }
  bench.settle();
  unsigned largest = 0;
  for (const auto& [size, write] : writes) {
    largest = peer.is_placed(write) ? size : largest;
  }
  return largest;
}

/// The device's windows, if it has two or more powers of two, and gives the one above or below for any other.
/// Every other way to miss a window is a defect, and leaves this empty.
std::vector<std::uint8_t> find_rounding(Bench& bench) {
  const DeviceInfo& device = bench.device();
  std::map<std::uint8_t, unsigned> given;
  const auto is_exact = [&](std::uint8_t mpr) {
    return (given.contains(mpr) ? given[mpr] : given[mpr] = measure_mpr(bench, mpr)) == mpr;
  };
  if (is_exact(device.mpr(1)) && is_exact(device.mpr(3))) {
    return {};
  }
  std::vector<std::uint8_t> exact;
  std::ranges::copy_if(device.mprs(), std::back_inserter(exact),
                       [&](std::uint8_t mpr) { return std::has_single_bit(mpr) && is_exact(mpr); });
  if (exact.size() < 2 || exact.back() != std::bit_floor(device.mprs().back()) ||
      exact.back() != exact.front() << (exact.size() - 1)) {
    return {};
  }
  // Where it has a choice of direction.
  if (const auto between = static_cast<std::uint8_t>(exact.back() * 3 / 4);
      std::ranges::count(device.mprs(), between) != 0) {
    is_exact(between);
  }
  const bool is_rounded = std::ranges::all_of(given, [&](const auto& entry) {
    const unsigned asked = std::max(entry.first, exact.front());
    return entry.second == std::bit_ceil(asked) || entry.second == std::bit_floor(asked);
  });
  return is_rounded ? exact : std::vector<std::uint8_t>();
}

}  // namespace

void survey_planes(Bench& bench, DeviceFacts& facts) {
  while (!facts.device.knows_ports() && bench.planes() < bench.rig_planes() &&
         answers(bench, static_cast<Plane>(bench.planes()))) {
    facts.planes_found = bench.planes() + 1;
  }
}

void survey_windows(Bench& bench, DeviceFacts& facts, testbed::RigChecks& checks) {
  if (!facts.profile.mprs.empty()) {
    return;
  }
  const std::vector<std::uint8_t> exact = find_rounding(bench);
  if (!exact.empty()) {
    facts.device.only_mprs = exact;
  }
  if (!facts.device.only_mprs.empty()) {
    checks.add({"windows", "", testbed::Health::warning,
                fmt::format("the device {} windows that it offers, so only MPR {} are used",
                            exact.empty() ? "refuses" : "silently rounds",
                            fmt::join(facts.device.only_mprs, ", "))});
  }
}

void survey_trim_nacks(Bench& bench, DeviceFacts& facts) {
  const Dscp mark = facts.profile.codepoints.trimmed;
  const auto is_nacked = [&](int /*try*/) {
    return try_dscps(bench, {mark}).at(mark).nack == wire::NackReason::trimmed;
  };
  // A second try, in case a frame is lost.
  if (bench.api_lacks(capability_flags) && !facts.profile.capabilities.contains(Capability::trim_nack) &&
      !facts.device.has(Capability::trim_nack) && std::ranges::any_of(std::array{1, 2}, is_nacked)) {
    facts.device.capabilities.push_back(Capability::trim_nack);
  }
}

}  // namespace mrc::runner
