// The receiver's steps that take more than one packet, or break a rule.
#include "conformance/explorer/receiver.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::explorer {

void Receiver::fill(const Step& step) {
  constexpr std::uint32_t most_bytes = 1U << 20U;
  const Duration settle = bench_.profile().timing.settle;
  const Connection& connection = qp_.connection;
  drain();
  if (!has(step, "mpr=same")) {
    add({Action::write, 8});
    accept(await_position(posted_ - 1), step);
  }
  // A smaller range binds only once the device has surely heard of it.
  if (connection.dynamic_mpr) {
    bench_.pause(2 * settle);
  }

  const std::int64_t hole = posted_;
  if (has(step, "depth=immediates") || has(step, "depth=requests")) {
    const bool takes_immediates = has(step, "depth=immediates");
    for (std::size_t left = takes_immediates ? std::max<std::size_t>(connection.max_wimm, 1) : 240; left > 0;
         --left) {
      add({takes_immediates ? Action::write_imm : Action::write, 4});
    }
  } else {
    const std::uint32_t window = connection.mpr * std::uint32_t{wire::mpr_unit};
    const auto packets = pick<std::uint32_t>(step, "depth", {9, wire::bitmap_bits + 3, window + 9});
    for (std::uint32_t left = std::min(packets * connection.pmtu, most_bytes); left > 0;) {
      add({Action::write, std::min(left, Arena::longest_message)});
      left -= std::min(left, Arena::longest_message);
    }
  }
  // The hole stays until the device has sent all, or stops.
  const Record* withheld = &await_position(hole);
  const auto has_news = [&] { return !waiting_.empty(); };
  const auto pass_hole = [&](std::int64_t until_missing) {
    // A device may go on sending the hole again.
    for (Instant end = bench_.now() + settle;
         missing() > until_missing && bench_.now() < end && bench_.wait_until(has_news, end);) {
      const std::int64_t before = missing();
      const Record* write = next();
      if (position_of(*write) == hole) {
        withheld = write;
      } else {
        accept(*write, {});
      }
      end = missing() < before ? bench_.now() + settle : end;
    }
  };
  // What the device then infers, it does long after the SACKs.
  if (has(step, "probes=late")) {
    held_probes_.emplace();
    pass_hole(0);
    release_probes();
  }
  pass_hole(has(step, "probes=late") ? 0 : 1);
  waiting_.push_front(withheld);
}

/// Each would complete a request, end it or hide a loss, if it counted.
void Receiver::forge(const Step& step) {
  drain();
  add({Action::write, 8});
  const Record& write = await_position(posted_ - 1);
  const bool is_ghost =
      has(step, "forge=ghost") || has(step, "forge=far_ghost") || has(step, "forge=ghost_nak");
  const bool is_nak =
      has(step, "forge=nak_icrc") || has(step, "forge=nak_p_key") || has(step, "forge=ghost_nak");
  const std::int64_t ahead = has(step, "forge=ghost") ? 1 : 2 + bench_.random().below(0x2000);

  wire::Packet reply = reception_.make_ack(write.bth().psn + (is_ghost ? ahead : 0),
                                           {is_nak ? wire::Syndrome::remote_access : wire::Syndrome::ack,
                                            reception_.messages() + (is_nak ? 0 : 1)},
                                           write.plane);
  const bool is_sack = has(step, "forge=sack_icrc") || has(step, "forge=sack_tver");
  const bool has_wrong_version =
      has(step, "forge=ack_tver") || has(step, "forge=sack_tver") || has(step, "forge=nack_tver");
  if (has(step, "forge=nack_icrc") || has(step, "forge=nack_tver")) {
    reply = reception_.make_nack(write, wire::NackReason::unexpected_event, write.plane);
  } else if (is_sack) {
    tester::Reception pretended = reception_;
    pretended.take_in(write.packet());
    reply = pretended.make_sack(write, write.plane);
  }
  reply = qp_.wrap(reply);
  const bool has_wrong_key = has(step, "forge=ack_p_key") || has(step, "forge=nak_p_key");
  reply.bth.tver = has_wrong_version ? static_cast<std::uint8_t>(1U << bench_.random().below(4)) : 0;
  reply.bth.p_key ^=
      has_wrong_key ? static_cast<std::uint16_t>(1U << bench_.random().below(15)) : std::uint16_t{0};
  bench_.send(is_ghost || has_wrong_key || has_wrong_version ? encode(reply)
                                                             : with_wrong_icrc(reply, bench_.random()),
              write.plane);

  // A ghost must be gone before its PSN is posted.
  bench_.pause(is_ghost ? bench_.profile().timing.settle : qp_.moment());
  await_completions();
  if (is_sack && waiting_.empty()) {
    send_nack(write, wire::NackReason::no_resource);
  } else {
    waiting_.push_front(&write);
  }
  drain();
}

bool Receiver::is_overdue(const Record& last_copy) const {
  return bench_.now() - last_copy.time >
         2 * monitor::longest(qp_.model().requestor.timer().next_timeout()) + bench_.profile().timing.settle;
}

