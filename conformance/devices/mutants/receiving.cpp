// Defects in how a responder accepts, places and completes requests.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// Drops each incoming write for which `unwanted(const Transit&)` holds.
Alteration drops_writes(auto unwanted) {
  return on_ingress<Write>([unwanted](Transit& t, Write& /*write*/) { t.drop = unwanted(t); });
}

Alteration replaces_nak(Syndrome from, Syndrome to) {
  return on_egress<Aeth>(
      [=](Transit& /*t*/, Aeth& aeth) { aeth.syndrome = aeth.syndrome == from ? to : aeth.syndrome; });
}

/// Accepts packets out of order, but keeps their payload out of memory until the hole is filled.
Alteration places_in_order() {
  return on_ingress<Write>([held = std::vector<tester::WriteMemory>()](Transit& t, Write& write) mutable {
    if (t.ahead() == 0) {
      for (const tester::WriteMemory& waiting : held) {
        t.device.call(waiting);
      }
      held.clear();
    } else if (t.sound && t.ahead() > 0 && t.ahead() < t.qp.range() && !write.payload.empty()) {
      held.push_back({write.reth.va, Buffer(write.payload.begin(), write.payload.end())});
      t.scratch =
          t.device.call(tester::ReadMemory{{write.reth.va, static_cast<std::uint32_t>(write.payload.size())}})
              .data;
      write.payload = t.scratch;
    }
  });
}

/// Reports each immediate as soon as its packet has arrived, in place of the true completion.
Alteration completes_on_arrival() {
  return on_result<tester::Polled>([done = std::set<std::pair<Qpn, std::int32_t>>()](
                                       const QpFacts& qp, tester::Polled& polled) mutable {
    std::erase_if(polled.completions,
                  [](const Completion& completion) { return completion.immediate.has_value(); });
    for (const auto& [position, arrived] : qp.arrived) {
      if (arrived.immediate && done.emplace(qp.qpn, position).second) {
        polled.completions.push_back({Queue::receive, done.size() - 1, Status::success, arrived.immediate});
      }
    }
  });
}

void forget_immediate(Transit& t, Write& write) {
  t.packet.bth.opcode = starts_message(t.packet.bth.opcode) ? Opcode::write_only : Opcode::write_last;
  write.immdt.reset();
}

// 6.2.2.2 (the r_key authorises "this packet") and Table 6-14.
// Stimulus: a Write First with a good r_key, then that message's Middle or Last with an unregistered one.
// Due: NAK remote access, nothing placed. Seen: the payload is placed and the message is ACKed.
Alteration key_cached_from_first() {
  struct Open {
    Psn psn;
    Msn msn;
    Reth reth;
  };
  return on_ingress<Write>([open = std::map<Qpn, Open>()](Transit& t, Write& write) mutable {
    if (!t.sound) {
      return;
    }
    const Bth& bth = t.packet.bth;
    if (bth.opcode == Opcode::write_first) {
      open[t.qp.qpn] = {bth.psn, write.meth.msn, write.reth};
    } else if (const auto found = open.find(t.qp.qpn); found != open.end() && !starts_message(bth.opcode)) {
      const Open& first = found->second;
      const std::int64_t part = bth.psn - first.psn;
      if (write.meth.msn == first.msn && part > 0 &&
          part < packet_count(first.reth.dmalen, t.qp.connection.pmtu)) {
        write.reth.r_key = first.reth.r_key;
      }
    }
  });
}

bool is_alive(tester::Agent& device, Qpn qpn) {
  try {
    return device.call(tester::QueryQp{qpn}).state == QpState::rts;
  } catch (const Refused&) {
    return false;
  }
}

