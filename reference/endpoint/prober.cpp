#include "reference/endpoint/prober.hpp"

#include <utility>

#include "reference/endpoint/rtt.hpp"

namespace mrc::endpoint {

Prober::Prober(Context& context)
    : context_(context),
      base_rtt_(context.settings().probes && context.has_nscc() ? BaseRtt::waiting : BaseRtt::done) {}

void Prober::handle_progress(Instant now, bool outstanding, Duration patience) {
  silence_ = std::min(patience, longest_wait());
  silence_ends_ = outstanding && context_.settings().probes ? std::optional(now + silence_) : std::nullopt;
  silence_due_ = false;
}

void Prober::handle_loss(Instant now, EvId ev, Instant sent, Duration patience) {
  const auto retry_at =
      context_.settings().probes ? std::nullopt : std::optional(now + rest_without_probes * patience);
  context_.counters.evs_assumed_bad += context_.evs->handle_loss(now, ev, sent, retry_at) ? 1U : 0U;
}

std::optional<Prober::Sent> Prober::handle_answer(const wire::Sack& sack) {
  const auto age = static_cast<std::uint16_t>(next_id_ - 1 - sack.probe_id());
  const std::optional<Sent> sent =
      age < recent_.size() ? std::exchange(recent_[recent_.size() - 1 - age], std::nullopt) : std::nullopt;
  if (sent && sack.m != wire::PathMark::always_skip && context_.evs->handle_proof(sent->ev, sent->time)) {
    ++context_.counters.evs_recovered;
  }
  return sent;
}

void Prober::handle_feedback() {
  base_rtt_ = base_rtt_ == BaseRtt::waiting ? BaseRtt::due : base_rtt_;
}

void Prober::handle_timeout(Instant now) {
  if (resting_until_ && *resting_until_ <= now) {
    resting_until_.reset();
  }
  if (silence_ends_ && *silence_ends_ <= now) {
    silence_ends_.reset();
    silence_due_ = true;
  }
  EvSet& evs = *context_.evs;
  evs.handle_timeout(now);
  while (const auto rested =
             context_.settings().probes ? std::nullopt : evs.take_probe_due(now, all_planes, {}, {})) {
    evs.handle_proof(*rested, now);
  }
}

std::optional<Instant> Prober::poll_timeout() const {
  return earliest(earliest(silence_ends_, resting_until_), context_.evs->poll_timeout());
}

bool Prober::ready() const {
  return silence_due_ || base_rtt_ == BaseRtt::due || (!resting_until_ && context_.evs->has_probe_due());
}

std::optional<Outgoing> Prober::poll_transmit(Instant now, PlaneSet free, Duration patience,
                                              std::uint64_t window) {
  EvSet& evs = *context_.evs;
  if (const std::optional<EvId> bad =
          resting_until_ ? std::nullopt : evs.take_probe_due(now, free, patience, longest_wait())) {
    resting_until_ = now + patience / std::max<std::int64_t>(static_cast<std::int64_t>(window), 1);
    return make_probe(now, *bad, /*as_control=*/false);
  }
  const std::optional<EvId> ev = silence_due_ || base_rtt_ == BaseRtt::due ? evs.next(free) : std::nullopt;
  if (!ev) {
    return std::nullopt;
  }
  if (base_rtt_ == BaseRtt::due) {
    base_rtt_ = BaseRtt::done;
    return make_probe(now, *ev, /*as_control=*/true);  // It must not meet the data queues.
  }
  silence_due_ = false;
  silence_ = std::min(2 * silence_, longest_wait());
  silence_ends_ = now + silence_;
  return make_probe(now, *ev, /*as_control=*/false);
}

Outgoing Prober::make_probe(Instant now, EvId ev, bool as_control) {
  const Settings& settings = context_.settings();
  const Connection& connection = context_.connection;
  const Path& path = context_.evs->path(ev);
  Outgoing probe =
      as_control || settings.readings.has(Reading::probes_as_control)
          ? packet_on(path, settings, connection.peer_address, settings.codepoints.control)
          : packet_on(path, settings, connection.peer_address, context_.data_dscp(), wire::Ecn::ect0);
  probe.packet.bth.opcode = wire::Opcode::probe;
  probe.packet.bth.dqp = connection.peer_qpn;
  probe.packet.body = wire::Peth{.probe_id = next_id_++,
                                 .spdcid = wire::pdcid(context_.qpn),
                                 .dpdcid = wire::pdcid(connection.peer_qpn),
                                 .tx_timestamp = settings.timestamps ? timestamp(now) : std::uint16_t{0},
                                 .ftype = settings.timestamps ? wire::ftype_timestamp : std::uint8_t{0}};

  // There is room for two probes on every path.
  recent_.emplace_back(Sent{ev, now});
  if (recent_.size() > 2 * context_.evs->size() + 32) {
    recent_.pop_front();
  }
  ++context_.counters.probes;
  return probe;
}

}  // namespace mrc::endpoint