/// No SACK can complete a request (7.2.1), so the device has to ask again.
void Receiver::lose_ack() {
  add({Action::write, 8});
  const Record& write = await_position(posted_ - 1);
  accept(write, with({}, "reply=sack"));
  const auto has_asked = [&] { return !waiting_.empty() || !owes_ack_; };
  while (!bench_.wait_until(has_asked, bench_.now() + bench_.profile().timing.settle)) {
    qp_.poll();
    qp_.expect_alive();
    if (is_overdue(write)) {
      qp_.give_up(Role::requestor);
    }
  }
  drain();
}

void Receiver::fall_silent(const Step& step, const std::function<void()>& meanwhile) {
  if (has(step, "silence=no_ack")) {
    lose_ack();
    return;
  }
  constexpr std::size_t most_copies = 7;
  const tester::Timing& timing = bench_.profile().timing;
  const Duration timeout = std::min(ack_timeout(qp_.connection.retry.timeout), 4 * timing.reply);
  held_probes_.emplace();
  has_suggested_loss_ = true;
  add({Action::write, 8});
  const Record* latest = &await_position(posted_ - 1);
  // With the timer parked, nothing makes up for a NACK that the device drops.
  for (int left = pick(step, "silence", {0, 4, 0, 1}); left > 0; --left) {
    send_nack(*latest, wire::NackReason::no_resource, with({}, "bits=set"));
    latest = &await_position(posted_ - 1);
  }

  // Only with the short timeout is there time to see it double.
  const std::size_t several = has(step, "timeout=short") ? pick<std::size_t>(step, "linear", {6, 4}) : 2;
  const bool is_parked = has(step, "silence=parked");
  const auto least_copies = pick<std::size_t>(step, "silence", {several, 1, several, 0});
  const Instant end = bench_.now() + (is_parked ? timing.reply : 4 * ack_timeout(timing.ack_timeout));
  while (waiting_.size() < most_copies && (bench_.now() < end || waiting_.size() < least_copies)) {
    if (is_overdue(waiting_.empty() ? *latest : *waiting_.back())) {
      may_lack_evs() ? throw QpOver() : qp_.give_up(Role::requestor);
    }
    meanwhile();
    bench_.pause(timeout / 4);
    qp_.expect_alive();
  }

  // The ACK is the first that it hears.
  accept(waiting_.empty() ? *latest : *waiting_.back(), with({}, "reply=ack"));
  waiting_.clear();
  release_probes();
  drain();
}

void Receiver::use_up_retries() {
  constexpr int most_nacks = 40;
  add({Action::write, 8});
  const bool is_bounded = has_timer() || bench_.api_lacks(tester::retry_counts);
  for (int left = is_bounded ? 3 : most_nacks; left > 0; --left) {
    send_nack(await_position(posted_ - 1), wire::NackReason::no_resource);
  }
  drain();
}

/// The reply is for the second of three requests.
void Receiver::send_fatal(const Step& step) {
  drain();
  if (has(step, "fatal=retries")) {
    use_up_retries();
    return;
  }
  add({Action::write, 8});
  const std::int64_t first = posted_;
  add({Action::write, std::min(qp_.length_of(step), 4 * qp_.connection.pmtu)});
  const std::int64_t position = first + bench_.random().below(static_cast<std::uint32_t>(posted_ - first));
  add({Action::write, 8});

  const Record* write = nullptr;
  if (has(step, "fatal=overtaken")) {
    const Record& lost = await_position(first - 1);
    const auto is_second = [&](const Record* other) { return position_of(*other) == first; };
    if (!bench_.wait_until([&] { return std::ranges::any_of(waiting_, is_second); },
                           bench_.now() + bench_.profile().timing.settle)) {
      waiting_.push_front(&lost);
      return;
    }
    write = *std::ranges::find_if(waiting_, is_second);
  } else {
    // When it is late, the NAK is all that acknowledges the first request.
    while (write == nullptr || reception_.in_order() < position) {
      const Record* arrival = next();
      if (position_of(*arrival) < position) {
        accept(*arrival, has(step, "order=late") ? with({}, "reply=sack") : Step{});
      } else if (position_of(*arrival) == position) {
        write = arrival;
      } else {
        accept(*arrival, with({}, "reply=sack"));
      }
    }
  }

  if (has(step, "fatal=unexpected")) {
    // When it is late, it is about a copy that has been replaced.
    if (has(step, "order=late")) {
      send_nack(*write, wire::NackReason::no_resource);
      await_position(position);
    }
    send_nack(*write, wire::NackReason::unexpected_event);
  } else {
    using enum wire::Syndrome;
    const wire::Syndrome syndrome =
        pick(step, "fatal", {invalid_request, remote_access, remote_operational, remote_access});
    send(reception_.make_ack(write->bth().psn, {syndrome, reception_.messages()}, write->plane),
         write->plane);
  }
  throw QpOver();
}

void Receiver::take_volume(const Step& step) {
  const bool counts_messages = has(step, "counter=messages");
  const Step message =
      counts_messages ? Step{Action::write_imm, 8} : Step{Action::write, Arena::longest_message};
  const std::int64_t batch = counts_messages ? 100 : 8;
  drain();
  for (std::int64_t done = 0; done < messages_to_wrap(step) && !bench_.monitor().has_violations();
       done += batch) {
    forget();
    bench_.forget_frames();
    for (std::int64_t i = 0; i < batch; ++i) {
      add(message);
    }
    drain();
  }
}

}  // namespace mrc::explorer
