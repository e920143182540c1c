#include "conformance/tester/bench.hpp"

#include <fmt/format.h>

#include <utility>

#include "reference/wire/feedback.hpp"

#include "conformance/monitor/host/host_monitor.hpp"
#include "conformance/tester/monitor_trace.hpp"

namespace mrc::tester {
namespace {

/// Shows the monitor each call that is carried out, and the journal each call.
class MonitoredAgent : public Agent {
 public:
  MonitoredAgent(Agent& inner, Recorder& recorder, monitor::HostMonitor& monitor, const DeviceFacts& facts)
      : inner_(inner), recorder_(recorder), monitor_(monitor), facts_(facts) {}

  Reply execute(const Call& call) override {
    const auto* connect = std::get_if<ConnectQp>(&call);
    if (connect == nullptr || connect->connection.retry.timeout != RetryPolicy::max_timeout) {
      return carry_out(call);
    }
    ConnectQp parked = *connect;
    parked.connection.retry.timeout = facts_.parked_timeout;
    return carry_out(parked);
  }

 private:
  Reply carry_out(const Call& call) try {
    Reply reply = inner_.execute(call);
    monitor_.handle(call, reply, recorder_.now());
    recorder_.log(AgentCall{call, reply});
    return reply;
  } catch (const Refused& refusal) {
    recorder_.log(AgentCall{call, refusal.what()});
    throw;
  }

