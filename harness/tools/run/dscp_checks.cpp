#include "harness/tools/run/dscp_checks.hpp"

#include <fmt/format.h>

#include "conformance/tester/requestor_peer.hpp"
#include "conformance/tester/responder_peer.hpp"

namespace mrc::runner {

using namespace tester;

namespace {

void add_dscp_doubt(const Bench& bench, const std::string& seen, std::string_view key, Explains explains,
                    RigChecks& checks, Doubts& doubts) {
  const bool is_bare = bench.facts().bare_cable;
  const Doubt& doubt = doubts.emplace_back(Doubt{
      fmt::format("{}, which {} explains as well as a defect", seen,
                  is_bare ? "a mistake in the profile" : "a mistake in the profile or a path that remarks"),
      fmt::format("To decide, compare {} in the profile with the device's configuration{}", key,
                  is_bare ? "" : ", and cable the device directly"),
      std::move(explains)});
  checks.add({.check = "dscp",
              .health = Health::warning,
              .message = doubt.reason + ". " + doubt.advice,
              .costs_verdicts = true});
}

/// A write with the class for no trimming, and a retransmission.
void provoke_each_class(Bench& bench) {
  for (const bool trim_nack : {true, bench.api_lacks(capability_flags)}) {
    ResponderPeer peer(bench, {.trim_nack = trim_nack});
    peer.answer(ResponderPeer::Answers::nothing);
    const Record& write = peer.await_packet(peer.post_write(8).first_psn);
    peer.send_nack(write, wire::NackReason::no_resource);
    bench.wait_until([&] { return peer.writes().size() > 1; },
                     bench.now() + bench.profile().timing.reply / 4);
  }
}

}  // namespace

std::map<Dscp, DscpEffect> try_dscps(Bench& bench, const std::set<Dscp>& dscps) {
  RequestorPeer peer(bench);
  std::map<Dscp, wire::Packet> writes;
  for (const Dscp dscp : dscps) {
    wire::Packet& write = writes[dscp] = peer.write(8)[0];
    (write.outer ? write.outer->ip : write.ip).dscp = dscp;
    peer.send(write);
  }
  // When a plain write is placed, those before it have had their turn.
  const wire::Packet last = peer.write(8)[0];
  peer.send(last);
  bench.wait_until([&] { return peer.is_placed(last); }, bench.now() + bench.profile().timing.reply / 4);
  bench.settle();

  std::map<Dscp, DscpEffect> effects;
  for (const auto& [dscp, write] : writes) {
    const Record* nack = peer.find(
        [psn = write.bth.psn](const Record& r) { return is_nack(r) && r.as<wire::Neth>()->nack_psn == psn; });
    effects[dscp] = {peer.is_placed(write),
                     nack != nullptr ? std::optional(nack->as<wire::Neth>()->nack_reason) : std::nullopt};
  }
  return effects;
}

void check_trim_marks(Bench& bench, RigChecks& checks, Doubts& doubts) {
  const wire::Codepoints& points = bench.profile().codepoints;
  const auto is_mark = [&](const DscpEffect& effect, bool for_last_hop) {
    if (!bench.device().has(Capability::trim_nack)) {
      return !effect.is_placed;
    }
    return effect.nack == wire::NackReason::trimmed ||
           (for_last_hop && effect.nack == wire::NackReason::trimmed_lasthop);
  };
  const std::map<Dscp, DscpEffect> own = try_dscps(bench, {points.trimmed, points.trimmed_lasthop});
  const bool last_hop = is_mark(own.at(points.trimmed), /*for_last_hop=*/false);
  if (last_hop && is_mark(own.at(points.trimmed_lasthop), /*for_last_hop=*/true)) {
    return;
  }
  std::set<Dscp> others;
  for (std::uint8_t value = 0; value < 64; ++value) {
    others.insert(Dscp{value});
  }
  const Dscp ignored = last_hop ? points.trimmed_lasthop : points.trimmed;
  others.erase(points.trimmed);
  others.erase(ignored);
  for (const auto& [dscp, effect] : try_dscps(bench, others)) {
    // Without NACKs, the last hop's mark cannot be told from the other.
    if (is_mark(effect, last_hop) && (effect.nack || dscp != points.trimmed_lasthop)) {
      add_dscp_doubt(bench,
                     fmt::format("The device takes DSCP {} for a trim mark, and not the profile's {}",
                                 raw(dscp), raw(ignored)),
                     last_hop ? "dscp.trimmed_lasthop" : "dscp.trimmed",
                     cases_with(
                         Direction::to_device,
                         [points, ignored](const wire::Packet& p) { return points.trim_mark(p) == ignored; },
                         Evidence::conclusive),
                     checks, doubts);
      return;
    }
  }
}

void check_classes(Bench& bench, RigChecks& checks, Doubts& doubts) {
  provoke_each_class(bench);
  const wire::Codepoints& points = bench.profile().codepoints;
  std::set<Dscp> replies;
  std::set<Dscp> writes;
  std::set<Dscp> odd_writes;
  for (const Record& record : bench.trace()) {
    if (record.direction != Direction::from_device || !record.parsed || !*record.parsed) {
      continue;
    }
    const Dscp dscp = record.packet().ip.dscp;
    if (record.as<wire::Write>() != nullptr) {
      writes.insert(dscp);
      if (dscp != points.no_trim && dscp != points.trimmable &&
          (!record.bth().rtx || dscp != points.trimmable_retx)) {
        odd_writes.insert(dscp);
      }
    } else if (record.as<wire::Aeth>() != nullptr || record.as<wire::Sack>() != nullptr || is_nack(record)) {
      replies.insert(dscp);
    }
  }
  // No profile fits a device whose replies have two DSCPs, or one that its data has too. Only a path could do
  // that.
  if (bench.facts().bare_cable && (replies.size() != 1 || writes.contains(*replies.begin()))) {
    return;
  }
  if (replies.erase(points.control); !replies.empty()) {
    add_dscp_doubt(bench,
                   fmt::format("The device's replies arrive with DSCP {} and not the profile's {}",
                               raw(*replies.begin()), raw(points.control)),
                   "dscp.control", violations_of({"MRC-7.5.5.1-1", "MRC-7.4.8-1"}), checks, doubts);
  }
  if (!odd_writes.empty()) {
    add_dscp_doubt(
        bench,
        fmt::format("Some of the device's writes arrive with DSCP {}, which the profile does not give them",
                    raw(*odd_writes.begin())),
        "dscp.no_trim, dscp.trimmable and dscp.trimmable_retx", violations_of({"MRC-7.5.5.1-2"}), checks,
        doubts);
  }
}

}  // namespace mrc::runner
