#include "conformance/monitor/host/timer_model.hpp"

#include <fmt/format.h>

#include "reference/wire/text.hpp"

namespace mrc::monitor {

Duration TimerModel::doubled(std::int64_t times) const {
  const std::int64_t exponent = qp_.terms.retry.timeout + std::max<std::int64_t>(times, 0);
  return ack_timeout(static_cast<unsigned>(std::min<std::int64_t>(exponent, RetryPolicy::max_timeout)));
}

/// A NACK counts as a retry, and starts the timer afresh (7.4.4). Table 7-1 can be read to double even that
/// wait.
Duration TimerModel::next_timeout() const {
  return doubled(is_afresh_ ? 1 : std::int64_t{retries_} + 1 - qp_.terms.retry.linear);
}

void TimerModel::handle_reply(const ObservedPacket& reply) {
  silence_.reset();
  last_reply_ = reply.time;
  retries_ += reply.as<wire::Neth>() != nullptr ? 1U : 0U;
}

void TimerModel::handle_write(const ObservedPacket& write, bool is_lone) {
  const bool is_known = !qp_.facts.device.api_lacks(calls::retry_counts) && qp_.out.is_fair;
  if (!is_lone || !is_known) {
    silence_.reset();
  } else if (silence_ && write.bth().rtx) {
    ++silence_->resends;
    check_longest(write);
    check_shortest(write);
    silence_->last_copy = write.time;
  } else {
    silence_ = {write.time, write.time};
  }
  is_afresh_ = is_lone && nacked_ && write.time - *nacked_ <= qp_.rules.config().settle;
  retries_ += write.bth().rtx && !nacked_ ? 1U : 0U;
  nacked_.reset();
}

/// A device that has taken all its EVs for bad sends nothing (9.3.1). An explicit profile keeps one active.
void TimerModel::check_longest(const ObservedPacket& write) const {
  if (!qp_.terms.ev_profile || qp_.terms.ev_profile->mode != EvMode::listed ||
      qp_.terms.ev_profile->min_active == 0) {
    return;
  }
  const Duration wait = write.time - silence_->last_copy;
  const Duration most = longest(next_timeout());

  const RequirementId later =
      silence_->resends > 2 ? RequirementId("MRC-7.4.2-1") : RequirementId("MRC-7.4.1-1");
  qp_.check(is_afresh_ ? RequirementId("MRC-7.4.4-8") : later,
            wait <= most + qp_.rules.config().settle + qp_.facts.uncertainty(), [&] {
              return Claim{fmt::format("Wait before retry {} of a packet that gets no reply (timeout {})",
                                       silence_->resends, to_string(doubled(0))),
                           "at most " + to_string(most), to_string(wait), write.origin.frame};
            });
}

/// Fast loss detection is free to send one copy before the timer does (6.2.3).
void TimerModel::check_shortest(const ObservedPacket& write) const {
  const std::int64_t linear = qp_.terms.retry.linear;
  const std::int64_t timeouts = std::int64_t{silence_->resends} - 1;
  Duration least{};
  for (std::int64_t retry = 1; retry <= timeouts; ++retry) {
    least += shortest(doubled(retry - linear - 1));
  }
  const Duration elapsed = write.time - silence_->start;
  const bool is_linear = timeouts <= linear + 1 || elapsed < timeouts * shortest(doubled(0));
  // A reply that was still on its way may have caused one too.
  if (timeouts > 0 && (!last_reply_ || silence_->start - *last_reply_ > qp_.rules.config().reply)) {
    qp_.check(is_linear ? RequirementId("MRC-7.4.1-1") : RequirementId("MRC-7.4.2-1"),
              elapsed + qp_.facts.uncertainty() >= least, [&] {
                return Claim{
                    fmt::format(
                        "Time for {} retries of a packet that gets no reply (timeout {}, {} linear retries)",
                        silence_->resends, to_string(doubled(0)), linear),
                    "at least " + to_string(least), to_string(elapsed), write.origin.frame};
              });
  }
}

}  // namespace mrc::monitor
