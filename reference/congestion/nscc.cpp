#include "reference/congestion/nscc.hpp"

#include <algorithm>
#include <cmath>

namespace mrc::congestion {
namespace {

using namespace std::chrono_literals;

/// The defaults are those of 100 Gb/s and 12 us, scaled to the network at hand.
constexpr double reference_bdp = 150'000;
constexpr Duration reference_rtt = 12us;

/// UET leaves these two open. The values are those published for the consortium's simulator.
constexpr double delay_weight = 0.0125;
constexpr Duration negligible_delay = 1us;

double ns(Duration duration) {
  return static_cast<double>(duration.count());
}

double scaling_a(const NsccConfig& config, const Link& link) {
  return bytes_per_ns(link.rate) * ns(config.base_rtt) / reference_bdp;
}

}  // namespace

NsccParameters::NsccParameters(const NsccConfig& config, const Link& link)
    : mtu(link.mtu),
      bytes_per_ns(mrc::bytes_per_ns(link.rate)),
      base_rtt(config.base_rtt),
      target(config.target_delay.value_or(link.trimming ? base_rtt * 3 / 4 : base_rtt)),
      max_cwnd(config.max_cwnd),
      // 4 a b MTU / target, where b is target / 12 us.
      alpha(4 * scaling_a(config, link) * mtu / ns(reference_rtt)),
      fi(config.fi.value_or(5 * scaling_a(config, link) * mtu)),
      eta(config.eta.value_or(0.15 * scaling_a(config, link) * mtu)),
      fi_scale(config.fi_scale.value_or(0.25 * scaling_a(config, link))),
      gamma(config.gamma),
      max_md_jump(config.max_md_jump),
      disable_qa(config.disable_qa),
      qa_gate(config.qa_gate),
      qa_threshold(config.qa_threshold.value_or(link.trimming ? Duration::max() : 4 * target)),
      adjust_bytes(config.adjust_bytes_threshold.value_or(8 * link.mtu)),
      adjust_period(config.adjust_period_threshold.value_or(base_rtt)) {}

double NsccParameters::max_window(Duration rtt) const {
  return std::max(max_cwnd.value_or(1.5 * bytes_per_ns * ns(rtt)), mtu);
}

Nscc::Nscc(const NsccParameters& parameters) : p_(parameters), base_rtt_(p_.base_rtt), cwnd_(max_window()) {}

void Nscc::set_window(double bytes) {
  cwnd_ = std::clamp(bytes, p_.mtu, max_window());
}

void Nscc::learn_base_rtt(Duration rtt) {
  base_rtt_ = std::min(base_rtt_, rtt);
}

void Nscc::average_in(Duration delay) {
  average_delay_ns_ += delay_weight * (ns(delay) - average_delay_ns_);
}

void Nscc::handle_ack(const Ack& ack) {
  bytes_ignored_ += ack.newly_received;
  bytes_since_fulfil_ += ack.newly_received;
  achieved_ += ack.newly_received;
  apply_penalty(ack);
  if (!ack.rtt) {
    return;
  }

  learn_base_rtt(*ack.rtt);
  const Duration delay = *ack.rtt - base_rtt_;
  // A long delay without a mark is one slow path, or a queue that has since drained.
  average_in(!ack.marked && delay > p_.target ? base_rtt_ / 4 : delay);
  if (quick_adapt(ack.now, ack.marked, delay > p_.qa_threshold, ack.in_flight)) {
    return;
  }

  // Table 8-1. A mark with a short delay is left to path selection.
  const auto bytes = static_cast<double>(ack.newly_received);
  if (ack.marked && delay >= p_.target) {
    decrease(ack.now);
  } else if (!ack.marked && ack.penalty == 0) {
    if (delay >= p_.target) {
      increase_ += p_.fi * bytes;
    } else {
      increase_below_target(delay, bytes);
    }
  }
  fulfil(ack.now);
}

void Nscc::handle_nack(const Nack& nack) {
  if (nack.rtt) {
    learn_base_rtt(*nack.rtt);
  }
  if (!nack.trimmed) {
    return;
  }
  average_in(p_.base_rtt);  // The packet met a full queue.
  bytes_ignored_ += nack.size;
  trim_seen_ = true;
  if (!quick_adapt(nack.now, /*marked=*/true, /*has_cause=*/true, nack.in_flight)) {
    set_window(cwnd_ - nack.size);
  }
}

void Nscc::handle_loss(std::uint32_t size) {
  bytes_ignored_ += size;
  set_window(cwnd_ - size);
}

/// 7.5.1, and 3.6.13.6.
void Nscc::apply_penalty(const Ack& ack) {
  if (ack.penalty > 0) {
    saved_cwnd_ = saved_cwnd_.value_or(cwnd_);
    const std::uint64_t cut = ack.penalty * ack.newly_received / 128;
    // Only the first penalty gives up the unused part of the window. The later ones would find the room that
    // the cuts themselves have made, and a penalty of 64 would leave nothing where it is to leave half.
    const double used =
        penalised_ ? cwnd_ : std::min(cwnd_, static_cast<double>(ack.in_flight + ack.newly_received));
    set_window(used - static_cast<double>(cut));
  } else if (ack.restore && saved_cwnd_) {
    set_window(*saved_cwnd_);
    saved_cwnd_.reset();
  }
  penalised_ = ack.penalty > 0;
}

/// Under heavy congestion, sets the window to what one period really delivered. True if that has dealt with
/// the event.
bool Nscc::quick_adapt(Instant now, bool marked, bool has_cause, std::uint64_t in_flight) {
  if (p_.disable_qa) {
    return false;
  }
  bool claimed = marked && bytes_ignored_ < bytes_to_ignore_;
  if (!claimed && (!period_end_ || now >= *period_end_)) {
    claimed = period_end_ && (has_cause || trim_seen_) &&
              static_cast<double>(achieved_) < std::ldexp(max_window(), -p_.qa_gate);
    if (claimed) {
      set_window(static_cast<double>(achieved_));
      bytes_to_ignore_ = in_flight;
      bytes_ignored_ = 0;
      trim_seen_ = false;
    }
    achieved_ = 0;
    period_end_ = now + base_rtt_ + p_.target;
  }
  if (claimed) {
    increase_ = 0;
    bytes_since_fulfil_ = 0;
  }
  return claimed;
}

/// The proportional increase or, after a whole window without delay, the fast one.
void Nscc::increase_below_target(Duration delay, double bytes) {
  const bool negligible = delay < negligible_delay;
  bytes_without_delay_ = negligible ? bytes_without_delay_ + bytes : 0;
  fast_mode_ = negligible && (fast_mode_ || bytes_without_delay_ > cwnd_);
  if (fast_mode_) {
    set_window(cwnd_ + p_.fi_scale * bytes);
  } else {
    increase_ += p_.alpha * bytes * ns(p_.target - delay);
  }
}

/// The multiplicative decrease, at most once a round trip.
void Nscc::decrease(Instant now) {
  fast_mode_ = false;
  bytes_without_delay_ = 0;
  if (average_delay_ns_ > ns(p_.target) && now - last_decrease_ > base_rtt_) {
    const double excess = (average_delay_ns_ - ns(p_.target)) / average_delay_ns_;
    set_window(cwnd_ * std::max(1 - p_.gamma * excess, p_.max_md_jump));
    last_decrease_ = now;
  }
}

void Nscc::fulfil(Instant now) {
  const bool period_over = now - last_adjust_ >= p_.adjust_period;
  if (period_over || bytes_since_fulfil_ > p_.adjust_bytes) {
    set_window(cwnd_ + increase_ / cwnd_ + (period_over ? p_.eta : 0));
    last_adjust_ = period_over ? now : last_adjust_;
    increase_ = 0;
    bytes_since_fulfil_ = 0;
  }
}

}  // namespace mrc::congestion
