#include "conformance/bench/responder_peer.hpp"

#include <fmt/core.h>

#include "conformance/bench/copy_checks.hpp"

namespace mrc::bench {

using wire::Opcode;
using wire::Packet;

Work ResponderPeer::post(std::uint32_t length, bool immediate) {
  Agent& agent = bench().agent();
  Random& random = bench().random();
  const Bytes data = make_payload(length);
  const Extent local{agent.call(AllocateBuffer{length + 1}).address, length + 1};
  agent.call(WriteMemory{local.address, Buffer(data.begin(), data.end())});
  const SendRequest request{
      .id = posted_++,
      .address = local.address,
      .length = length,
      .l_key = agent.call(RegisterMemory{local}).l_key,
      // Unaligned, and just below a multiple of 2^32, so that va has to carry into its high half.
      .remote_address =
          (std::uint64_t{1 + random.below(0x7FFF)} << 32U) - 1 - random.below(connection().pmtu),
      .r_key = MemoryKey{static_cast<std::uint32_t>(random.next())},
      .immediate = immediate ? std::optional(static_cast<std::uint32_t>(random.next())) : std::nullopt};
  const auto count = static_cast<std::int32_t>(wire::packet_count(length, connection().pmtu));
  const Work work{request, data, psn(packets_posted_), count};
  packets_posted_ += count;
  agent.call(PostSend{device_qpn(), request});
  return work;
}

void ResponderPeer::handle_packet(const Record& record) {
  if (record.as<wire::Peth>() != nullptr && answers_ != Answers::nothing) {
    send_sack(record);
  } else if (record.as<wire::Write>() != nullptr) {
    std::vector<const Record*>& seen = copies_[record.bth().psn - psn(0)];
    const bool first = seen.empty();
    check_copy(bench(), first ? nullptr : seen.front(), record);
    distinct_ += first ? 1U : 0U;
    seen.push_back(&record);
    if (answers_ == Answers::after_a_trim && first) {
      send_nack(record, wire::NackReason::trimmed);
    } else if (record.bth().psn != lost_ && answers_ != Answers::nothing) {
      accept(record);
    }
  }
}

void ResponderPeer::accept(const Record& write) {
  const std::int32_t position = write.bth().psn - psn(0);
  if (position < 0) {
    return;
  }
  const bool fresh = accepted_.insert(position).second;
  received_bytes_ += fresh ? nominal_size(write.packet()) : 0;
  bool ack_due = !fresh;
  for (; accepted_.contains(in_order_); ++in_order_) {
    const wire::Bth& bth = copies_[in_order_].back()->bth();
    ack_due = ack_due || bth.a || ends_message(bth.opcode);
  }
  send_sack(write);
  if (ack_due && in_order_ > 0 && answers_ != Answers::sacks_only) {
    send_ack(psn(in_order_ - 1));
  }
}

void ResponderPeer::recover() {
  const Record& late = await_packet(lost_.value());
  lost_.reset();
  accept(late);
}

void ResponderPeer::resume() {
  answers_ = Answers::everything;
  for (const Record* write : originals()) {
    if (!accepted_.contains(write->bth().psn - psn(0))) {
      accept(*copies(write->bth().psn).back());
    }
  }
}

void ResponderPeer::send_sack(const Record& request) {
  const Packet& cause = request.packet();
  const auto* probe = cause.as<wire::Peth>();
  const std::int32_t cack = in_order_ - 1;
  const std::int32_t highest = accepted_.empty() ? cack : *accepted_.rbegin();
  const std::int32_t base = std::max(cack, highest - (wire::bitmap_bits - 1));
  wire::Sack sack{
      .m = cause.ip.ecn == wire::Ecn::ce ? wire::PathMark::skip_once : wire::PathMark::none,
      .pr = probe != nullptr,
      .ack_psn_offset =
          static_cast<std::int16_t>(probe != nullptr ? probe->probe_id : cause.bth.psn - psn(cack)),
      .entropy = reflect(entropy_of(cause), bench().dialect(OpenPoint::entropy_halves)),
      .cack_psn = psn(cack),
      .sack_offset = static_cast<std::int16_t>(base - cack),
      .tx_timestamp = request_timestamp(cause).value_or(0),
      .ooo_count = static_cast<std::uint16_t>(accepted_.size() - static_cast<std::size_t>(in_order_)),
      .rcvd_bytes = wire::rcvd_bytes_field(received_bytes_)};
  const Reading order = bench().dialect(OpenPoint::bitmap_order);
  for (auto at = accepted_.lower_bound(base); at != accepted_.end(); ++at) {
    sack.sack_bitmap |= wire::bitmap_bit(*at - base, order);
  }
  set_pdcids(sack, device_qpn(), tester_qpn(), bench().dialect(OpenPoint::pdcid_order));

  Packet reply = packet(Opcode::sack, bench().profile().codepoints.control, request.plane);
  reply.bth.psn = probe != nullptr ? Psn() : sack.cack_psn;
  reply.bth.rtx = cause.bth.rtx;
  reply.body = sack;
  bench().send(reply, request.plane);
}

std::uint32_t ResponderPeer::messages_before(std::int32_t end) const {
  return static_cast<std::uint32_t>(
      std::count_if(copies_.begin(), copies_.lower_bound(end), [](const auto& entry) {
        return !entry.second.empty() && ends_message(entry.second.front()->bth().opcode);
      }));
}

FrameNumber ResponderPeer::send_ack(Psn acknowledged, wire::Syndrome syndrome) {
  Packet reply = packet(Opcode::ack, bench().profile().codepoints.control);
  reply.bth.psn = acknowledged;
  reply.body = wire::Aeth{syndrome, messages_before(acknowledged - psn(0) + (is_positive(syndrome) ? 1 : 0))};
  return bench().send(reply);
}

Packet ResponderPeer::make_nack(const Record& write, wire::NackReason reason) {
  const Packet& cause = write.packet();

  wire::Neth nack{.nack_reason = reason,
                  .entropy = reflect(entropy_of(cause), bench().dialect(OpenPoint::entropy_halves)),
                  .nack_psn = cause.bth.psn,
                  .tx_timestamp = request_timestamp(cause).value_or(0)};
  set_pdcids(nack, device_qpn(), tester_qpn(), bench().dialect(OpenPoint::pdcid_order));

  Packet reply = packet(Opcode::nack, bench().profile().codepoints.control);
  reply.bth.psn = cause.bth.psn;
  reply.bth.rtx = cause.bth.rtx;
  reply.body = nack;
  if (is_trim(reason)) {
    reply.udp.stated_length = udp_length(cause);
  }
  return reply;
}

std::vector<const Record*> ResponderPeer::originals() const {
  std::vector<const Record*> firsts;
  for (const auto& [position, records] : copies_) {
    if (!records.empty()) {
      firsts.push_back(records.front());
    }
  }
  return firsts;
}

void ResponderPeer::give_up_waiting(std::string_view for_what) {
  const std::string completed = to_string(completions());
  if (originals().empty()) {
    throw Stop(Verdict::error, fmt::format("The device sent no write after one was posted ({})", completed));
  }
  throw Stop(
      Verdict::inconclusive,
      fmt::format("The device did not send {}; its writes run from {} to {} ({})", for_what,
                  show(originals().front()->bth().psn), show(originals().back()->bth().psn), completed));
}

const Record& ResponderPeer::await_packet(Psn wanted) {
  // A device with a small window needs many round trips, so each new packet renews the wait.
  while (copies(wanted).empty()) {
    const std::size_t known = distinct_;
    if (!bench().wait_until([&] { return distinct_ > known; })) {
      give_up_waiting(show(wanted));
    }
  }
  return *copies(wanted).back();
}

std::vector<std::vector<const Record*>> ResponderPeer::await_messages() {
  std::vector<std::vector<const Record*>> messages(posted_);
  std::int32_t position = 0;
  for (std::vector<const Record*>& message : messages) {
    do {
      await_packet(psn(position));
      message.push_back(copies_[position++].front());
    } while (!ends_message(message.back()->bth().opcode));
  }
  return messages;
}

void ResponderPeer::await_completions() {
  await_packet(psn(packets_posted_ - 1));
  if (!bench().wait_until([&] { return completions().size() >= posted_; })) {
    throw Stop(Verdict::inconclusive, "The device did not complete the requests that the case needed it to");
  }
}

void ResponderPeer::expect_statuses(RequirementId requirement, std::string_view what,
                                    const std::vector<Status>& statuses, FrameNumber cause) {
  std::vector<Completion> expected;
  expected.reserve(statuses.size());
  for (const Status status : statuses) {
    expected.push_back({Queue::send, expected.size(), status});
  }
  bench().wait_until([&] { return completions().size() >= expected.size(); });
  const std::vector<Completion>& observed = completions();
  bench().require(
      requirement, std::is_permutation(observed.begin(), observed.end(), expected.begin(), expected.end()),
      {fmt::format("Completions after {}", what), to_string(expected), to_string(observed), cause});
}

}  // namespace mrc::bench
