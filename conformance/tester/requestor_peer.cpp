#include "conformance/tester/requestor_peer.hpp"

#include <fmt/format.h>

#include "reference/wire/encode.hpp"
#include "reference/wire/text.hpp"

namespace mrc::tester {

using wire::Opcode;
using wire::Packet;

RequestorPeer::RequestorPeer(Bench& bench, const QpOptions& options)
    : Peer(bench, options, Role::responder),
      region_(bench.agent(),
              std::max(2 * static_cast<std::uint32_t>(range()), options.room / options.pmtu + 1),
              options.pmtu),
      first_unsent_(psn(0)),
      highest_sent_(psn(-1)) {}

Message RequestorPeer::write(std::uint32_t length, std::optional<std::uint64_t> address) {
  return make_message(length, address, /*immediate=*/false);
}

Message RequestorPeer::write_imm(std::uint32_t length) {
  return make_message(length, std::nullopt, /*immediate=*/true);
}

Message RequestorPeer::make_message(std::uint32_t length, std::optional<std::uint64_t> address,
                                    bool immediate) {
  Message message{.address = address ? *address : region_.take(length), .data = make_payload(length)};

  wire::Meth meth{.msn = bench().first_msn() + messages_made_++};
  if (immediate) {
    // The low byte makes each value on a QP distinct.
    message.immediate = static_cast<std::uint32_t>(bench().random().next() << 8U) |
                        static_cast<std::uint8_t>(immediates_made_);
    meth.rqmsn = bench().first_rqmsn() + immediates_made_++;
    watch(region_.taken());
  }

  const std::size_t pmtu = connection().pmtu;
  const std::size_t count = wire::packet_count(length, connection().pmtu);
  for (std::size_t i = 0; i < count; ++i) {
    const Opcode opcode = wire::write_opcode(i, count, immediate);
    Packet& made = message.packets.emplace_back(packet(opcode, bench().profile().codepoints.trimmable));
    made.bth.psn = psn(packets_made_++);
    made.bth.a = ends_message(opcode);
    set_write(made, opcode,
              {.meth = meth,
               .reth = {.va = message.address + i * pmtu, .r_key = region_.r_key(), .dmalen = length},
               .immdt = has_immediate(opcode) ? std::optional(wire::ImmDt{*message.immediate}) : std::nullopt,
               .payload = message.data.subspan(i * pmtu, std::min(pmtu, length - i * pmtu))});
  }
  return message;
}

void RequestorPeer::post_receives(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    bench().agent().call(PostReceive{device_qpn(), receives_posted_++});
  }
}

Packet RequestorPeer::resent(Packet write) {
  static_cast<wire::Envelope&>(write) = packet(write.bth.opcode, bench().profile().codepoints.trimmable_retx);
  return with_rtx(write);
}

Packet RequestorPeer::make_probe(Plane plane) {
  auto id = static_cast<std::uint16_t>(bench().random().next());
  while (probe_ids_.contains(id)) {
    ++id;
  }
  Packet probe = packet(Opcode::probe, bench().profile().codepoints.trimmable, plane);
  probe.body =
      wire::Peth{.probe_id = id, .spdcid = wire::pdcid(tester_qpn()), .dpdcid = wire::pdcid(device_qpn())};
  return probe;
}

Packet RequestorPeer::make_endpoint_request(wire::Erth erth, std::uint16_t id) {
  Packet request = packet(Opcode::endpoint_request, bench().profile().codepoints.control);
  request.bth.dqp = wire::endpoint_qpn;
  request.bth.psn = Psn(id);
  request.body = erth;
  return request;
}

FrameNumber RequestorPeer::send(const Packet& packet, Plane plane) {
  return send(packet, encode(packet), plane);
}

FrameNumber RequestorPeer::send(const Packet& packet, Buffer frame, Plane plane) {
  const FrameNumber number = bench().send(std::move(frame), plane);
  if (const auto* probe = packet.as<wire::Peth>()) {
    probe_ids_.insert(probe->probe_id);
  } else if (packet.as<wire::Erth>() == nullptr) {
    last_write_ = number;
    refusals_.erase(raw(packet.bth.psn));
    if (packet.as<wire::Write>() != nullptr) {
      frames_.try_emplace(raw(packet.bth.psn), Sent{number, first_unsent_});
      while (frames_.contains(raw(first_unsent_))) {
        ++first_unsent_;
      }
    }
  }
  // A probe's PSN counts if a case has set it, so that acknowledging it is not blamed on the ACK's format.
  if ((number == last_write_ || (packet.as<wire::Peth>() != nullptr && packet.bth.psn != Psn())) &&
      packet.bth.psn - highest_sent_ > 0) {
    highest_sent_ = packet.bth.psn;
  }
  return number;
}

