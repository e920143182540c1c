// Network Signal Congestion Control, which MRC adopts from UET 1.0.1 (8.2). Numbers that start with 3.6 are
// UET's sections. That text was not available: docs/reference.md says what this is based on.
#pragma once

#include "reference/congestion/controller.hpp"
#include "reference/wire/profiles.hpp"

namespace mrc::congestion {

/// What a sender knows of its own situation.
struct Link {
  BitRate rate{};         ///< Of all its ports together.
  std::uint32_t mtu = 0;  ///< The nominal size of a full packet.
  bool trimming = true;   ///< Whether congestion shows as trim NACKs, and not as silent loss.
};

/// An NsccConfig with every default filled in. Sizes are in bytes.
struct NsccParameters {
  NsccParameters(const NsccConfig& config, const Link& link);
  /// The largest window, while the least round trip seen is `rtt`.
  double max_window(Duration rtt) const;

  double mtu;
  double bytes_per_ns;
  Duration base_rtt;
  Duration target;
  std::optional<double> max_cwnd;  ///< Empty: it follows the base RTT.
  double alpha;                    ///< Per nanosecond below the target.
  double fi;
  double eta;
  double fi_scale;
  double gamma;
  double max_md_jump;
  bool disable_qa;
  std::uint8_t qa_gate;
  Duration qa_threshold;
  std::uint64_t adjust_bytes;
  Duration adjust_period;
};

class Nscc : public Controller {
 public:
  explicit Nscc(const NsccParameters& parameters);

  std::uint64_t window() const override { return static_cast<std::uint64_t>(cwnd_); }
  void handle_ack(const Ack& ack) override;
  void handle_nack(const Nack& nack) override;
  void handle_loss(std::uint32_t size) override;

 private:
  double max_window() const { return p_.max_window(base_rtt_); }
  void set_window(double bytes);
  void learn_base_rtt(Duration rtt);
  void average_in(Duration delay);
  void apply_penalty(const Ack& ack);
  bool quick_adapt(Instant now, bool marked, bool has_cause, std::uint64_t in_flight);
  void increase_below_target(Duration delay, double bytes);
  void decrease(Instant now);
  void fulfil(Instant now);

  NsccParameters p_;
  Duration base_rtt_;
  double cwnd_;
  std::optional<double> saved_cwnd_;  ///< From before the receiver's penalty.
  bool penalised_ = false;            ///< By the latest SACK.
  double average_delay_ns_ = 0;

  /// Increases gather here, and reach the window in fulfil().
  double increase_ = 0;
  std::uint64_t bytes_since_fulfil_ = 0;
  /// These two start at the origin of time, so neither holds back a first change.
  Instant last_adjust_;
  Instant last_decrease_;
  double bytes_without_delay_ = 0;
  bool fast_mode_ = false;

  /// Quick adapt: what was delivered in this period, and how much feedback predates the last reset.
  std::optional<Instant> period_end_;
  std::uint64_t achieved_ = 0;
  bool trim_seen_ = false;
  std::uint64_t bytes_ignored_ = 0;
  std::uint64_t bytes_to_ignore_ = 0;
};

}  // namespace mrc::congestion
