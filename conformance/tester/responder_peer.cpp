#include "conformance/tester/responder_peer.hpp"

#include <fmt/format.h>

#include "conformance/tester/copy_checks.hpp"
#include "reference/wire/text.hpp"

namespace mrc::tester {

using wire::Opcode;
using wire::Packet;

Work ResponderPeer::prepare(std::uint32_t length, bool immediate) {
  Agent& agent = bench().agent();
  const Bytes data = make_payload(length);
  const Extent local{agent.call(AllocateBuffer{length + 1}).address, length + 1};
  agent.call(WriteMemory{local.address, Buffer(data.begin(), data.end())});
  return {describe(local, length, immediate).request, data};
}

Work ResponderPeer::post_zeros(std::int32_t count) {
  const std::uint32_t length = static_cast<std::uint32_t>(count) * connection().pmtu;
  Work work =
      describe({bench().agent().call(AllocateBuffer{length}).address, length}, length, /*immediate=*/false);
  post(work);
  return work;
}

Work ResponderPeer::describe(const Extent& local, std::uint32_t length, bool immediate) {
  Random& random = bench().random();
  const std::uint64_t high_half = 1 + random.below(0x7FFF);
  const SendRequest request{
      .address = local.address,
      .length = length,
      .l_key = bench().agent().call(RegisterMemory{local}).l_key,
      // Unaligned, and just below a multiple of 2^32, so that va has to carry into its high half.
      .remote_address = (high_half << 32U) - 1 - random.below(connection().pmtu),
      .r_key = MemoryKey{static_cast<std::uint32_t>(random.next())},
      .immediate = immediate ? std::optional(static_cast<std::uint32_t>(random.next())) : std::nullopt};
  return {request};
}

void ResponderPeer::post(Work& work) {
  work.request.id = posted_++;
  submit(work);
}

void ResponderPeer::submit(Work& work) {
  work.first_psn = psn(packets_posted_);
  work.count = static_cast<std::int32_t>(wire::packet_count(work.request.length, connection().pmtu));
  packets_posted_ += work.count;
  r_keys_.insert(work.request.r_key);
  bench().agent().call(PostSend{device_qpn(), work.request});
}

Work ResponderPeer::post(std::uint32_t length, bool immediate) {
  Work work = prepare(length, immediate);
  post(work);
  return work;
}

Work ResponderPeer::post_part(const Work& earlier, std::uint32_t length) {
  Work work{earlier.request, earlier.data.first(length)};
  work.request.length = length;
  post(work);
  return work;
}

bool ResponderPeer::is_for_this_qp(const Record& record) {
  return record.as<wire::Erth>() != nullptr || Peer::is_for_this_qp(record);
}

void ResponderPeer::handle_packet(const Record& record) {
  if (record.as<wire::Write>() != nullptr) {
    handle_write(record);
  } else if (answers_ == Answers::nothing || is_lost(record)) {
    record.fate = Record::Fate::lost;
  } else if (record.as<wire::Peth>() != nullptr) {
    send_sack(record);
  } else if (record.as<wire::Erth>() != nullptr) {
    bench().send(make_response(bench(), record, reply_plane(record), connection().peer_service_time),
                 reply_plane(record));
  }
}

void ResponderPeer::handle_write(const Record& record) {
  check_ts_flag(record);
  Records& seen = copies_[record.bth().psn - psn(0)];
  const bool first = seen.empty();
  if (!first) {
    check_copy(bench(), *seen.front(), record);
  }
  distinct_ += first ? 1U : 0U;
  if (ends_message(record.opcode)) {
    message_ends_.insert(record.bth().psn - psn(0));
  }
  !first&& seen.front()->bth().rtx && !record.bth().rtx ? seen.push_front(&record) : seen.push_back(&record);
  writes_.push_back(&record);
  highest_seen_ = record.bth().psn - highest_seen_ > 0 ? record.bth().psn : highest_seen_;
  record.fate = Record::Fate::lost;
  if (first && may_trim()) {
    send_nack(record, answers_ == Answers::after_a_trim ? sparing_nack : wire::NackReason::trimmed);
  } else if (answers_ != Answers::nothing && answers_ != Answers::probes_only && !is_lost(record)) {
    accept(record);
    record.fate = Record::Fate::arrived;
  }
}

/// The retry counter may be the QP's (7.4.2), and a device whose API cannot set it gets only a few NACKs in a
/// row.
bool ResponderPeer::may_trim() const {
  constexpr int few = 4;
  return (answers_ == Answers::after_a_trim || answers_ == Answers::after_a_path_trim) &&
         (connection().retry.exponential == RetryPolicy::forever || nacks_in_a_row_ < few);
}

FrameNumber ResponderPeer::send_reply(const Packet& reply, const Record& request) {
  const auto* sack = reply.as<wire::Sack>();
  const auto* nack = reply.as<wire::Neth>();
  if (nack != nullptr ? nack->nack_reason == wire::NackReason::trimmed : sack->m != wire::PathMark::none) {
    last_signal_ = bench().now();
  }
  nacks_in_a_row_ += nack != nullptr ? 1 : 0;
  if (nack != nullptr && is_trim(nack->nack_reason) && request.fate != Record::Fate::held) {
    request.fate = Record::Fate::trimmed;
  }
  return send_filtered(reply, reply_plane(request));
}

FrameNumber ResponderPeer::send_filtered(Packet reply, Plane plane) {
  if (filter_ && !filter_(reply)) {
    bench().remark(summarise(reply), /*is_lost_frame=*/true);
    return bench().latest();
  }
  return bench().send(reply, plane);
}

/// The place of a key that was posted shows whether there is a TSETH. Were the flag wrong, every later field
/// would be misread.
void ResponderPeer::check_ts_flag(const Record& record) {
  const Bytes after_bth =
      (*record.parsed)->inner.last(datagram_size(record.packet()) - wire::udp_header_size - wire::Bth::size);
  const auto has_key_if = [&](bool tseth) {
    const Bytes reth = after_bth.subspan(wire::Meth::size + (tseth ? wire::Tseth::size : 0));
    return reth.size() >= wire::Reth::size &&
           r_keys_.contains(wire::read_header<wire::Reth>(reth.data()).r_key);
  };
  const bool ts = record.bth().ts;
  if (has_key_if(ts)) {
    bench().check("MRC-6.2.2.1-2", true, {});
  } else if (has_key_if(!ts)) {
    bench().fail("MRC-6.2.2.1-2",
                 conclusive({"bth.ts, by where the RETH is", ts ? "0" : "1", ts ? "1" : "0", record.number}));
  }
}

bool ResponderPeer::take_in(const Record& write) {
  write.fate = write.fate == Record::Fate::lost ? Record::Fate::held : write.fate;
  const std::int32_t before = in_order();
  const bool ack_due = reception_.take_in(write.packet());
  nacks_in_a_row_ = in_order() > before ? 0 : nacks_in_a_row_;
  return ack_due;
}

void ResponderPeer::acknowledge(const Record& trigger, bool ack_due) {
  send_sack(trigger);
  if (ack_due && in_order() > 0 && answers_ != Answers::sacks_only) {
    // On the plane of the SACK, so that it cannot overtake that.
    send_ack(psn(in_order() - 1), wire::Syndrome::ack, reply_plane(trigger));
  }
}

void ResponderPeer::accept(const Record& write) {
  if (write.bth().psn - psn(0) >= 0) {
    acknowledge(write, take_in(write));
  }
}

void ResponderPeer::accept_all(const Record& trigger, const Record* except) {
  bool ack_due = false;
  for (const Record* write : waiting()) {
    ack_due = (write != except && take_in(*write)) || ack_due;
  }
  acknowledge(trigger, ack_due);
}

Records ResponderPeer::waiting() const {
  Records latest;
  for (auto entry = copies_.lower_bound(in_order()); entry != copies_.end(); ++entry) {
    if (!entry->second.empty() && !reception_.has(entry->first)) {
      latest.push_back(entry->second.back());
    }
  }
  return latest;
}

Plane ResponderPeer::reply_plane(const Record& request) const {
  return plane_shift_ == 0 ? request.plane
                           : static_cast<Plane>((raw(request.plane) + plane_shift_) % bench().planes());
}

void ResponderPeer::lose(Psn psn) {
  lost_ = psn;
  lose_if(
      [psn](const Record& record) { return record.as<wire::Write>() != nullptr && record.bth().psn == psn; });
}

void ResponderPeer::recover() {
  const Record& late = await_packet(lost_.value());
  lost_.reset();
  lose_if({});
  accept(late);
}

void ResponderPeer::resume() {
  answers_ = Answers::everything;
  for (const Record* write : waiting()) {
    accept(*write);
  }
}

Packet ResponderPeer::make_sack(const Record& request) {
  Packet reply = reception_.make_sack(request, reply_plane(request));
  if (wire::Sack& sack = *reply.as<wire::Sack>(); edit_) {
    edit_(request, sack);
    reply.bth.psn = sack.pr ? Psn() : sack.cack_psn;
  }
  return reply;
}

std::uint32_t ResponderPeer::messages_before(std::int32_t end) const {
  return static_cast<std::uint32_t>(std::distance(message_ends_.begin(), message_ends_.lower_bound(end)));
}

FrameNumber ResponderPeer::send_ack(Psn acknowledged, wire::Syndrome syndrome, Plane plane) {
  const std::uint32_t messages = messages_before(acknowledged - psn(0) + (is_positive(syndrome) ? 1 : 0));
  return send_filtered(reception_.make_ack(acknowledged, {syndrome, messages}, plane), plane);
}

void ResponderPeer::send_empty_write() {
  if (!region_) {
    region_.emplace(bench().agent(), 1, 1);
  }
  Packet write = packet(Opcode::write_only, bench().profile().codepoints.trimmable);
  write.bth.psn = connection().rq_psn + writes_sent_;
  write.bth.a = true;
  set_write(write, Opcode::write_only,
            {.meth = {.msn = bench().first_msn() + writes_sent_++},
             .reth = {.va = region_->extent().address, .r_key = region_->r_key()}});
  bench().send(write);
}

Packet ResponderPeer::make_nack(const Record& write, wire::NackReason reason) {
  return reception_.make_nack(write, reason, reply_plane(write));
}

Records ResponderPeer::originals() const {
  Records firsts;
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
  throw Stop::silence(fmt::format("The device did not send {}; its writes run from {} to {} ({})", for_what,
                                  show(originals().front()->bth().psn), show(originals().back()->bth().psn),
                                  completed));
}

const Record& ResponderPeer::await_packet(Psn wanted) {
  // A device with a small window needs many round trips, so each new packet renews the wait.
  while (copies(wanted).empty()) {
    const std::size_t known = distinct_;
    if (!bench().wait_until([&] { return distinct_ > known; }, bench().now() + patience())) {
      give_up_waiting(show(wanted));
    }
  }
  return *copies(wanted).back();
}

std::vector<Records> ResponderPeer::await_messages() {
  std::vector<Records> messages(posted_);
  std::int32_t position = 0;
  for (Records& message : messages) {
    do {
      await_packet(psn(position));
      message.push_back(copies_[position++].front());
    } while (!ends_message(message.back()->bth().opcode));
  }
  return messages;
}

void ResponderPeer::await_completions() {
  await_packet(psn(packets_posted_ - 1));
  // Each packet that is resent renews the wait.
  for (std::int32_t known = -1; known < in_order() && in_order() < packets_posted_;) {
    known = in_order();
    bench().wait_until([&] { return in_order() > known; }, bench().now() + patience());
  }
  // The agent is asked only when there can be news.
  if (in_order() < packets_posted_ || !bench().wait_until([&] { return completions().size() >= posted_; })) {
    throw Stop::silence("The device did not complete the requests that the case needed it to");
  }
}

void ResponderPeer::await_quiet() {
  if (const Duration skip = bench().skip_time(connection().retry); last_signal_ && skip > Duration::zero()) {
    bench().pause(*last_signal_ + skip - bench().now());
  }
  for (std::size_t seen = SIZE_MAX; seen != distinct_; bench().settle()) {
    seen = distinct_;
  }
}

bool ResponderPeer::await_stop(Psn hoped) {
  // Each new packet renews the wait, lest a slow device be taken to have stopped.
  for (std::size_t seen = SIZE_MAX; seen != distinct_ && highest_seen_ - hoped < 0;) {
    seen = distinct_;
    bench().wait_until([&] { return distinct_ > seen; }, bench().now() + patience());
  }
  await_quiet();
  return highest_seen_ - hoped >= 0;
}

Duration ResponderPeer::patience() const {
  // Two timeouts in a row, each as long as RC allows.
  const RetryPolicy& retry = connection().retry;
  return bench().profile().timing.reply + (last_signal_ ? bench().skip_time(retry) : Duration::zero()) +
         (retry.timeout < RetryPolicy::max_timeout ? 8 * ack_timeout(retry.timeout) : Duration::zero());
}

const Record* ResponderPeer::try_new_write(const std::function<bool()>& enough, Instant deadline) {
  Work work = prepare(8);
  work.request.id = own_request;
  submit(work);
  const Records& sent = copies(work.first_psn);
  bench().wait_until([&] { return !sent.empty() || enough(); }, deadline);
  return sent.empty() ? nullptr : sent.front();
}

bool ResponderPeer::has_used_every_ev() const {
  std::set<Ev> used;
  for (const Record* request : heard()) {
    used.insert(path_of(*request));
  }
  const std::optional<EvProfile>& profile = connection().ev_profile;
  return used.size() >= (profile ? profile->count : bench().facts().default_evs);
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
  // A lost frame can fail a request, flush it or keep it waiting, but not give it another outcome.
  const bool is_beyond_loss = std::ranges::any_of(observed, [&](const Completion& one) {
    return one.id >= statuses.size() ||
           (one.status != statuses[one.id] && statuses[one.id] != Status::success &&
            one.status != Status::retry_exceeded && one.status != Status::flushed);
  });
  bench().require(
      requirement, std::is_permutation(observed.begin(), observed.end(), expected.begin(), expected.end()),
      conclusive({fmt::format("Completions after {}", what), to_string(expected), to_string(observed), cause},
                 is_beyond_loss || observed.size() > expected.size()));
}

}  // namespace mrc::tester