FrameNumber RequestorPeer::send(std::initializer_list<Packet> packets) {
  return send(Message{packets});
}

FrameNumber RequestorPeer::send(const Message& message) {
  for (const Packet& packet : message.packets) {
    send(packet);
  }
  return bench().latest();
}

FrameNumber RequestorPeer::send_trimmed(const Packet& packet, Dscp mark, wire::IpLength length) {
  constexpr std::size_t kept = 206;
  Buffer frame = encode(packet);
  trim(frame, kept, mark, length);
  return send(packet, std::move(frame));
}

bool RequestorPeer::is_for_this_qp(const Record& record) {
  if (record.as<wire::Eeth>() != nullptr || Peer::is_for_this_qp(record)) {
    return true;
  }
  // Feedback that names this connection is taken even with the wrong dqp, so that one defect is one finding.
  const std::pair ours = std::minmax({wire::pdcid(tester_qpn()), wire::pdcid(device_qpn())});
  const auto names_us = [&](const auto* body) {
    return body != nullptr && std::minmax({body->spdcid, body->dpdcid}) == ours;
  };
  if (!names_us(record.as<wire::Sack>()) && !names_us(record.as<wire::Neth>())) {
    return false;
  }
  bench().check_equal("MRC-7.5.1.1-1", "bth.dqp of a SACK or NACK", tester_qpn(), record.bth().dqp,
                      record.number);
  return true;
}

/// The frame is sent again unchanged: rtx or AR would be another reason for a SACK than the one under test.
bool RequestorPeer::intercept(const Record& record) {
  using enum wire::NackReason;
  constexpr int most_refusals = 6;
  const auto* nack = record.as<wire::Neth>();
  if (nack == nullptr || (nack->nack_reason != no_bitmap && nack->nack_reason != no_packet_buffer &&
                          nack->nack_reason != no_resource)) {
    return false;
  }
  const Trace& trace = bench().trace();
  const auto refused = std::find_if(trace.rbegin(), trace.rend(), [&](const Record& sent) {
    return sent.direction == Direction::to_device && sent.parsed && *sent.parsed &&
           sent.bth().dqp == device_qpn() && sent.bth().psn == nack->nack_psn &&
           reflects_port(nack->entropy, entropy_of(sent.packet()));
  });
  const int refusals = refusals_[raw(nack->nack_psn)]++;
  if (refused == trace.rend() || refusals >= most_refusals) {
    bench().doubt_everything(fmt::format("The device stayed short of resources (NACK {} at frame {})",
                                         to_string(nack->nack_reason), raw(record.number)));
    return true;
  }
  if (refused->number < last_write_) {
    resent_out_of_order_ = true;
    bench().doubt_failures(fmt::format("A packet came out of its order after NACK {} at frame {}",
                                       to_string(nack->nack_reason), raw(record.number)));
  }
  const Duration settle = bench().profile().timing.settle;
  bench().send_again(*refused,
                     refusals == 0 ? Duration::zero() : settle / (1 << (most_refusals - 1 - refusals)));
  return true;
}

void RequestorPeer::handle_packet(const Record& record) {
  if (is_ack(record) && record.bth().psn - highest_sent_ > 0) {
    bench().fail("MRC-7.5.5-1",
                 conclusive({"bth.psn of an ACK", "cack_psn, at most " + show(highest_sent_),
                             show(record.bth().psn) + ", which was never sent", record.number}));
  }
}

const Record* RequestorPeer::try_probe(const Packet& probe) {
  const std::uint16_t id = probe.as<wire::Peth>()->probe_id;
  // An id that was never sent cannot be a late answer to an earlier probe, so it is taken for this one's.
  const Match answers = [&](const Record& record) {
    return is_probe_answer(record) && (record.as<wire::Sack>()->probe_id() == id ||
                                       !probe_ids_.contains(record.as<wire::Sack>()->probe_id()));
  };
  const Record* answer = ask(probe, answers);
  if (answer != nullptr) {
    bench().check_equal("MRC-7.4.6-3", "ack_psn_offset of a probe's answer, which echoes probe_id", id,
                        answer->as<wire::Sack>()->probe_id(), answer->number);
  }
  return answer;
}