// 6.3.3 (the stash is per connection).
// Stimulus: on each of two QPs withhold the first PSN and send a WriteIMM behind it, with the same RQMSN and
// different immediates; then fill both holes. Seen: the second QP completes with the first QP's immediate.
Alteration stash_shared_by_qps() {
  struct Slot {
    const QpFacts* owner = nullptr;  // Lives until the reset that also clears this hook.
    std::int32_t position = 0;
    std::uint32_t value = 0;
  };
  return on_ingress<Write>([slots = std::array<Slot, 32>()](Transit& t, Write& write) mutable {
    if (!t.sound || !write.immdt || t.ahead() <= 0 || t.ahead() >= t.qp.range() ||
        t.qp.arrived.contains(t.position())) {
      return;
    }
    Slot& slot = slots[write.meth.rqmsn.value() % slots.size()];
    if (slot.owner != nullptr && slot.owner != &t.qp && slot.position >= slot.owner->expected &&
        is_alive(t.device, slot.owner->qpn)) {
      write.immdt->value = slot.value;
    } else {
      slot = {&t.qp, t.position(), write.immdt->value};
    }
  });
}

// 6.2.2.2. Send a WriteIMM of several packets, its length no multiple of 4, that ends on the last byte of a
// region inside a larger buffer of non-zero bytes. Read the bytes behind the region.
Alteration pad_placed() {
  return on_ingress<Write>([](Transit& t, Write& write) {
    const Bth& bth = t.packet.bth;
    const bool fresh = t.ahead() >= 0 && t.ahead() < t.qp.range() && !t.qp.arrived.contains(t.position());
    if (t.sound && fresh && bth.opcode == Opcode::write_last_imm && bth.pad != 0) {
      try {
        t.device.call(tester::WriteMemory{write.reth.va + write.payload.size(), Buffer(bth.pad, 0)});
      } catch (const Refused&) {
        // The host has no memory there.
      }
    }
  });
}

// 6.3.3, Table 6-15. With no receive posted, let a WriteIMM overtake an earlier packet, then fill the hole.
Alteration deferred_nak_syndrome() {
  return on_egress<Aeth>([](Transit& t, Aeth& aeth) {
    if (aeth.syndrome == Syndrome::remote_operational && t.cause != nullptr &&
        t.cause->bth.psn != t.packet.bth.psn) {
      aeth.syndrome = Syndrome::invalid_request;
    }
  });
}

// 7.5, and 6.3.1 rule 5. Take ePSN past the wrap, then repeat a packet from just before it.
Alteration duplicate_across_wrap() {
  return on_ingress<Write>([](Transit& t, Write& /*write*/) {
    const Psn expected = t.qp.connection.rq_psn + t.qp.expected;
    t.drop = t.sound && t.ahead() < 0 && t.packet.bth.psn.value() > expected.value();
  });
}

}  // namespace

