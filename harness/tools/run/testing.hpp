// For tests only: a path with faults between the tester and a built-in device, in virtual time.
#pragma once

#include <map>

#include "conformance/devices/altered_device.hpp"
#include "harness/tools/run/runner.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/ip.hpp"
#include "reference/wire/ip_frame.hpp"

namespace mrc::runner::testing {

inline ExitCode exit_code(const RunResult& run) {
  return to_result(run).exit_code;
}

/// One frame on the path.
struct Hop {
  Buffer frame;
  Plane plane;
  bool to_device;
  Instant now;
  /// Preflight is over.
  bool in_cases;
  /// It goes on from case to case, so that a repeat meets other luck.
  Random& random;
  Duration delay{};
  int copies = 1;
  /// Sent back to the tester.
  std::optional<Buffer> answer = {};

  wire::ParsedEnvelope head() const { return *wire::parse_envelope(frame); }
  wire::IpHeader outermost() const {
    const wire::Envelope envelope = head().envelope;
    return envelope.outer ? envelope.outer->ip : envelope.ip;
  }
  wire::Opcode opcode() const { return wire::Opcode{frame.at(head().offsets.bth)}; }
  /// Sets a field of the outermost header, which is IPv6.
  template <class Field>
  void set(auto value) {
    Field::store(&frame.at(head().offsets.network), raw(value));
  }
  void drop_if(bool is_so) { copies = is_so ? 0 : copies; }
};

/// Each case gets its own copy, so it may keep a queue in its captures.
using Impairment = std::function<void(Hop&)>;

/// What a run's cases share.
struct PathState {
  Random random;
  bool in_cases = false;
};

class BehindPath : public devices::Device {
 public:
  BehindPath(std::unique_ptr<devices::Device> inner, std::vector<Impairment> impairments, PathState& state)
      : inner_(std::move(inner)), impairments_(std::move(impairments)), state_(state) {}

  tester::Reply execute(const tester::Call& call) override { return inner_->execute(call); }
  void handle_frame(Instant now, Plane plane, Bytes frame) override {
    cross({Buffer(frame.begin(), frame.end()), plane, true, now, state_.in_cases, state_.random});
    deliver(now);
  }
  void handle_timeout(Instant now) override {
    deliver(now);
    inner_->handle_timeout(now);
  }
  endpoint::Endpoint& core() override { return inner_->core(); }
  std::optional<Plane> poll_transmit(Instant now, Buffer& frame, PlaneSet /*free*/) override {
    collect(now);
    if (outgoing_.empty() || outgoing_.begin()->first > now) {
      return std::nullopt;
    }
    auto next = std::move(outgoing_.extract(outgoing_.begin()).mapped());
    frame = std::move(next.second);
    return next.first;
  }
  std::optional<Instant> poll_timeout() const override {
    std::optional<Instant> deadline = inner_->poll_timeout();
    for (const Queue* queue : {&incoming_, &outgoing_}) {
      deadline = earliest(deadline, queue->empty() ? std::nullopt : std::optional(queue->begin()->first));
    }
    return deadline;
  }

 private:
  using Queue = std::multimap<Instant, std::pair<Plane, Buffer>>;

  void cross(Hop hop) {
    for (const Impairment& impairment : impairments_) {
      if (hop.copies > 0 && wire::parse_envelope(hop.frame)) {
        impairment(hop);
      }
    }
    Queue& queue = hop.to_device ? incoming_ : outgoing_;
    for (int left = hop.copies; left > 0; --left) {
      queue.emplace_hint(queue.end(), hop.now + hop.delay,
                         std::pair(hop.plane, left > 1 ? hop.frame : std::exchange(hop.frame, {})));
    }
    if (hop.answer) {
      outgoing_.emplace(hop.now + hop.delay, std::pair(hop.plane, *hop.answer));
    }
  }
  void collect(Instant now) {
    for (Buffer frame; const std::optional<Plane> plane = inner_->poll_transmit(now, frame, all_planes);) {
      cross({std::exchange(frame, {}), *plane, false, now, state_.in_cases, state_.random});
    }
  }
  void deliver(Instant now) {
    for (; !incoming_.empty() && incoming_.begin()->first <= now; incoming_.erase(incoming_.begin())) {
      inner_->handle_frame(now, incoming_.begin()->second.first, incoming_.begin()->second.second);
      collect(now);
    }
  }