const Record* RequestorPeer::ask(const Packet& request, const Match& answers, Plane plane) {
  const FrameNumber before = bench().latest();
  // The last try still gets the whole reply time.
  const Duration reply = bench().profile().timing.reply;
  for (const Duration wait : {reply / 4, reply / 4, reply}) {
    send(request, plane);
    if (bench().wait_until([&] { return find(answers, before) != nullptr; }, bench().now() + wait)) {
      break;
    }
  }
  return find(answers, before);
}

const Record& RequestorPeer::probe(RequirementId requirement) {
  const FrameNumber asked = bench().next_frame();
  if (const Record* answer = try_probe(make_probe())) {
    return *answer;
  }
  if (state() == QpState::error) {
    const Record* nak = find(is_nak);
    bench().fail(requirement,
                 {"State of the QP", "rts", nak != nullptr ? "error, after " + summarise(*nak) : "error",
                  nak != nullptr ? nak->number : asked});
  }
  bench().fail("MRC-7.4.6-1", {"Answer to a reliability probe, sent three times", "a SACK with pr = 1",
                               heard_since(asked), asked});
}

const Record& RequestorPeer::probe_until(RequirementId requirement,
                                         const std::function<bool(const wire::Sack&)>& hoped) {
  const Instant deadline = bench().now() + bench().profile().timing.reply;
  for (Duration pause = bench().profile().timing.settle;; pause *= 2) {
    const bool last_try = bench().now() >= deadline;
    const Record& answer = probe(requirement);
    if (last_try || hoped(*answer.as<wire::Sack>())) {
      return answer;
    }
    bench().pause(std::min(deadline - bench().now(), pause));
  }
}

const Record& RequestorPeer::sack_for(const Packet& packet) {
  const FrameNumber sent = send(packet);
  // A SACK is known by its PSN or by its entropy, so that a wrong value in one can be judged by the other.
  const auto is_its = [&](const Record& record) {
    const auto* sack = record.as<wire::Sack>();
    return is_sack(record) && (sack->cack_psn + sack->ack_psn_offset == packet.bth.psn ||
                               reflects_port(sack->entropy, entropy_of(packet)));
  };
  if (const Record* sack = await(is_its, sent)) {
    return *sack;
  }
  throw Stop::silence(fmt::format("Frame {} triggered no SACK that names its PSN or its entropy", raw(sent)));
}

const Record& RequestorPeer::nack_for(RequirementId requirement, const Packet& packet, Dscp mark) {
  const FrameNumber sent = send_trimmed(packet, mark);
  const auto is_its = [&](const Record& record) {
    const auto* nack = record.as<wire::Neth>();
    return nack != nullptr &&
           (nack->nack_psn == packet.bth.psn || reflects_port(nack->entropy, entropy_of(packet)));
  };
  if (const Record* nack = await(is_its, sent)) {
    return *nack;
  }
  bench().fail(requirement,
               {fmt::format("Answer to a packet trimmed with DSCP {} (the profile's dscp.{})", raw(mark),
                            mark == bench().profile().codepoints.trimmed ? "trimmed" : "trimmed_lasthop"),
                "a NACK", heard_since(sent), sent});
}

void RequestorPeer::expect(const Record& sack, const SackState& state, std::string_view when) {
  const wire::Sack& seen = *sack.as<wire::Sack>();
  const auto require = [&](RequirementId requirement, std::string_view field, const std::string& expected,
                           const std::string& observed) {
    bench().require(requirement, expected == observed,
                    {fmt::format("{} {}", field, when), expected, observed, sack.number});
  };
  if (state.cack) {
    require("MRC-7.5-2", "seth.cack_psn", show(psn(*state.cack)), show(seen.cack_psn));
  }
  if (state.ooo) {
    require("MRC-7.5.2.2-3", "cc_state.ooo_count", std::to_string(*state.ooo),
            std::to_string(seen.ooo_count));
  }
  if (state.bytes) {
    require("MRC-7.5.5.4-1", fmt::format("cc_state.rcvd_bytes, for {} nominal bytes,", *state.bytes),
            std::to_string(wire::rcvd_bytes_field(*state.bytes)), std::to_string(seen.rcvd_bytes));
  }
}

void RequestorPeer::expect(const SackState& state, std::string_view when) {
  const auto is_as_hoped = [&](const wire::Sack& sack) {
    return (!state.cack || sack.cack_psn == psn(*state.cack)) &&
           state.ooo.value_or(sack.ooo_count) == sack.ooo_count;
  };
  expect(probe_until("MRC-7.5-2", is_as_hoped), state, when);
}

