// The ACK timeout and the retry counts (7.4.1, 7.4.2, 7.4.4). The tester answers nothing.
#include <utility>

#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// The specification gives no tolerance. A timer may run an eighth short, for a coarse tick, and up to four
/// times as long, which is RC's bound.
constexpr Duration shortest(Duration nominal) {
  return nominal * 7 / 8;
}
constexpr Duration longest(Duration nominal) {
  return 4 * nominal;
}

/// One unanswered packet, and the waits between its transmissions.
class Silence {
 public:
  Silence(Bench& bench, RetryPolicy retry)
      : bench_(bench), peer_(bench, {.retry = retry}), timeout_(ack_timeout(retry.timeout)) {
    peer_.answer(Answers::nothing);
    previous_ = &peer_.await_packet(peer_.post_write(8).first_psn);
  }

  ResponderPeer& peer() { return peer_; }
  Duration timeout() const { return timeout_; }
  const std::vector<const Record*>& copies() { return peer_.copies(peer_.psn(0)); }
  /// Fast loss detection is free to send one copy before the timer does (6.2.3). It is not a timeout.
  bool resent_early() {
    return copies().size() > 1 && copies()[1]->time - copies()[0]->time < shortest(timeout_);
  }

  /// Waits for the next timeout. Returns how long it took, or nothing if the request ended first.
  std::optional<Duration> next_wait(Duration nominal) {
    const auto wanted = [&] { return timeouts_ + (resent_early() ? 2U : 1U); };
    const Duration patience = 4 * longest(nominal) + bench_.profile().timing.reply;
    const bool reacted = bench_.wait_until(
        [&] { return copies().size() > wanted() || !peer_.completions().empty(); }, bench_.now() + patience);
    if (!reacted) {
      if (timeouts_ > 0 && peer_.heard().back()->as<Write>() == nullptr) {
        bench_.doubt_failures(
            "The device may have taken all its EVs for bad (9.3.1), as its probes went unanswered");
      }
      bench_.fail(timeouts_ == 0 ? RequirementId("MRC-6.2.3-1") : RequirementId("MRC-7.4.2-2"),
                  {fmt::format("An unacknowledged packet, {} times timed out, with a timeout of {}",
                               timeouts_, to_string(timeout_)),
                   timeouts_ == 0 ? "a retransmission" : "a retransmission or an error",
                   "neither within " + to_string(patience), frame()});
    }
    // The completion may have overtaken a last retransmission on its way to the tester.
    if (!bench_.wait_until([&] { return copies().size() > wanted(); },
                           bench_.now() + bench_.profile().timing.settle)) {
      return std::nullopt;
    }
    const Record* before = std::exchange(previous_, copies()[wanted()]);
    ++timeouts_;
    return last_wait_ = previous_->time - before->time;
  }

  /// Checks the next wait. The case is over if there is none.
  Verdict check_wait(RequirementId requirement, std::string_view which, Duration least, Duration most) {
    const std::optional<Duration> wait = next_wait(most);
    if (!wait) {
      bench_.fail("MRC-7.4.2-2", {"A request with retries left", "a retransmission",
                                  to_string(peer_.completions()), frame()});
    }
    return bench_.check_interval(
        requirement,
        fmt::format("Wait before {} (timeout {}; nominally {}, and 7/8 to 4 times that passes)", which,
                    to_string(timeout_),
                    least == most ? to_string(least) : to_string(least) + " or " + to_string(most)),
        *wait, shortest(least), longest(most), frame());
  }

  Duration last_wait() const { return last_wait_; }
  FrameNumber frame() const { return previous_->number; }

 private:
  Bench& bench_;
  ResponderPeer peer_;
  Duration timeout_;
  const Record* previous_ = nullptr;
  std::size_t timeouts_ = 0;
  Duration last_wait_{};
};

std::uint8_t exponent(const Bench& bench, int offset = 0) {
  return static_cast<std::uint8_t>(bench.profile().timing.ack_timeout + offset);
}