  Agent& inner_;
  Recorder& recorder_;
  monitor::HostMonitor& monitor_;
  const DeviceFacts& facts_;
};

std::unique_ptr<monitor::HostMonitor> make_monitor(const IpAddress& address, const DeviceFacts& facts,
                                                   std::function<Duration()> uncertainty) {
  const Profile& profile = facts.profile;
  const bool answers_ev_probes = !profile.readings.has(Reading::ev_probes_ignored) ||
                                 facts.readings_seen.contains(Reading::answers_as_control) ||
                                 facts.readings_seen.contains(Reading::answers_as_data);
  return std::make_unique<monitor::HostMonitor>(
      monitor::HostFacts{address, facts.device, profile.udp_port, profile.p_key, profile.control_p_key,
                         answers_ev_probes, profile.sprays_by_default, facts.bare_cable,
                         std::move(uncertainty)},
      monitor::MonitorConfig{.codepoints = profile.codepoints,
                             .readings = profile.readings,
                             .reply = profile.timing.reply,
                             .settle = profile.timing.settle,
                             .skew = profile.timing.scale.of(monitor::skew)});
}

}  // namespace

Bench::Bench(const Fixture& fixture, const DeviceFacts& facts, Seed seed, Sequence sequence)
    : Recorder(fixture.planes, fixture.clock, facts.profile, seed),
      fixture_(fixture),
      facts_(facts),
      sequence_(std::move(sequence)),
      udp_port_(facts.profile.udp_port),
      monitor_(make_monitor(fixture.addressing.device, facts, [this] { return uncertainty(); })),
      agent_(std::make_unique<MonitoredAgent>(*fixture.agents.at(0), *this, *monitor_, facts)) {
  fixture_.clock.take_uncertainty();
}

Bench::~Bench() = default;

void Bench::credit(std::initializer_list<RequirementId> requirements) {
  for (const RequirementId requirement : requirements) {
    if (monitor_->has_exercised(requirement)) {
      check(requirement, /*holds=*/true, {});
    }
  }
}

/// What a rule finds in a whole frame stands whatever else is in doubt.
Ledger Bench::conclude_monitor() {
  if (!is_complete()) {
    monitor_->note_loss();
  }
  Ledger ledger;
  for (const monitor::RuleResult& rule_result : monitor_->finish()) {
    enter(rule_result, ledger);
  }
  for (Finding& finding : ledger.findings()) {
    if (finding.is_circumstantial()) {
      weigh(finding);
    }
  }
  for (Finding finding : monitor_->findings()) {
    weigh(finding);
    ledger.add(std::move(finding));
  }
  return ledger;
}

void Bench::restart(Encapsulation encapsulation, std::optional<std::uint16_t> udp_port) {
  agent().call(Reset{udp_port});
  retired_.clear();
  drain();
  encapsulation_ = encapsulation;
  udp_port_ = udp_port.value_or(profile().udp_port);
  set_circumstance(encapsulation == Encapsulation::ip ? "" : fmt::format(" (over {})", name(encapsulation)));
}

Qpn Bench::create_qp(const CreateQp& call) {
  for (const Qpn old : std::exchange(retired_, {})) {
    agent().call(DestroyQp{old});
  }
  const Qpn qpn = agent().call(call).qpn;
  if (!qpns_.insert(qpn).second) {
    settle();
  }
  return qpn;
}

std::size_t Bench::planes() const {
  const std::size_t ports = device().controller.value_or(ControllerInfo{}).ports;
  return std::min(rig_planes(), std::max(ports, facts_.planes_found));
}

std::uint32_t Bench::reflection(const wire::Packet& request, const Connection& connection) {
  wire::Entropy entropy = entropy_of(request);
  if (request.outer && facts_.readings_seen.contains(Reading::outer_label)) {
    entropy.flow_label = static_cast<std::uint16_t>(request.outer->ip.flow_label);
  }
  return reflect(
      entropy, connection.has_structured_evs() ? Reading::label_high : reading_of(OpenPoint::entropy_halves));
}

Reading Bench::reading_of(OpenPoint point) {
  if (facts_.readings.is_open(point)) {
    doubt_failures(fmt::format("The device's reading of open point {} could not be learned, and the profile "
                               "pins none",
                               to_string(point)),
                   Evidence::conclusive);
  }
  return facts_.readings[point];
}

Msn Bench::first_msn() {
  return Msn(reading_of(OpenPoint::first_msn) == Reading::msn_zero ? 0 : 1);
}

Msn Bench::first_rqmsn() {
  if (!facts_.first_rqmsn && profile().readings.is_open(OpenPoint::first_msn)) {
    doubt_failures(
        "The device's first RQMSN could not be learned, and the profile does not pin open point A11",
        Evidence::conclusive);
  }
  return facts_.first_rqmsn.value_or(first_msn());
}

void Bench::need_controller() const {
  if (!device().controller) {
    throw Stop(Verdict::not_applicable, "The agent lacks the controller's calls (docs/agent-protocol.md)");
  }
}

void Bench::need(Capability capability) const {
  // Any agent reports the capabilities of Table 10-1.
  if (capability > Capability::service_time) {
    need_controller();
  }
  if (!device().has(capability)) {
    const bool is_hidden =
        capability != Capability::trim_nack &&
        api_lacks(capability <= Capability::service_time ? capability_flags : whole_controller);
    throw Stop(Verdict::not_applicable, fmt::format("The device{} lacks the capability {}",
                                                    is_hidden ? "'s API" : "", name(capability)));
  }
  if (capability != Capability::trim_nack) {
    need_controller();
  }
}

RetryPolicy Bench::retry_for_signals() const {
  if (api_lacks(retry_counts)) {
    return {};
  }
  return {.timeout = facts_.shorter_skip_time ? signal_timeout() : RetryPolicy::max_timeout,
          .exponential = RetryPolicy::forever};
}

Duration Bench::skip_time(RetryPolicy retry) const {
  return retry.timeout <= signal_timeout() ? facts_.shorter_skip_time.value_or(facts_.skip_time)
                                           : facts_.skip_time;
}

wire::Envelope Bench::envelope(Dscp dscp, Plane plane) const {
  const PlaneLink& link = fixture_.planes.at(raw(plane));
  wire::Envelope made{
      .ethernet = {.dst = link.next_hop_mac, .src = link.tester_mac, .vlan = addressing().vlan},
      .ip = {.src = addressing().tester,
             .dst = addressing().device,
             .dscp = dscp,
             .ecn = profile().codepoints.is_data(dscp) ? wire::Ecn::ect0 : wire::Ecn::not_ect},
      .udp = {.dport = udp_port_}};
  if (encapsulation_ != Encapsulation::ip) {
    wrap(made, encapsulation_);
  }
  return made;
}

wire::Packet Bench::packet(wire::Opcode opcode, Dscp dscp, Qpn qpn, Plane plane) {
  wire::Packet packet{envelope(dscp, plane)};
  // The label stays below the port, so that the halves of a reflected entropy can be told apart.
  set_entropy(packet, {.flow_label = static_cast<std::uint16_t>(1 + random().below(0xBFFF)),
                       .udp_port = random_source_port(random())});
  const bool transport = raw(opcode) < raw(wire::Opcode::endpoint_request);
  packet.bth = {.opcode = opcode, .p_key = transport ? profile().p_key : profile().control_p_key, .dqp = qpn};
  return packet;
}

void Bench::examine(Record& record) {
  // Plain RoCE from the device, such as a CNP, is not MRC's to judge.
  const auto if_ours = [&](const wire::Envelope& envelope, wire::Opcode opcode) {
    const bool is_ours = record.direction == Direction::to_device ||
                         (envelope.ip.src == addressing().device && envelope.ip.dst == addressing().tester &&
                          envelope.udp.dport == udp_port_ && is_mrc(opcode));
    return is_ours ? std::optional(opcode) : std::nullopt;
  };
  const wire::Result<wire::Parsed> parsed = wire::parse(record.bytes, profile().codepoints);
  std::optional<wire::Opcode> opcode;
  if (parsed) {
    opcode = if_ours(parsed->packet, parsed->packet.bth.opcode);
  } else if (const auto head = wire::parse_envelope(record.bytes);
             head && head->offsets.bth < record.bytes.size()) {
    opcode = if_ours(head->envelope, wire::Opcode{record.bytes[head->offsets.bth]});
  }
  if (!opcode) {
    return;
  }
  record.opcode = *opcode;
  record.parsed = parsed;
  monitor::ObservedPacket seen = tester::observed(record);
  monitor_->handle(seen);
  if (record.direction == Direction::from_device) {
    handle_arrival(record);
  }
}

void Bench::handle_arrival(const Record& heard) {
  if (!*heard.parsed) {
    doubt_everything(fmt::format("Frame {} from the device is malformed", raw(heard.number)));
  } else if ((*heard.parsed)->is_trimmed()) {
    doubt_everything(
        fmt::format("Frame {} from the device has a DSCP that means \"trimmed\"", raw(heard.number)));
  } else {
    if (!facts_.bare_cable && is_damaged(heard)) {
      doubt_failures(
          fmt::format("Frame {} has a wrong iCRC, and the path may have damaged it", raw(heard.number)),
          Evidence::conclusive);
    }
    for (Listener* listener : listeners_) {
      listener->handle(heard);
    }
  }
}

void Bench::set_last_port(bool enabled) {
  agent().call(SetPort{static_cast<Plane>(planes() - 1), enabled});
  pause(profile().timing.reply / 4);
}

Duration Bench::uncertainty() {
  uncertainty_ = std::max(uncertainty_, fixture_.clock.take_uncertainty());
  return uncertainty_ + facts_.plane_skew;
}

Verdict Bench::check_interval(RequirementId requirement, std::string what, Duration measured,
                              std::optional<Duration> least, Duration most, FrameNumber frame) {
  const Duration error = uncertainty();
  const bool inside = (!least || measured - error >= *least) && measured + error <= most;
  const bool outside = (least && measured + error < *least) || measured - error > most;
  const std::string bounds = (least ? to_string(*least) + " to " : "at most ") + to_string(most);
  const std::string observed =
      to_string(measured) + (error > Duration::zero() ? " +/- " + to_string(error) : "");
  if (!inside && !outside) {
    undecided(requirement, fmt::format("{}: the tester is too jittery to tell whether {} is within {}", what,
                                       observed, bounds));
    return Verdict::inconclusive;
  }
  return check(requirement, inside, {std::move(what), bounds, observed, frame}) ? Verdict::pass
                                                                                : violation_of(requirement);
}

}  // namespace mrc::tester
