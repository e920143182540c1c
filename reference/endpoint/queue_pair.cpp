#include "reference/endpoint/queue_pair.hpp"

#include <fmt/format.h>

#include <utility>

#include "reference/endpoint/ev_profile.hpp"
#include "reference/endpoint/requestor.hpp"
#include "reference/endpoint/responder.hpp"

namespace mrc::endpoint {
namespace {

using wire::Opcode;

/// RC's largest message.
constexpr std::uint32_t max_message = 1U << 31U;

void check_nscc(const NsccConfig& nscc) {
  const auto is_fraction = [](double value) { return value >= 0 && value <= 1; };
  const auto is_size = [](std::optional<double> value) { return !value || (*value >= 0 && *value < 1e12); };
  if (nscc.base_rtt <= Duration::zero() || nscc.target_delay.value_or(nscc.base_rtt) <= Duration::zero() ||
      !is_fraction(nscc.gamma) || !is_fraction(nscc.max_md_jump) || !is_size(nscc.eta) || !is_size(nscc.fi) ||
      !is_size(nscc.fi_scale)) {
    throw Refused(
        "NSCC needs a base_rtt and a target_delay above 0, gamma and max_md_jump from 0 to 1, and eta, fi "
        "and fi_scale from 0 to 1e12");
  }
}

void check_requestor(const Connection& connection, const Settings& settings) {
  expect_within("mpr", connection.mpr, 1, settings.max_mpr);
  expect_within("max_wimm", connection.max_wimm, 0, settings.max_wimm);
  expect_within("timeout", connection.retry.timeout, 0, RetryPolicy::max_timeout);
  expect_within("the linear retry count", connection.retry.linear, 0, RetryPolicy::max_linear);
  expect_within("the exponential retry count", connection.retry.exponential, 0, RetryPolicy::forever);
}

/// RC's rule: the low 15 bits agree, and one side at least is a full member.
constexpr bool p_keys_match(std::uint16_t a, std::uint16_t b) {
  return ((a ^ b) & 0x7FFF) == 0 && ((a | b) & 0x8000) != 0;
}

/// What would be RC's read responses and atomic acknowledge. No request of MRC's asks for them.
constexpr bool is_unused_response(Opcode opcode) {
  return (raw(opcode) >= 0xCD && raw(opcode) <= 0xD0) || raw(opcode) == 0xD2;
}

}  // namespace

void QueuePair::expect_state(QpState needed) const {
  if (state_ != needed) {
    throw Refused(
        fmt::format("QP {} is in state {}, not {}", raw(context_->qpn), name(state_), name(needed)));
  }
}

QueuePair::QueuePair(Nic& nic, Qpn qpn, Seed seed)
    : context_(std::make_unique<Context>(Context{nic, qpn})), seed_(seed) {}

QueuePair::~QueuePair() = default;

void QueuePair::set_options(const QpOptions& options) {
  context_->options = options;
}

void QueuePair::set_penalty(WindowPenalty penalty) {
  responder().set_penalty(penalty);
}

void QueuePair::set_mpr(std::uint8_t mpr) {
  responder().set_mpr(mpr);
}

const Counters& QueuePair::counters() const {
  return context_->counters;
}

EvSet* QueuePair::evs() {
  return context_->evs ? &*context_->evs : nullptr;
}

std::uint64_t QueuePair::window() const {
  return requestor_ ? requestor_->window() : 0;
}

std::optional<EvState> QueuePair::ev_state(const Ev& ev) const {
  for (std::size_t i = 0; context_->evs && i < context_->evs->size(); ++i) {
    if (const auto id = static_cast<EvId>(i); context_->evs->path(id).ev == ev) {
      return context_->evs->state(id);
    }
  }
  return std::nullopt;
}

void QueuePair::to_init() {
  expect_state(QpState::reset);
  state_ = QpState::init;
}

void QueuePair::to_rtr(const Connection& connection, const NextHops& next_hops) {
  expect_state(QpState::init);
  const Settings& settings = context_->settings();
  if (!is_valid_pmtu(connection.pmtu)) {
    throw Refused(fmt::format("pmtu is {}, not 256, 512, 1024, 2048 or 4096", connection.pmtu));
  }
  expect_within("mpr_dest", connection.mpr_dest, 1, settings.max_mpr);
  expect_within("max_wimm_dest", connection.max_wimm_dest, 0, settings.max_wimm);
  check_requestor(connection, settings);
  expect_within("the number of next hops", next_hops.size(), 1, settings.macs.size());
  if (connection.dynamic_mpr && !settings.dynamic_mpr) {
    throw Refused("this device has no dynamic MPR");
  }
  check_nscc(connection.nscc.value_or(settings.nscc));
  const EvProfile& profile = connection.ev_profile ? *connection.ev_profile : settings.ev_profile;
  const std::vector<Path> paths = make_paths(profile, next_hops, seed_);
  check_addresses(settings, connection.peer_address);

  context_->connection = connection;
  context_->evs.emplace(paths, settings.strict_evs && !connection.ev_profile ? 0 : profile.min_active,
                        derive(seed_, "order"));
  responder_ = std::make_unique<Responder>(*context_);
  state_ = QpState::rtr;
  handle_ports(all_planes);
}

void QueuePair::to_rts() {
  expect_state(QpState::rtr);
  requestor_ = std::make_unique<Requestor>(*context_);
  state_ = QpState::rts;
}

void QueuePair::to_rts(const Connection& connection) {
  expect_state(QpState::rtr);
  check_requestor(connection, context_->settings());
  Connection& own = context_->connection;
  own.sq_psn = connection.sq_psn;
  own.mpr = connection.mpr;
  own.max_wimm = connection.max_wimm;
  own.retry = connection.retry;
  own.peer_trim_nack = connection.peer_trim_nack;
  own.peer_service_time = connection.peer_service_time;
  to_rts();
}

void QueuePair::to_error() {
  if (requestor_) {
    requestor_->flush();
  }
  for (const std::uint64_t id : std::exchange(context_->receives, {})) {
    context_->complete({Queue::receive, id, Status::flushed});
  }
  requestor_.reset();
  responder_.reset();
  context_->evs.reset();
  context_->failed = false;
  context_->nic.scheduler.remove(context_->qpn);
  state_ = QpState::error;
}

void QueuePair::to_reset() {
  to_error();
  context_->completions.clear();
  state_ = QpState::reset;
}

void QueuePair::post_send(const SendRequest& request) {
  if (state_ == QpState::error) {
    context_->complete({Queue::send, request.id, Status::flushed});
    return;
  }
  expect_state(QpState::rts);
  expect_within("length", request.length, 0, max_message);
  const auto data = request.length == 0
                        ? MutableBytes()
                        : context_->nic.memory.find(request.l_key, request.address, request.length,
                                                    Access::local, context_->options.domain);
  if (!data) {
    throw Refused(fmt::format("l_key {} does not cover {} bytes at {:#x}", raw(request.l_key), request.length,
                              request.address));
  }
  requestor_->post(request, *data);
  settle();
}

void QueuePair::post_receive(std::uint64_t id) {
  if (state_ == QpState::reset) {
    expect_state(QpState::init);
  }
  if (state_ == QpState::error) {
    context_->complete({Queue::receive, id, Status::flushed});
  } else {
    context_->receives.push_back(id);
  }
}

std::vector<Completion> QueuePair::poll_completions() {
  return std::exchange(context_->completions, {});
}

bool QueuePair::p_key_matches(const wire::Bth& bth) const {
  const bool reliability =
      bth.opcode == Opcode::sack || bth.opcode == Opcode::nack || bth.opcode == Opcode::probe;
  return p_keys_match(bth.p_key, context_->settings().p_key) ||
         (reliability && bth.p_key == context_->settings().control_p_key);
}

Responder& QueuePair::responder() {
  if (!responder_) {
    expect_state(QpState::rts);
  }
  return *responder_;
}

std::optional<IpAddress> QueuePair::peer() const {
  return responder_ ? std::optional(context_->connection.peer_address) : std::nullopt;
}

void QueuePair::set_ev_denied(const Ev& ev, bool denied) {
  responder();
  context_->evs->set_denied(ev, denied);
  settle();
}

void QueuePair::handle_ports(std::optional<PlaneSet> peer_ports) {
  peer_ports_ = peer_ports.value_or(peer_ports_);
  if (context_->evs) {
    context_->evs->set_planes(context_->nic.ports_up & peer_ports_);
    settle();
  }
}

void QueuePair::handle_packet(const Arrival& arrival) {
  if (peer() == arrival.packet.ip.src && p_key_matches(arrival.packet.bth)) {
    dispatch(arrival);
    settle();
  }
}

void QueuePair::dispatch(const Arrival& arrival) {
  const Opcode opcode = arrival.packet.bth.opcode;
  if (arrival.packet.as<wire::Trimmed>() != nullptr) {
    // Nothing but a write has a PSN that a NACK could name.
    if (is_write(opcode)) {
      responder_->handle_trimmed(arrival);
    }
  } else if (opcode == Opcode::ack || opcode == Opcode::sack || opcode == Opcode::nack) {
    if (requestor_) {
      requestor_->handle_response(arrival.time, arrival.packet);
    }
  } else if (opcode == Opcode::probe) {
    responder_->handle_probe(arrival);
  } else if (!is_unused_response(opcode)) {
    responder_->handle_request(arrival);
  }
}

void QueuePair::handle_timeout(Instant now) {
  if (requestor_) {
    requestor_->handle_timeout(now);
    settle();
  }
}

std::optional<Outgoing> QueuePair::poll_transmit(Instant now, PlaneSet free) {
  std::optional<Outgoing> outgoing = requestor_->poll_transmit(now, free);
  if (outgoing) {
    settle();
  }
  return outgoing;
}

void QueuePair::settle() {
  if (context_->failed) {
    to_error();
  } else if (requestor_) {
    context_->nic.scheduler.update(context_->qpn, requestor_->ready(), requestor_->poll_timeout());
  }
}

}  // namespace mrc::endpoint
