#include "reference/endpoint/queue_pair.hpp"

#include <fmt/core.h>

#include <utility>

namespace mrc::endpoint {
namespace {

using wire::Opcode;

/// RC's largest message.
constexpr std::uint32_t max_message = 1U << 31U;

void expect_within(std::string_view what, unsigned value, unsigned least, unsigned most) {
  if (value < least || value > most) {
    throw Refused(fmt::format("{} is {}, outside {}..{}", what, value, least, most));
  }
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
    throw Refused(fmt::format("QP {} is in state {}, not {}", raw(context_.qpn), name(state_), name(needed)));
  }
}

void QueuePair::to_init() {
  expect_state(QpState::reset);
  state_ = QpState::init;
}

void QueuePair::to_rtr(const Connection& connection) {
  expect_state(QpState::init);
  const Settings& settings = context_.settings;
  if (!is_valid_pmtu(connection.pmtu)) {
    throw Refused(fmt::format("pmtu is {}, not 256, 512, 1024, 2048 or 4096", connection.pmtu));
  }
  if (connection.peer_address.is_v4() != settings.address.is_v4()) {
    throw Refused(fmt::format("{} cannot reach {}: the IP versions differ", to_string(settings.address),
                              to_string(connection.peer_address)));
  }
  expect_within("mpr_dest", connection.mpr_dest, 1, settings.max_mpr);
  expect_within("max_wimm_dest", connection.max_wimm_dest, 0, settings.max_wimm);
  peer_address_ = connection.peer_address;
  responder_.emplace(context_, connection);
  state_ = QpState::rtr;
}

void QueuePair::to_rts(const Connection& connection, MacAddress next_hop) {
  expect_state(QpState::rtr);
  expect_within("mpr", connection.mpr, 1, context_.settings.max_mpr);
  expect_within("max_wimm", connection.max_wimm, 0, context_.settings.max_wimm);
  expect_within("timeout", connection.retry.timeout, 0, RetryPolicy::max_timeout);
  expect_within("the linear retry count", connection.retry.linear, 0, RetryPolicy::max_linear);
  expect_within("the exponential retry count", connection.retry.exponential, 0, RetryPolicy::forever);
  requestor_.emplace(context_, connection, next_hop, seed_);
  state_ = QpState::rts;
}

void QueuePair::to_error() {
  if (requestor_) {
    requestor_->flush();
  }
  for (const std::uint64_t id : std::exchange(context_.receives, {})) {
    context_.completions.push_back({Queue::receive, id, Status::flushed});
  }
  requestor_.reset();
  responder_.reset();
  context_.failed = false;
  state_ = QpState::error;
}

void QueuePair::to_reset() {
  to_error();
  context_.completions.clear();
  state_ = QpState::reset;
}

void QueuePair::post_send(const SendRequest& request) {
  if (state_ == QpState::error) {
    context_.completions.push_back({Queue::send, request.id, Status::flushed});
    return;
  }
  expect_state(QpState::rts);
  expect_within("length", request.length, 0, max_message);
  const auto data = request.length == 0
                        ? MutableBytes()
                        : context_.memory.find(request.l_key, request.address, request.length, Access::local);
  if (!data) {
    throw Refused(fmt::format("l_key {} does not cover {} bytes at {:#x}", raw(request.l_key), request.length,
                              request.address));
  }
  requestor_->post(request, *data);
}

void QueuePair::post_receive(std::uint64_t id) {
  if (state_ == QpState::reset) {
    expect_state(QpState::init);
  }
  if (state_ == QpState::error) {
    context_.completions.push_back({Queue::receive, id, Status::flushed});
  } else {
    context_.receives.push_back(id);
  }
}

std::vector<Completion> QueuePair::poll_completions() {
  return std::exchange(context_.completions, {});
}

bool QueuePair::p_key_matches(const wire::Bth& bth) const {
  const bool reliability =
      bth.opcode == Opcode::sack || bth.opcode == Opcode::nack || bth.opcode == Opcode::probe;
  return p_keys_match(bth.p_key, context_.settings.p_key) ||
         (reliability && bth.p_key == context_.settings.control_p_key);
}

void QueuePair::handle_packet(Instant now, Plane plane, const wire::Packet& packet) {
  if (responder_ && packet.ip.src == peer_address_ && p_key_matches(packet.bth)) {
    dispatch(now, plane, packet);
    if (context_.failed) {
      to_error();
    }
  }
}

void QueuePair::dispatch(Instant now, Plane plane, const wire::Packet& packet) {
  const Opcode opcode = packet.bth.opcode;
  if (packet.as<wire::Trimmed>() != nullptr) {
    // Nothing but a write has a PSN that a NACK could name.
    if (is_write(opcode)) {
      responder_->handle_trimmed(plane, packet);
    }
  } else if (opcode == Opcode::ack || opcode == Opcode::sack || opcode == Opcode::nack) {
    if (requestor_) {
      requestor_->handle_response(now, packet);
    }
  } else if (opcode == Opcode::probe) {
    responder_->handle_probe(plane, packet);
  } else if (!is_unused_response(opcode)) {
    responder_->handle_request(plane, packet);
  }
}

void QueuePair::handle_timeout(Instant now) {
  if (requestor_) {
    requestor_->handle_timeout(now);
    if (context_.failed) {
      to_error();
    }
  }
}

std::optional<Outgoing> QueuePair::poll_transmit(Instant now) {
  return requestor_ ? requestor_->poll_transmit(now) : std::nullopt;
}

std::optional<Instant> QueuePair::poll_timeout() const {
  return requestor_ ? requestor_->poll_timeout() : std::nullopt;
}

}  // namespace mrc::endpoint