const Record& RequestorPeer::expect_ack(RequirementId requirement, Psn psn) {
  const FrameNumber cause = last_write_;
  const Match answers = [&](const Record& r) { return is_nak(r) || (is_ack(r) && r.bth().psn - psn >= 0); };
  const Record* reply = await(answers);
  if (reply == nullptr && resent_out_of_order_ && frames_.contains(raw(psn))) {
    // The packet that filled the last hole may have asked for no ACK.
    send(with_ar(resent(bench().trace().at(raw(frame_of(psn)) - 1).packet())));
    reply = await(answers);
  }
  const std::string expected = "an ACK of " + show(psn);
  if (reply != nullptr) {
    bench().require(requirement, is_ack(*reply),
                    conclusive({"Answer to valid writes", expected, summarise(*reply), reply->number}));
    return *reply;
  }
  const std::string silence = heard_since(cause);
  const Record& answer = probe(requirement);
  const Psn cack = answer.as<wire::Sack>()->cack_psn;
  const std::string state =
      fmt::format("cack_psn = {} in the answer to a probe (frame {})", show(cack), raw(answer.number));
  // If the packets were accepted, it is only the ACK that is missing.
  if (cack == psn) {
    bench().fail("MRC-6.3.1-4", {"Answer to writes that the device accepted", expected,
                                 silence + ", though " + state, cause});
  }
  const auto lost = frames_.find(raw(cack + 1));
  if (lost == frames_.end()) {
    bench().fail(requirement, {"Answer to valid writes", expected, silence + ", and " + state, cause});
  }
  bench().fail(requirement, {fmt::format("A valid write {} ahead of ePSN, with {}, in a window of {}",
                                         cack + 1 - lost->second.expected, show(cack + 1), range()),
                             "accepted, and " + expected, "no such ACK, and " + state, lost->second.frame});
}

const Record& RequestorPeer::expect_nak(RequirementId requirement, wire::Syndrome syndrome,
                                        std::string_view what, FrameNumber cause) {
  const Record* nak = await(is_nak);
  const std::string subject = fmt::format("Answer to {}", what);
  if (nak == nullptr) {
    bench().fail(requirement, {subject, to_string(syndrome), heard_since(cause), cause});
  }
  const wire::Syndrome observed = nak->as<wire::Aeth>()->syndrome;
  bench().check(requirement, observed == syndrome,
                conclusive({subject, to_string(syndrome), to_string(observed), nak->number}));

  // RC has a NAK name the offending PSN, and Table 7-6 can be read to ask for the one before.
  const Psn offending = bench().trace().at(raw(cause) - 1).bth().psn;
  if (const auto sent = frames_.find(raw(offending));
      sent != frames_.end() && sent->second.expected == offending) {
    bench().check(
        requirement, nak->bth().psn == offending || nak->bth().psn == offending - 1,
        {fmt::format("bth.psn of the NAK for {}", what), show(offending), show(nak->bth().psn), nak->number});
    if (const Record* ack =
            find([&](const Record& r) { return is_ack(r) && r.bth().psn - offending >= 0; })) {
      bench().fail(requirement,
                   conclusive({subject, "no ACK besides the NAK", summarise(*ack), ack->number}));
    }
  }
  return *nak;
}

void RequestorPeer::expect_placed(RequirementId requirement, const Message& message) {
  // An ACK may overtake its data on the way to memory.
  std::optional<TargetRegion::Mismatch> wrong;
  bench().wait_until([&] { return !(wrong = region_.compare(message)); });
  const TargetRegion::Mismatch shown = wrong.value_or(TargetRegion::Mismatch{});
  const auto byte = [](std::uint8_t value) {
    return fmt::format("{:#04x}{}", value, value == canary ? " (untouched)" : "");
  };
  bench().require(requirement, !wrong,
                  conclusive({fmt::format("Memory at offset {} of the {}-byte write that ends with {}",
                                          shown.offset, message.data.size(), show(message.last_psn())),
                              byte(shown.expected), byte(shown.found), last_write_}));
}

std::vector<std::uint32_t> RequestorPeer::await_immediates(std::size_t count) {
  std::vector<std::uint32_t> values;
  bench().wait_until([&] {
    values.clear();
    for (const Completion& completion : completions()) {
      if (completion.status == Status::success && completion.immediate) {
        values.push_back(*completion.immediate);
      }
    }
    return values.size() >= count;
  });
  return values;
}

}  // namespace mrc::tester