void retransmission(Bench& bench) {
  Silence silence(bench, {.timeout = exponent(bench)});

  const bool resent = silence.next_wait(silence.timeout()).has_value();
  bench.require("MRC-6.2.3-1", resent,
                {"An unacknowledged packet", "a retransmission", to_string(silence.peer().completions()),
                 silence.frame()});

  silence.peer().resume();
  silence.peer().expect_statuses("MRC-6.2.3-1", "an ACK of the retransmission", {Status::success},
                                 bench.latest());
}

void timeout_length(Bench& bench) {
  // Eight times apart, so that no one fixed timer suits both QPs.
  for (const int offset : {-1, 2}) {
    // Idle QPs with the other timeout come before and after.
    const QpOptions other{.retry = {.timeout = exponent(bench, 1 - offset)}};
    const ResponderPeer before(bench, other);
    Silence silence(bench, {.timeout = exponent(bench, offset)});
    const ResponderPeer after(bench, other);
    silence.check_wait("MRC-7.4.1-1", "a retry", silence.timeout(), silence.timeout());
    silence.check_wait("MRC-7.4.1-1", "a retry", silence.timeout(), silence.timeout());
    silence.peer().close();
  }
}

void timeout_while_receiving(Bench& bench) {
  Silence silence(bench, {.timeout = exponent(bench, -1)});
  if (silence.check_wait("MRC-7.4.1-1", "a retry", silence.timeout(), silence.timeout()) != Verdict::pass) {
    throw Stop(Verdict::inconclusive, "The timeout of a quiet QP was not confirmed");
  }

  // Requests in the other direction acknowledge nothing, and must not hold the timer back.
  const Record& last = *silence.copies().back();
  const Instant deadline = last.time + 2 * longest(silence.timeout());
  while (bench.now() < deadline && silence.copies().back() == &last) {
    silence.peer().send_empty_write();
    bench.pause(silence.timeout() / 4);
  }
  const Record& next = *silence.copies().back();
  bench.check_interval("MRC-7.4.1-1",
                       fmt::format("Wait before a retry while the QP receives writes (timeout {})",
                                   to_string(silence.timeout())),
                       (&next != &last ? next.time : deadline) - last.time, std::nullopt,
                       longest(silence.timeout()), next.number);
}

/// Checks the waits before retries `from` to `to`. Returns false at the first that is wrong.
bool check_waits(Silence& silence, int linear, int from, int to) {
  // The text leaves open whether doubling starts before the first exponential retry or after it.
  const auto doubled = [&](int times) { return silence.timeout() * (1 << std::max(times, 0)); };
  for (int retry = from; retry <= to; ++retry) {
    if (is_violation(silence.check_wait("MRC-7.4.2-1",
                                        fmt::format("retry {} on a QP with {} linear retries", retry, linear),
                                        doubled(retry - linear - 1), doubled(retry - linear)))) {
      return false;
    }
  }
  return true;
}

void backoff(Bench& bench) {
  Silence silence(bench, {.timeout = exponent(bench), .linear = 4, .exponential = 5});
  const Duration nominal = silence.timeout();
  for (int retry = 1; retry <= 2; ++retry) {
    if (silence.check_wait("MRC-7.4.1-1", "a retry", nominal, nominal) != Verdict::pass) {
      throw Stop(Verdict::inconclusive,
                 "The base timeout was not confirmed, so its multiples cannot be judged");
    }
  }
  const Duration base = silence.last_wait();
  if (!check_waits(silence, 4, 3, 7)) {
    return;
  }
  // A slow timer that never doubles would have stayed within every bound so far.
  bench.check_interval(
      "MRC-7.4.2-1",
      "Wait before the third exponential retry, which must be half as long again as a measured linear one",
      silence.last_wait(), base * 3 / 2, longest(8 * nominal), silence.frame());
  silence.peer().close();

  Silence no_linear(bench, {.timeout = exponent(bench), .linear = 0, .exponential = 5});
  check_waits(no_linear, 0, 1, 2);
}