  std::unique_ptr<devices::Device> inner_;
  std::vector<Impairment> impairments_;
  PathState& state_;
  Queue incoming_;
  Queue outgoing_;
};

/// A built-in device in a lab.
struct Lab {
  tester::Profile device = devices::default_profile("reference");
  /// A further change to the device.
  std::optional<devices::Alteration> alteration = {};
  std::vector<Impairment> path = {};
  Wire wire = Wire::unknown;
  /// What the tester is told, if that is not `device`.
  std::optional<tester::Profile> profile = {};
  Seed seed{1};
  tester::Effort effort = tester::brief;
  /// For a test that one such verdict of a case decides: the run ends there.
  std::optional<Verdict> decisive = {};

  RunResult run(const std::string& filter = "*") const {
    PathState state{Random(seed)};
    const auto factory = [&](const devices::Attachment& attachment, Seed own) {
      std::unique_ptr<devices::Device> inner = make_device(device, attachment, own);
      if (alteration) {
        inner = std::make_unique<devices::AlteredDevice>(std::move(inner), *alteration, device);
      }
      return std::make_unique<BehindPath>(std::move(inner), path, state);
    };
    return run_suite(*make_virtual_testbed(factory, default_addressing(), wire), profile.value_or(device),
                     select_cases(filter), seed,
                     {.starting = [&](auto&&... /*unused*/) { state.in_cases = true; },
                      .is_last = [&](const RunResult& /*run*/,
                                     const CaseResult& one) { return one.verdict() == decisive; },
                      .keeps_all_frames = false},
                     {.shrink = false, .effort = effort});
  }
};

/// A token bucket of 20 Mb/s and 10 KB before a queue of 32 KB, on each plane.
inline Impairment tail_drop(bool to_device) {
  return [to_device, empty_at = std::map<Plane, Instant>()](Hop& hop) mutable {
    constexpr Duration per_byte(400);
    if (hop.to_device == to_device) {
      const Instant start = std::max(empty_at.try_emplace(hop.plane, Instant::min()).first->second,
                                     hop.now - 10'000 * per_byte);
      const Instant end = start + std::ssize(hop.frame) * per_byte;
      hop.drop_if(end - hop.now > 32'000 * per_byte);
      empty_at[hop.plane] = hop.copies > 0 ? end : start;
      hop.delay += std::max(end - hop.now, Duration::zero());
    }
  };
}

inline void fill_udp_checksum(Hop& hop) {
  const auto [envelope, at] = hop.head();
  const std::size_t udp = at.bth - wire::udp_header_size;
  wire::udp::Checksum::store(
      &hop.frame[udp], wire::udp_checksum(envelope.ip.src, envelope.ip.dst, Bytes(hop.frame).subspan(udp)));
}

/// What labs do to frames, by name.
inline const std::map<std::string, Impairment>& impairments() {
  using namespace std::chrono_literals;
  using namespace wire;
  static constexpr Codepoints points;
  static const std::map<std::string, Impairment> all{
      {"tail-drop-to-tester", tail_drop(/*to_device=*/false)},
      {"tail-drop-to-device", tail_drop(/*to_device=*/true)},
      {"plane-dies", [](Hop& h) { h.drop_if(h.in_cases && h.plane == Plane{1}); }},
      {"plane-dies-one-way", [](Hop& h) { h.drop_if(h.in_cases && h.plane == Plane{1} && !h.to_device); }},
      {"slow-plane", [](Hop& h) { h.delay += h.plane == Plane{1} ? 1ms : 0ms; }},
      {"slow-first-plane", [](Hop& h) { h.delay += h.plane == Plane{0} && h.in_cases ? 5ms : 0ms; }},
      {"long-way", [](Hop& h) { h.delay += 15ms; }},
      {"jitter", [](Hop& h) { h.delay += h.random.below(300) * 1us; }},
      {"rare-loss", [](Hop& h) { h.drop_if(h.in_cases && h.random.below(2000) == 0); }},
      {"one-dead-path", [](Hop& h) { h.drop_if(h.in_cases && h.head().envelope.udp.sport % 256 == 77); }},
      {"duplicates", [](Hop& h) { h.copies *= 2; }},
      {"some-duplicates", [](Hop& h) { h.copies *= h.random.below(20) == 0 ? 2 : 1; }},
      {"bit-errors",
       [](Hop& h) {
         h.frame[h.frame.size() - 1 - h.random.below(16)] ^= h.in_cases && h.random.below(500) == 0 ? 4U : 0U;
       }},
      {"drops-false-lengths", [](Hop& h) { h.drop_if(h.head().envelope.udp.stated_length.has_value()); }},
      {"drops-false-lengths-on-a-plane",
       [](Hop& h) { h.drop_if(h.plane == Plane{1} && h.head().envelope.udp.stated_length); }},
      {"drops-resend-class", [](Hop& h) { h.drop_if(h.outermost().dscp == points.trimmable_retx); }},
      {"drops-no-trim-class", [](Hop& h) { h.drop_if(h.outermost().dscp == points.no_trim); }},
      {"drops-marked", [](Hop& h) { h.drop_if(h.outermost().ecn == Ecn::ce); }},
      {"drops-probes", [](Hop& h) { h.drop_if(h.opcode() == Opcode::probe); }},
      {"drops-sacks-to-device", [](Hop& h) { h.drop_if(h.to_device && h.opcode() == Opcode::sack); }},
      {"drops-unknown-opcodes",
       [](Hop& h) { h.drop_if(h.opcode() < Opcode::write_first || h.opcode() == Opcode::endpoint_request); }},
      {"drops-other-ports", [](Hop& h) { h.drop_if(h.head().envelope.udp.dport != default_udp_port); }},
      {"drops-srv6", [](Hop& h) { h.drop_if(h.head().envelope.outer.has_value()); }},
      {"mtu-for-plain-writes", [](Hop& h) { h.drop_if(h.frame.size() - h.head().offsets.bth > 4136); }},
      {"clears-flow-label", [](Hop& h) { h.set<ipv6::FlowLabel>(0); }},
      {"hashes-flow-label",
       [](Hop& h) { h.set<ipv6::FlowLabel>(h.head().envelope.udp.sport * 31U % 0xFFFFF); }},
      {"clears-ecn", [](Hop& h) { h.set<ipv6::Congestion>(Ecn::not_ect); }},
      {"marks-all",
       [](Hop& h) { h.set<ipv6::Congestion>(h.outermost().ecn == Ecn::not_ect ? Ecn::not_ect : Ecn::ce); }},
      {"remarks-control",
       [](Hop& h) {
         h.set<ipv6::Codepoint>(h.outermost().dscp == points.control ? Dscp{0} : h.outermost().dscp);
       }},
      {"remarks-trims",
       [](Hop& h) {
         h.set<ipv6::Codepoint>(points.is_trimmed(h.outermost().dscp) ? Dscp{0} : h.outermost().dscp);
       }},
      {"remarks-some-data",
       [](Hop& h) {
         h.set<ipv6::Codepoint>(
             points.is_data(h.outermost().dscp) && h.random.below(50) == 0 ? Dscp{8} : h.outermost().dscp);
       }},
      {"spends-hops", [](Hop& h) { h.set<ipv6::HopLimit>(h.outermost().ttl - 3); }},
      {"fills-udp-checksum", fill_udp_checksum},
  };
  return all;
}

}  // namespace mrc::runner::testing
