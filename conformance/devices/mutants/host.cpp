// Defects that show on the host: in a QP's state, its completions and its keys.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// `change(std::vector<Completion>&)` for each poll.
Alteration on_completions(auto change) {
  return on_result<tester::Polled>(
      [change](const QpFacts& /*qp*/, tester::Polled& polled) { change(polled.completions); });
}

Alteration stays_rts_after_nak() {
  const auto naked = std::make_shared<std::set<Qpn>>();
  return on_call<tester::ConnectQp>([naked](tester::ConnectQp& call) { naked->erase(call.qpn); }) +
         on_egress<Aeth>([naked](Transit& t, Aeth& aeth) {
           if (aeth.syndrome == Syndrome::remote_access) {
             naked->insert(t.qp.qpn);
           }
         }) +
         on_result<tester::QpStatus>([naked](const QpFacts& qp, tester::QpStatus& status) {
           status.state = naked->contains(qp.qpn) ? QpState::rts : status.state;
         });
}

/// As in RC, where nothing before a NAK can be missing.
Alteration nak_acknowledges_all_before() {
  return on_ingress<Aeth>([](Transit& t, Aeth& aeth) {
    if (t.sound && !is_positive(aeth.syndrome)) {
      Packet ack = t.packet;
      ack.bth.psn = ack.bth.psn - 1;
      ack.body = Aeth{.msn = aeth.msn};
      t.extra.emplace_back(ack, Duration::zero());
      t.delay = Duration(1);
    }
  });
}

/// Another call that has no result takes the place of the deregistration.
Alteration keeps_keys() {
  return {.before_call = {[](tester::Call& call) {
            if (std::holds_alternative<tester::DeregisterMemory>(call)) {
              call = tester::SetPort{Plane{}, /*enabled=*/true};
            }
          }}};
}

/// A request gets the key of the region that starts last before its address.
Alteration ignores_l_key() {
  struct Regions {
    std::uint64_t latest = 0;
    std::map<std::uint64_t, MemoryKey> keys;
  };
  const auto regions = std::make_shared<Regions>();
  return on_call<tester::RegisterMemory>(
             [regions](tester::RegisterMemory& call) { regions->latest = call.extent.address; }) +
         on_result<tester::Keys>([regions](const QpFacts& /*qp*/, tester::Keys& keys) {
           regions->keys[regions->latest] = keys.l_key;
         }) +
         on_call<tester::PostSend>([regions](tester::PostSend& call) {
           if (const auto after = regions->keys.upper_bound(call.request.address);
               after != regions->keys.begin()) {
             call.request.l_key = std::prev(after)->second;
           }
         });
}

}  // namespace

std::vector<Mutant> host_mutants() {
  return {
      {"rts-after-access-nak", "MRC-6.3.5-6", "A QP stays in RTS after NAK remote access error.",
       per_device(stays_rts_after_nak)},
      {"receives-not-flushed", "MRC-6.3.5-7", "The receives of a QP in ERROR get no completion.",
       on_completions([](std::vector<Completion>& all) {
         std::erase_if(all, [](const Completion& each) {
           return each.queue == Queue::receive && each.status == Status::flushed;
         });
       })},
      {"no-event", "MRC-6.3.5-9", "A QP that fails as a responder raises no event.",
       on_result<tester::QpStatus>(
           [](const QpFacts& /*qp*/, tester::QpStatus& status) { status.events.clear(); })},
      {"deregistered-key-works", "MRC-6.3.5-8", "A key goes on working after it is deregistered.",
       keeps_keys()},
      {"domain-not-checked", "MRC-6.3.5-8", "A key of another protection domain works.",
       on_call<tester::RegisterMemory>([](tester::RegisterMemory& call) { call.other_domain = false; })},
      {"l-key-not-checked", "MRC-6.2.4-6", "Any l_key will do for registered memory.",
       per_device(ignores_l_key)},
      {"receive-length-of-last-packet", "MRC-6.3.2-4", "A receive's length is at most one PMTU.",
       on_result<tester::Polled>([](const QpFacts& qp, tester::Polled& polled) {
         for (Completion& each : polled.completions) {
           each.length =
               each.length ? std::optional(std::min(*each.length, qp.connection.pmtu)) : std::nullopt;
         }
       })},
      {"nak-acknowledges-all-before", "MRC-6.2.4-4",
       "A lost request completes with success when the next gets a NAK.", nak_acknowledges_all_before()},
      {"flushed-before-cause",
       "MRC-6.2.4-5",
       "A request that runs out of retries is flushed.",
       on_completions([](std::vector<Completion>& all) {
         for (Completion& each : all) {
           each.status = each.status == Status::retry_exceeded ? Status::flushed : each.status;
         }
       }),
       {"MRC-7.4.2-2", "MRC-7.4.4-5"}},
      {"later-requests-not-flushed",
       "MRC-6.2.4-5",
       "The requests after one that has failed get an error of their own.",
       on_completions([](std::vector<Completion>& all) {
         for (Completion& each : all) {
           each.status = each.queue == Queue::send && each.status == Status::flushed ? Status::other_error
                                                                                     : each.status;
         }
       }),
       {"MRC-6.2.4-1"}},
  };
}

}  // namespace mrc::devices