void retry_limit(Bench& bench) {
  constexpr std::size_t limit = 3;
  Silence silence(bench, {.timeout = exponent(bench, -1), .linear = 2, .exponential = 1});

  std::size_t timeouts = 0;
  while (timeouts <= limit && silence.next_wait(4 * silence.timeout())) {
    ++timeouts;
  }
  // An early resend may or may not use up a retry.
  const std::size_t resends = silence.copies().size() - 1;
  bench.require("MRC-7.4.2-2", timeouts == limit || resends == limit,
                {"Retransmissions with 2 linear retries and 1 exponential", fmt::to_string(limit),
                 timeouts > limit ? "more" : fmt::to_string(resends), silence.frame()});
  silence.peer().expect_statuses("MRC-7.4.2-2", "the last retry timed out", {Status::retry_exceeded},
                                 silence.frame());
  silence.peer().expect_error_state("MRC-7.4.2-2", silence.frame());
}

void timer_after_nack(Bench& bench) {
  Silence silence(bench, {.timeout = exponent(bench), .linear = 0, .exponential = 12});
  const std::vector<const Record*>& copies = silence.copies();

  // Were these four retries to double the timer, it would run at least 16 times as long. With no linear
  // retries, twice the timeout is a fair reading of the base value.
  for (int nacks = 0; nacks < 4; ++nacks) {
    const std::size_t before = copies.size();
    silence.peer().send_nack(*copies.back(), NackReason::trimmed);
    if (!bench.wait_until([&] { return copies.size() > before; }, bench.now() + silence.timeout() / 2)) {
      throw Stop(Verdict::inconclusive, "A NACK brought no retransmission ahead of the timer");
    }
  }
  // A copy that comes too soon for the timer is fast loss detection's.
  const Record& last = *copies.back();
  if (!bench.wait_until([&] { return copies.back()->time - last.time >= shortest(silence.timeout()); },
                        bench.now() + 8 * longest(silence.timeout()))) {
    throw Stop(Verdict::inconclusive,
               "The timer brought no retransmission; see requestor.timeout-retransmission");
  }
  if (copies[copies.size() - 2] != &last) {
    bench.doubt_failures("An early retransmission came in between, and may have doubled the timer");
  }
  bench.check_interval(
      "MRC-7.4.4-8", fmt::format("Wait after four NACKs, with a timeout of {}", to_string(silence.timeout())),
      copies.back()->time - last.time, std::nullopt, longest(2 * silence.timeout()), copies.back()->number);
}

}  // namespace

std::vector<Case> requestor_timers() {
  return {
      {"requestor.timeout-retransmission",
       "A packet that is never acknowledged is sent again.",
       {"MRC-6.2.3-1"},
       retransmission},
      {"requestor.timeout-length",
       "The ACK timeout is 1.024 us * 2^timeout, for each QP.",
       {"MRC-7.4.1-1"},
       timeout_length,
       "Errors within the tolerance: 7/8 to 4 times the nominal value passes."},
      {"requestor.timeout-while-receiving",
       "Writes in the other direction do not hold the ACK timer back.",
       {"MRC-7.4.1-1"},
       timeout_while_receiving},
      {"requestor.backoff",
       "Linear retries keep the timeout and exponential ones double it.",
       {"MRC-7.4.2-1"},
       backoff,
       "The cap at 17.2 s. The tolerance of 7/8 to 4 times also hides doubling that starts two retries "
       "early."},
      {"requestor.retry-limit",
       "The QP goes to ERROR when both retry counts are spent.",
       {"MRC-7.4.2-2"},
       retry_limit},
      {"requestor.timer-after-nack",
       "Retransmissions that NACKs cause do not double the timer.",
       {"MRC-7.4.4-8"},
       timer_after_nack},
  };
}

}  // namespace mrc::cases