std::vector<Mutant> receiving_mutants() {
  return {
      {"drops-out-of-order",
       "MRC-6.3.1-2",
       "A packet ahead of ePSN is dropped, as in RC.",
       drops_writes([](const Transit& t) { return t.ahead() > 0; }),
       {"MRC-6.3.1-3", "MRC-6.3-1"}},
      {"one-message-at-a-time",
       "MRC-6.3-1",
       "A First packet ahead of ePSN is dropped.",
       drops_writes(
           [](const Transit& t) { return t.ahead() > 0 && t.packet.bth.opcode == Opcode::write_first; }),
       {"MRC-6.3.1-2", "MRC-6.3.1-3"}},
      {"resent-overtaker-spoiled",
       "MRC-6.3-1",
       "A retransmission that arrives beyond a hole loses its last byte.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.sound && t.packet.bth.rtx && t.ahead() > 0 && !write.payload.empty()) {
           t.scratch.assign(write.payload.begin(), write.payload.end());
           t.scratch.back() = 0;
           write.payload = t.scratch;
         }
       }),
       {"MRC-6.3.2-2"}},
      {"sequence-nak", "MRC-6.3.5-5", "A packet ahead of ePSN is kept, but also gets a sequence NAK.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) {
         if (t.sound && t.ahead() > 0) {
           t.replies.emplace_back(t.reply(Opcode::ack)).body = Aeth{Syndrome::sequence_error};
         }
       })},
      {"places-in-order", "MRC-6.3.2-1", "Payload waits for earlier packets before it is placed.",
       places_in_order()},
      {"empty-write-not-acked", "MRC-6.3.1-4", "A write of no bytes gets no ACK.",
       on_egress<Aeth>([](Transit& t, Aeth& aeth) {
         const Write* write = t.cause != nullptr ? t.cause->as<Write>() : nullptr;
         t.drop = is_positive(aeth.syndrome) && write != nullptr && write->reth.dmalen == 0;
       })},
      {"window-one-short", "MRC-6.3.1-3", "The last PSN of the window is dropped.",
       drops_writes([](const Transit& t) { return t.ahead() == t.qp.range() - 1; })},
      {"window-at-most-512", "MRC-6.3.1-3", "No window is wider than 512 PSNs.",
       drops_writes([](const Transit& t) { return t.ahead() >= 512; })},
      {"beyond-window-acked",
       "MRC-6.3.1-6",
       "A PSN past the window is acknowledged like a duplicate.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) {
         if (t.ahead() == t.qp.range()) {
           t.packet.bth.psn = t.packet.bth.psn - (t.qp.range() + 1);
         }
       }),
       {"MRC-7.5.2.1-1"}},
      {"window-too-wide", "MRC-6.3.1-6", "The window is 128 PSNs wider than agreed.",
       on_connect([](Connection& connection) {
         connection.mpr_dest = static_cast<std::uint8_t>(std::min(connection.mpr_dest + 1, 32));
       })},
      {"window-aliases", "MRC-6.3.1-6", "A PSN past the window is taken modulo the window.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) {
         if (t.ahead() == t.qp.range()) {
           t.packet.bth.psn = t.packet.bth.psn - t.qp.range();
         }
       })},
      {"duplicate-ignored", "MRC-6.3.1-5", "A duplicate behind ePSN gets no answer.",
       drops_writes([](const Transit& t) { return t.ahead() < 0; })},
      {"old-duplicate-ignored", "MRC-6.3.1-5", "A duplicate more than a window behind ePSN gets no answer.",
       drops_writes([](const Transit& t) { return t.ahead() < -t.qp.range(); })},
      {"responder-wrap-compare",
       "MRC-7.5-1",
       "A packet that overtakes others across the wrap is taken for an old one.",
       drops_writes([](const Transit& t) {
         return t.ahead() > 0 && raw(t.packet.bth.psn) < raw(t.packet.bth.psn - t.ahead());
       }),
       {"MRC-6.3-1"}},
      {"bounds-one-over", "MRC-6.2.2.2-4", "A write may reach one byte past its region.",
       on_call<tester::RegisterMemory>(
           [](tester::RegisterMemory& call) { call.extent.length += call.remote_write ? 1 : 0; })},
      {"bounds-one-short",
       "MRC-6.2.2.2-4",
       "The last byte of a region cannot be written.",
       on_call<tester::RegisterMemory>(
           [](tester::RegisterMemory& call) { call.extent.length -= call.remote_write ? 1 : 0; }),
       {"MRC-6.3.1-3"}},
      {"icrc-not-checked", "MRC-6.3.1-1", "A packet with a wrong iCRC is accepted.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) { t.repair_icrc = true; })},
      {"icrc-checked-only-in-order", "MRC-6.3.1-1", "A packet with a wrong iCRC is accepted ahead of ePSN.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) { t.repair_icrc = t.ahead() > 0; })},
      {"tver-not-checked", "MRC-6.3.1-1", "Any transport version is accepted.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) { t.packet.bth.tver = 0; })},
      {"p-key-not-checked", "MRC-6.3.1-1", "Bit 8 of the P_Key is not compared.",
       on_ingress<Write>([](Transit& t, Write& /*write*/) { t.packet.bth.p_key |= 0x0100U; })},
      {"unknown-opcode-dropped", "MRC-6.3.5-1", "An unsupported opcode is dropped silently.",
       on_ingress<Opaque>([](Transit& t, Opaque& /*body*/) { t.drop = true; })},
      {"error-state-hidden",
       "MRC-6.3.5-1",
       "A QP never reports the ERROR state.",
       on_result<tester::QpStatus>(
           [](const QpFacts& /*qp*/, tester::QpStatus& status) { status.state = QpState::rts; }),
       {"MRC-6.3.3-2", "MRC-6.2.4-1", "MRC-7.4.4-4", "MRC-7.4.4-5", "MRC-7.4.2-2"}},
      {"access-right-not-checked", "MRC-6.3.5-2", "Any registered region can be written.",
       on_call<tester::RegisterMemory>([](tester::RegisterMemory& call) { call.remote_write = true; })},
      {"access-error-as-invalid",
       "MRC-6.3.5-2",
       "An access error gets NAK invalid request.",
       replaces_nak(Syndrome::remote_access, Syndrome::invalid_request),
       {"MRC-6.2.2.2-4"}},
      {"access-nak-psn-zero",
       "MRC-6.3.5-2",
       "NAK remote access error has PSN 0.",
       on_egress<Aeth>([](Transit& t, Aeth& aeth) {
         t.packet.bth.psn = aeth.syndrome == Syndrome::remote_access ? Psn() : t.packet.bth.psn;
       }),
       {"MRC-6.2.2.2-4"}},
      {"r-key-from-first", "MRC-6.3.5-2", "Only a message's first packet has its r_key checked.",
       on_ingress<Write>([firsts = std::map<Qpn, MemoryKey>()](Transit& t, Write& write) mutable {
         MemoryKey& first = firsts.try_emplace(t.qp.qpn, write.reth.r_key).first->second;
         first = starts_message(t.packet.bth.opcode) ? write.reth.r_key : first;
         write.reth.r_key = t.ahead() == 0 && !t.qp.arrived.empty() ? first : write.reth.r_key;
       })},
      {"late-nak-always-access",
       "MRC-6.3.5-3",
       "An error that had to wait for a hole is always an access error.",
       on_egress<Aeth>([](Transit& t, Aeth& aeth) {
         if (aeth.syndrome == Syndrome::invalid_request && t.cause != nullptr &&
             t.cause->bth.psn != t.packet.bth.psn) {
           aeth.syndrome = Syndrome::remote_access;
         }
       }),
       {"MRC-6.3.5-4"}},
      {"dmalen-not-checked", "MRC-6.3.5-3", "An Only packet's payload is not compared with dmalen.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.packet.bth.opcode == Opcode::write_only) {
           write.reth.dmalen = static_cast<std::uint32_t>(write.payload.size());
         }
       })},
      {"short-middle-accepted", "MRC-6.3.5-3", "A Middle packet may be shorter than the PMTU.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.packet.bth.opcode == Opcode::write_middle) {
           t.scratch.assign(write.payload.begin(), write.payload.end());
           t.scratch.resize(t.qp.connection.pmtu);
           write.payload = t.scratch;
         }
       })},
      {"early-immediate-lost",
       "MRC-6.3-2",
       "An immediate that overtakes its own message is delivered as 0.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.packet.bth.opcode == Opcode::write_last_imm && t.ahead() > 0) {
           write.immdt->value = 0;
         }
       }),
       {"MRC-6.3.3-1"}},
      {"completes-on-arrival",
       "MRC-6.3.2-2",
       "A WriteIMM completes when its last packet arrives.",
       completes_on_arrival(),
       {"MRC-6.3.2-4"}},
      {"immediates-in-arrival-order", "MRC-6.3.2-3",
       "Immediates that waited together are delivered last first.",
       on_result<tester::Polled>([](const QpFacts& /*qp*/, tester::Polled& polled) {
         if (!polled.completions.empty() && polled.completions.front().immediate) {
           std::reverse(polled.completions.begin(), polled.completions.end());
         }
       })},
      {"one-slot-short",
       "MRC-6.3.3-1",
       "One immediate fewer than agreed can be held.",
       on_connect([](Connection& connection) { --connection.max_wimm_dest; }),
       {"MRC-6.3.1-3"}},
      {"empty-immediate-lost",
       "MRC-6.3.3-1",
       "A WriteIMM of no bytes does not complete.",
       on_result<tester::Polled>([](const QpFacts& qp, tester::Polled& polled) {
         std::erase_if(polled.completions, [&](const Completion& completion) {
           return completion.immediate &&
                  std::any_of(qp.arrived.begin(), qp.arrived.end(), [&](const auto& entry) {
                    return entry.second.immediate == completion.immediate && entry.second.payload_size == 0;
                  });
         });
       }),
       {"MRC-6.3.2-3"}},
      {"excess-immediate-lost",
       "MRC-6.3.5-4",
       "An immediate with no slot is lost without a word.",
       on_ingress<Write>([](Transit& t, Write& write) {
         const auto held =
             std::count_if(t.qp.arrived.lower_bound(t.qp.expected), t.qp.arrived.end(),
                           [](const auto& entry) { return entry.second.immediate.has_value(); });
         if (write.immdt && held >= t.qp.connection.max_wimm_dest) {
           forget_immediate(t, write);
         }
       }),
       {"MRC-6.3.2-3"}},
      {"rnr-nak", "MRC-6.3.3-2", "A WriteIMM with no receive gets an RNR NAK, as in RC.",
       replaces_nak(Syndrome::remote_operational, Syndrome{0x2C})},
      {"trim-dscp-ignored",
       "MRC-7.5.3-1",
       "A trimmed packet is told only by its iCRC, so a whole one is processed.",
       on_ingress<Trimmed>([](Transit& t, Trimmed& /*body*/) {
         if (!t.packet.udp.stated_length) {
           t.packet.ip.dscp = t.codepoints.trimmable;
         }
       }),
       {"MRC-6.3.2-2", "MRC-7.5-3", "MRC-7.5.3-3"}},
      {"probe-uses-psn",
       "MRC-6.5.1-1",
       "A probe's PSN, unless it is 0, is marked as received.",
       on_ingress<Peth>([](Transit& t, Peth& /*probe*/) {
         if (t.packet.bth.psn != Psn()) {
           Packet empty = t.packet;
           set_write(empty, Opcode::write_only, {});
           t.extra.emplace_back(empty, Duration::zero());
         }
       }),
       {"MRC-7.5.5-1"}},
      {"blind-key-cached-from-first", "MRC-6.3.5-2",
       "Once a message's First has arrived, its other packets are checked with the First's r_key, not their "
       "own.",
       key_cached_from_first()},
      {"blind-stash-shared-by-qps", "MRC-6.3.3-1",
       "Early immediates are stashed by RQMSN alone, so one QP can complete with another's value.",
       stash_shared_by_qps()},
      {"blind-pad-placed",
       "MRC-6.2.2.2-4",
       "The pad of a Write Last with Immediate is written to memory, even past the end of the region.",
       pad_placed(),
       {"MRC-6.3-1"}},
      {"blind-deferred-nak-syndrome", "MRC-6.3.3-2",
       "A WriteIMM that waited for a hole and then finds no receive gets NAK invalid request.",
       deferred_nak_syndrome()},
      {"blind-duplicate-across-wrap", "MRC-7.5-1",
       "Once ePSN has wrapped, a duplicate from before the wrap is dropped as if it were far ahead.",
       duplicate_across_wrap()},
  };
}

}  // namespace mrc::devices
