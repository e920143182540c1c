#include "harness/io/frames/order.hpp"

#include "conformance/monitor/observed_packet.hpp"

namespace mrc::frames {

void Order::add(const capture::Record& record) {
  constexpr std::size_t most_hosts = 4096;
  wire::Envelope envelope;
  if (find_layers(record, layout_, envelope, room_) || layout_.at.bth >= layout_.link.frame.size() ||
      !is_mrc(wire::Opcode{layout_.link.frame[layout_.at.bth]})) {
    return;
  }
  late_frames_ += record.time + monitor::skew < latest_ ? 1U : 0U;
  latest_ = std::max(latest_, record.time);
  Steps& host =
      hosts_[hosts_.size() < most_hosts || hosts_.contains(envelope.ip.src) ? envelope.ip.src : IpAddress()];
  if (last_host_ != nullptr && last_host_ != &host) {
    host.in = std::min(host.in, record.time - last_);
    last_host_->out = std::min(last_host_->out, record.time - last_);
    ++host.runs;
  }
  last_host_ = &host;
  last_ = record.time;
}

std::optional<Duration> Order::clock_offset() const {
  for (const auto& [address, steps] : hosts_) {
    const auto [back, forward] = std::minmax(steps.in, steps.out);
    if (steps.runs >= 2 && back < -monitor::skew && forward >= -back - monitor::skew / 2) {
      return -back;
    }
  }
  return std::nullopt;
}

}  // namespace mrc::frames
