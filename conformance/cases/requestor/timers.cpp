// The ACK timeout and the retry counts (7.4.1, 7.4.2, 7.4.4). The tester answers nothing.
#include <cmath>
#include <utility>

#include "conformance/cases/silence.hpp"

namespace mrc::cases {
namespace {

std::uint8_t exponent(const Bench& bench, int offset = 0) {
  return static_cast<std::uint8_t>(bench.profile().timing.ack_timeout + offset);
}

void retransmission(Bench& bench, Probes probes) {
  Silence silence(bench, probes, {.timeout = exponent(bench)});
  // The answer to a probe may bring one retransmission, but no second (7.4.5).
  for (int left = probes == Probes::answered ? 2 : 1; left > 0; --left) {
    const bool resent = silence.next_wait(silence.timeout(), silence.timeout()).has_value();
    if (!resent) {
      silence.suspect_lack_of_evs();
    }
    bench.require("MRC-6.2.3-1", resent,
                  {"An unacknowledged packet", "a retransmission", to_string(silence.peer().completions()),
                   silence.frame()});
  }
  silence.peer().resume();
  silence.peer().expect_statuses("MRC-6.2.3-1", "an ACK of the retransmission", {Status::success},
                                 bench.latest());
}

void timeout_length(Bench& bench, Probes probes) {
  double least_ratio = INFINITY;
  double most_ratio = 0;
  bool is_near_bound = true;
  FrameNumber last{};
  // Eight times apart, so that no one fixed timer suits both QPs.
  for (const int offset : {-1, 2}) {
    // Idle QPs with the other timeout come before and after.
    const QpOptions other{.retry = {.timeout = exponent(bench, 1 - offset)}};
    const ResponderPeer before(bench, other);
    Silence silence(bench, probes, {.timeout = exponent(bench, offset)});
    const ResponderPeer after(bench, other);
    for (int retry = 0; retry < 2; ++retry) {
      const Verdict verdict =
          silence.check_wait("MRC-7.4.1-1", "a retry", silence.timeout(), silence.timeout());
      const double ratio = 1.0 * silence.last_wait() / silence.timeout();
      least_ratio = std::min(least_ratio, ratio);
      most_ratio = std::max(most_ratio, ratio);
      is_near_bound = is_near_bound && !is_violation(verdict) &&
                      silence.last_wait() - bench.uncertainty() > longest(silence.timeout()) * 7 / 8;
    }
    last = silence.frame();
  }
  const std::string ratios = fmt::format("{:.2f} to {:.2f} times the nominal value", least_ratio, most_ratio);
  bench.note(fmt::format("Over {}, the timer ran {}.", name(bench.encapsulation()), ratios));
  if (is_near_bound) {
    bench.warn("MRC-7.4.1-1",
               {"Waits before a retry, all at the end of the tolerance", "about 1.024 us * 2^timeout",
                ratios + ", as with InfiniBand's unit of 4.096 us", last});
  }
}

void timeout_while_receiving(Bench& bench, Probes probes) {
  Silence silence(bench, probes, {.timeout = exponent(bench, -1)});
  const Duration nominal = silence.timeout();
  if (silence.check_wait("MRC-7.4.1-1", "a retry", nominal, nominal) != Verdict::pass) {
    return;
  }

  // Requests in the other direction acknowledge nothing, and must not hold the timer back.
  const Record& last = *silence.copies().back();
  const std::string what =
      fmt::format("Wait before a retry while the QP receives writes (timeout {})", to_string(nominal));
  if (!silence.await_timer([&] { return silence.copies().back() != &last; }, nominal, nominal,
                           [&] { silence.peer().send_empty_write(); })) {
    bench.fail("MRC-7.4.1-1", {what, "at most " + to_string(longest(nominal)),
                               "no retry within " + to_string(bench.now() - last.time), last.number});
  }
  const Record& next = *silence.copies().back();
  bench.check_interval("MRC-7.4.1-1", what, next.time - last.time, std::nullopt, longest(nominal),
                       next.number);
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

void backoff(Bench& bench, Probes probes) {
  Silence silence(bench, probes, {.timeout = exponent(bench), .linear = 4, .exponential = 5});
  const Duration nominal = silence.timeout();
  for (int retry = 1; retry <= 2; ++retry) {
    if (is_violation(silence.check_wait("MRC-7.4.1-1", "a retry", nominal, nominal))) {
      throw Stop(Verdict::inconclusive, "The base timeout is wrong, so its multiples cannot be judged");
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

  Silence no_linear(bench, probes, {.timeout = exponent(bench), .linear = 0, .exponential = 5});
  check_waits(no_linear, 0, 1, 2);
}

void retry_limit(Bench& bench, Probes probes) {
  constexpr std::size_t limit = 3;
  Silence silence(bench, probes, {.timeout = exponent(bench, -1), .linear = 2, .exponential = 1});

  std::size_t timeouts = 0;
  while (timeouts <= limit && silence.next_wait(silence.timeout(), 4 * silence.timeout())) {
    ++timeouts;
  }
  // An early resend may or may not use up a retry.
  const std::size_t resends = silence.copies().size() - 1;
  if (resends < limit) {
    silence.suspect_lack_of_evs();
  }
  bench.require("MRC-7.4.2-2", timeouts == limit || resends == limit,
                {"Retransmissions with 2 linear retries and 1 exponential", fmt::to_string(limit),
                 timeouts > limit ? "more" : fmt::to_string(resends), silence.frame()});
  silence.peer().expect_statuses("MRC-7.4.2-2", "the last retry timed out", {Status::retry_exceeded},
                                 silence.frame());
  silence.peer().expect_error_state("MRC-7.4.2-2", silence.frame());
}

void timer_after_nack(Bench& bench, Probes probes) {
  Silence silence(bench, probes, {.timeout = exponent(bench), .linear = 0, .exponential = 12});
  const Records& copies = silence.copies();

  // Were these four retries to double the timer, it would run at least 16 times as long. With no linear
  // retries, twice the timeout is a fair reading of the base value.
  for (int nacks = 0; nacks < 4; ++nacks) {
    const std::size_t before = copies.size();
    silence.peer().send_nack(*copies.back(), sparing_nack);
    if (!bench.wait_until([&] { return copies.size() > before; }, bench.now() + silence.timeout() / 2)) {
      throw Stop::silence("A NACK brought no retransmission ahead of the timer");
    }
  }
  // A copy that comes too soon for the timer is fast loss detection's.
  const Record& last = *copies.back();
  if (!silence.await_timer([&] { return copies.back()->time - last.time >= shortest(silence.timeout()); },
                           silence.timeout(), 2 * silence.timeout())) {
    throw Stop::silence("The timer brought no retransmission", "requestor.timeout-retransmission");
  }
  if (copies[copies.size() - 2] != &last) {
    bench.doubt_failures("An early retransmission came in between, and may have doubled the timer");
  }
  bench.check_interval(
      "MRC-7.4.4-8", fmt::format("Wait after four NACKs, with a timeout of {}", to_string(silence.timeout())),
      copies.back()->time - last.time, std::nullopt, longest(2 * silence.timeout()), copies.back()->number);
}

EndpointRun timed(void (*body)(Bench&, Probes)) {
  return [body](Bench& bench) { with_probes_if_needed(bench, body); };
}

}  // namespace

std::vector<Case> requestor_timers() {
  return {
      {"requestor.timeout-retransmission",
       "A packet that is never acknowledged is sent again.",
       {"MRC-6.2.3-1"},
       timed(retransmission)},
      {"requestor.timeout-length",
       "The ACK timeout is 1.024 us * 2^timeout, for each QP.",
       {"MRC-7.4.1-1"},
       timed(timeout_length),
       "Errors within the tolerance: 7/8 to 3.5 times the nominal value passes, and up to 4 times warns."},
      {"requestor.timeout-while-receiving",
       "Writes in the other direction do not hold the ACK timer back.",
       {"MRC-7.4.1-1"},
       timed(timeout_while_receiving)},
      {"requestor.backoff",
       "Linear retries keep the timeout and exponential ones double it.",
       {"MRC-7.4.2-1"},
       timed(backoff),
       "The cap at 17.2 s. The tolerance of 7/8 to 4 times also hides doubling that starts two retries "
       "early."},
      {"requestor.retry-limit",
       "The QP goes to ERROR when both retry counts are spent.",
       {"MRC-7.4.2-2"},
       timed(retry_limit)},
      {"requestor.timer-after-nack",
       "Retransmissions that NACKs cause do not double the timer.",
       {"MRC-7.4.4-8"},
       timed(timer_after_nack)},
  };
}

}  // namespace mrc::cases
