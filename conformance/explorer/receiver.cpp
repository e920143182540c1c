#include "conformance/explorer/receiver.hpp"

namespace mrc::explorer {
namespace {

/// Each queue holds 256 entries or more.
constexpr std::size_t most_requests = 250;
constexpr std::size_t most_repeatable = 256;
constexpr std::size_t recent_writes = 64;
constexpr std::size_t most_held_probes = 4;

}  // namespace

void Receiver::handle(const Record& request) {
  if (request.as<wire::Peth>() != nullptr && held_probes_) {
    held_probes_->push_back(&request);
    if (held_probes_->size() > most_held_probes) {
      held_probes_->pop_front();
    }
  } else if (request.as<wire::Peth>() != nullptr) {
    send_sack(request, {});
    // Table 7-11 gives a probe an AR bit, so it may ask for an ACK that was lost.
    if (request.bth().a) {
      send_ack(request.plane, {});
    }
  } else if (const std::int64_t position = position_of(request); position >= 0 && position < posted_) {
    // A retransmission may overtake the first transmission.
    if (!reception_.has(position) && (request.bth().rtx || !unanswered_.contains(position))) {
      unanswered_[position] = &request;
    }
    waiting_.push_back(&request);
    ports_.push_back(request.packet().udp.sport);
    if (ports_.size() > recent_writes) {
      ports_.pop_front();
    }
  }
}

void Receiver::forget() {
  waiting_.clear();
  unanswered_.clear();
  arrived_.clear();
  unsacked_ = nullptr;
}

State Receiver::state() const {
  if (reception_.in_order() < posted_ &&
      raw(reception_.psn(posted_)) < raw(reception_.psn(reception_.in_order() - 1))) {
    return State::wrap;
  }
  if (reception_.out_of_order() == 0) {
    return State::in_order;
  }
  if (open_immediates_ > 0 && open_immediates_ == qp_.connection.max_wimm) {
    return State::immediates;
  }
  return reception_.out_of_order() > wire::bitmap_bits ? State::deep_hole : State::hole;
}

void Receiver::take(const Step& step) {
  switch (step.action) {
    case Action::write:
    case Action::write_imm:
      add(step);
      break;
    case Action::duplicate:
      repeat(step);
      break;
    case Action::probe:
      await_completions();
      break;
    case Action::drain:
      drain();
      break;
    case Action::fill:
      fill(step);
      break;
    case Action::bad:
      forge(step);
      break;
    case Action::fault:
      send_fatal(step);
      break;
    case Action::volume:
      take_volume(step);
      break;
    default:
      if (const Record* write = next()) {
        decide(*write, step);
      }
  }
  if (has(step, "mpr=zero") && qp_.connection.dynamic_mpr && !has_timer()) {
    bench_.pause(2 * bench_.profile().timing.settle);
    qp_.query();
  }
  if (has(step, "wait=yes")) {
    bench_.pause(qp_.moment());
    await_completions();
  }
}

void Receiver::post(SendRequest request, tester::Operation operation) {
  request.id = requests_;
  bench_.agent().call(tester::PostSend{qp_.qpn, request, operation});
  ++requests_;
  ++open_requests_;
  open_immediates_ += request.immediate ? 1U : 0U;
  posted_ += wire::packet_count(request.length, qp_.connection.pmtu);
}

/// Software must keep to the responder's WriteIMM limit (6.3.3).
void Receiver::add(const Step& step) {
  const bool immediate = step.action == Action::write_imm && qp_.connection.max_wimm > 0;
  if (open_requests_ == most_requests || (immediate && open_immediates_ == qp_.connection.max_wimm)) {
    drain();
  }
  Random& random = bench_.random();
  SendRequest request = qp_.arena.source(qp_.length_of(step));
  const std::uint64_t high_half = std::uint64_t{1 + random.below(0x7FFF)} << 32U;
  request.remote_address = pick<std::uint64_t>(
      step, "remote",
      {high_half + random.below(0x4000'0000), high_half - 1 - random.below(qp_.connection.pmtu),
       ~std::uint64_t{0} - request.length, 0});
  request.r_key = MemoryKey{
      pick<std::uint32_t>(step, "r_key", {static_cast<std::uint32_t>(random.next()), 0, 0xFFFF'FFFF})};
  request.immediate = immediate ? std::optional(qp_.immediate_of(step)) : std::nullopt;
  request.solicited = immediate && has(step, "solicited=yes") && bench_.device().controller;
  post(request);
}

Plane Receiver::plane_of(const Record& request, const Step& step) const {
  return has(step, "plane=other") ? static_cast<Plane>((raw(request.plane) + 1U) % bench_.planes())
                                  : request.plane;
}

void Receiver::send(const wire::Packet& reply, Plane plane, const Step& step) {
  wire::Packet packet = qp_.wrap(reply, step);
  if ((has(step, "bits=set") || has(qp_.opening, "habit=bits")) && reply.bth.opcode != wire::Opcode::ack) {
    set_ignored_bits(packet);
  }
  bench_.send(packet, plane);
  auto& earlier = replies_[reply.bth.opcode];
  earlier.emplace_back(packet, plane);
  if (earlier.size() > most_repeatable) {
    earlier.pop_front();
  }
}

void Receiver::send_sack(const Record& request, const Step& step) {
  const std::int64_t trigger = request.as<wire::Peth>() != nullptr ? 0 : position_of(request);
  const Plane plane = plane_of(request, step);
  wire::Packet reply = reception_.make_sack(
      request, plane,
      pick<std::optional<std::int64_t>>(step, "bitmap", {std::nullopt, reception_.in_order() - 1, trigger}));
  wire::Sack& sack = *reply.as<wire::Sack>();
  // With dynamic MPR off, any value must be ignored.
  const std::uint8_t agreed = qp_.connection.dynamic_mpr ? qp_.connection.mpr : bench_.device().mprs().back();
  mpr_ = pick<std::optional<std::uint8_t>>(step, "mpr", {mpr_, bench_.device().mpr(1), agreed, mpr_});
  sack.mpr = has(step, "mpr=zero") ? 0 : mpr_.value_or(sack.mpr);
  sack.mpr = has(qp_.opening, "habit=mpr") && !qp_.connection.dynamic_mpr ? 0xFF : sack.mpr;
  sack.m = step.action == Action::mark ? wire::PathMark::skip_once : sack.m;
  sack.rcv_cwnd_pen = pick<std::uint8_t>(step, "penalty", {0, 16, 127, 64});
  sack.r_c = has(step, "penalty=restore");
  send(reply, plane, step);
  unsacked_ = nullptr;
}

void Receiver::send_ack(Plane plane, const Step& step) {
  if (std::exchange(owes_ack_, false) && reception_.in_order() > 0) {
    send(
        reception_.make_ack(reception_.psn(reception_.in_order() - 1), {.msn = reception_.messages()}, plane),
        plane, step);
  }
}

void Receiver::send_nack(const Record& write, wire::NackReason reason, const Step& step) {
  send(reception_.make_nack(write, reason, plane_of(write, step)), plane_of(write, step), step);
  has_suggested_loss_ = has_suggested_loss_ || is_late(write);
  if (const auto latest = unanswered_.find(position_of(write));
      latest != unanswered_.end() && latest->second == &write) {
    unanswered_.erase(latest);
  }
}

void Receiver::accept(const Record& write, const Step& step) {
  const std::int64_t before = reception_.in_order();
  const bool ack_due = reception_.take_in(write.packet());
  harm_ = reception_.in_order() > before ? 0 : harm_;
  owes_ack_ = owes_ack_ || ack_due;
  unsacked_ = &write;
  unanswered_.erase(position_of(write));
  has_suggested_loss_ = has_suggested_loss_ || reception_.out_of_order() > 0 || is_late(write);
  const Plane plane = plane_of(write, step);
  if (ack_due && (has(step, "reply=ack_first") || has(step, "reply=ack"))) {
    send_ack(plane, step);
  }
  if (!has(step, "reply=ack") && !has(step, "reply=none")) {
    send_sack(write, step);
  }
  if (ack_due && has(step, "reply=both")) {
    send_ack(plane, step);
  }
  arrived_.push_back(&write);
  if (arrived_.size() > most_repeatable) {
    arrived_.pop_front();
  }
}

/// The retry counter may be the QP's (7.4.2). A few in a row keep it linear, and within any limit that an API
/// hides.
bool Receiver::may_harm() {
  const bool is_endless = qp_.connection.retry.exponential == RetryPolicy::forever && !has_timer();
  return harm_++ < (is_endless ? 60 : 6);
}

void Receiver::release_probes() {
  const std::deque<const Record*> probes = *std::exchange(held_probes_, std::nullopt);
  for (const Record* probe : probes) {
    send_sack(*probe, {});
  }
}

/// The NACK is the only evidence of the loss, since no probe is answered.
void Receiver::await_resend_alone() {
  held_probes_.emplace();
  const auto is_done = [&] { return !qp_.model().requestor.owed().answers || qp_.model().is_over(); };
  if (!qp_.await(is_done, [&] { qp_.poll(); }, patience())) {
    qp_.give_up(Role::requestor);
  }
  release_probes();
}

void Receiver::decide(const Record& write, const Step& step) {
  using enum wire::NackReason;
  if (step.action == Action::overtake) {
    waiting_.insert(waiting_.begin() + std::min<std::ptrdiff_t>(step.amount, std::ssize(waiting_)), &write);
  } else if (step.action == Action::trim && may_harm()) {
    write.fate = Record::Fate::trimmed;
    // Where the device was told that no trim NACKs come, those for other reasons still may (7.5.3).
    const wire::NackReason reason =
        pick(step, "reason",
             {trimmed, trimmed_lasthop, no_bitmap, no_packet_buffer, no_resource, psn_out_of_window});
    send_nack(write, is_trim(reason) && !qp_.connection.peer_trim_nack ? no_resource : reason, step);
    if (has(step, "wait=yes") && missing() == 1 && waiting_.empty() && unsacked_ == nullptr &&
        qp_.connection.ev_profile) {
      await_resend_alone();
    }
  } else if (step.action == Action::lose && may_harm()) {
    write.fate = Record::Fate::lost;
    has_suggested_loss_ = true;
  } else {
    accept(write, step);
  }
}

void Receiver::repeat(const Step& step) {
  if (has(step, "repeat=packet")) {
    if (!arrived_.empty()) {
      accept(*arrived_[arrived_.size() - 1 - std::min<std::size_t>(step.amount, arrived_.size() - 1)], step);
    }
    return;
  }
  using enum wire::Opcode;
  const auto& earlier = replies_[pick(step, "repeat", {sack, sack, ack, nack})];
  // A device may count a NACK that it gets twice as two retries, or as one.
  const bool is_counted =
      has(step, "repeat=nack") && (qp_.connection.retry.exponential != RetryPolicy::forever || !may_harm());
  if (!earlier.empty() && !is_counted) {
    const auto& [packet, plane] =
        earlier[earlier.size() - 1 - std::min<std::size_t>(step.amount, earlier.size() - 1)];
    bench_.send(packet, plane);
  }
}

Duration Receiver::patience() const {
  const RetryPolicy& retry = qp_.connection.retry;
  return bench_.profile().timing.reply + bench_.skip_time(retry) +
         (has_timer() ? 16 * ack_timeout(retry.timeout) : Duration::zero());
}

/// The replies that were lost come after all. A lost packet is left to the timer if that is short, and else
/// NACKed.
void Receiver::catch_up() {
  constexpr int most_timeouts = 3;
  has_suggested_loss_ = has_suggested_loss_ || (has_timer() && !unanswered_.empty());
  if (unsacked_ != nullptr) {
    has_suggested_loss_ = has_suggested_loss_ || is_late(*unsacked_);
    send_sack(*unsacked_, {});
  }
  send_ack({}, {});
  if (!unanswered_.empty() && (!has_timer() || timeouts_++ >= most_timeouts || harm_ > 2)) {
    while (!unanswered_.empty()) {
      send_nack(*unanswered_.begin()->second, wire::NackReason::no_resource);
    }
  }
}

/// How long a device rests a path that it takes for bad is its own choice. An explicit profile keeps one
/// active.
bool Receiver::may_lack_evs() const {
  constexpr std::size_t few = 8;
  const std::size_t evs = ports_.size() < recent_writes ? bench_.facts().default_evs
                                                        : std::set(ports_.begin(), ports_.end()).size();
  return !qp_.connection.ev_profile && has_suggested_loss_ &&
         (evs <= few || bench_.facts().skip_time > Duration::zero());
}

const tester::Record* Receiver::next() {
  const auto has_news = [&] { return !waiting_.empty() || qp_.model().is_over(); };
  if (waiting_.empty() && missing() > 0 && !bench_.wait_until(has_news, bench_.now() + qp_.moment())) {
    catch_up();
    if (!bench_.wait_until(has_news, bench_.now() + qp_.moment()) &&
        !qp_.await(has_news, [&] { qp_.poll(); }, patience())) {
      may_lack_evs() ? throw QpOver() : qp_.give_up(Role::requestor);
    }
  }
  qp_.expect_alive();
  if (waiting_.empty()) {
    return nullptr;
  }
  const Record* write = waiting_.front();
  waiting_.pop_front();
  return write;
}

const tester::Record& Receiver::await_position(std::int64_t position, const Step& step) {
  while (const Record* write = next()) {
    if (position_of(*write) == position) {
      return *write;
    }
    accept(*write, step);
  }
  throw QpOver();
}

void Receiver::await_completions() {
  const auto is_done = [&] { return qp_.model().is_over() || !qp_.model().requestor.owed().completions; };
  if (!qp_.await(is_done, [&] { qp_.poll(); }, bench_.profile().timing.reply)) {
    qp_.give_up(Role::requestor);
  }
  qp_.expect_alive();
}

/// Planes hand their frames over in turn, which would look like disorder.
void Receiver::drain_in_order() {
  while (const Record* write = next()) {
    waiting_.push_front(write);
    const auto first =
        std::ranges::min_element(waiting_, {}, [&](const Record* each) { return position_of(*each); });
    write = *first;
    waiting_.erase(first);
    accept(*write, {});
  }
  drain();
}

void Receiver::drain() {
  while (const Record* write = next()) {
    accept(*write, {});
  }
  catch_up();
  await_completions();
  open_requests_ = open_immediates_ = 0;
}

}  // namespace mrc::explorer
