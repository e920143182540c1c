#include "harness/runner/preflight.hpp"

#include <fmt/core.h>

#include "conformance/bench/requestor_peer.hpp"
#include "conformance/bench/responder_peer.hpp"
#include "harness/runner/habits.hpp"
#include "harness/runner/survey.hpp"

namespace mrc::runner {
namespace {

using namespace bench;

/// A device that is broken ends a step early. Saying how it is broken is the cases' job.
void step(const std::function<void()>& body) {
  try {
    body();
  } catch (const Stop&) {
    return;
  }
}

DeviceInfo identify(Agent& agent, const Profile& profile) {
  DeviceInfo device = agent.call(QueryDevice{});
  if (profile.model && (device.name != *profile.model || device.kind != DeviceKind::software)) {
    throw RigError(fmt::format(
        "the agent drives \"{}\", but the profile is for the built-in \"{}\"; give --dut a profile "
        "of that device, with no model line",
        device.name, *profile.model));
  }
  if (device.mpr_resolution == 0 || device.max_mpr < device.mpr_resolution) {
    throw RigError(fmt::format("the agent reports max_mpr {} and mpr_resolution {}, which allow no window",
                               device.max_mpr, device.mpr_resolution));
  }
  for (const auto& [capability, claimed] : profile.capabilities) {
    if (claimed && !device.has(capability)) {
      throw RigError(fmt::format(
          "the profile claims the capability {}, but the agent does not report it; mend one of them",
          name(capability)));
    }
    if (!claimed) {
      std::erase(device.capabilities, capability);
    }
  }
  return device;
}

/// Memory is the evidence of many cases, so the agent's handling of it is tried before any is believed.
void check_memory_calls(Agent& agent) {
  const Extent buffer{agent.call(AllocateBuffer{4, 0x5A}).address, 4};
  const bool filled = agent.call(ReadMemory{buffer}).data == Buffer(4, 0x5A);
  agent.call(WriteMemory{buffer.address + 1, {1, 2}});
  if (!filled || agent.call(ReadMemory{buffer}).data != Buffer{0x5A, 1, 2, 0x5A}) {
    throw RigError(fmt::format("the agent's read_memory does not return what {}; mend the agent",
                               filled ? "write_memory wrote" : "allocate_buffer was told to fill"));
  }
}

/// Whether the device has sent, after frame `after`, something that only a responder sends. It may be
/// malformed.
bool answered_since(const Bench& bench, FrameNumber after) {
  return std::any_of(bench.trace().begin() + raw(after), bench.trace().end(), [](const Record& record) {
    using enum wire::Opcode;
    return record.direction == Direction::from_device && record.parsed &&
           (record.opcode == ack || record.opcode == sack || record.opcode == nack);
  });
}

/// Whether a small write or a probe gets any answer in three tries.
bool answers(Bench& bench) {
  const FrameNumber start = bench.latest();
  step([&] {
    RequestorPeer peer(bench);
    const Message message = peer.write(8);
    for (int attempt = 0; attempt < 3 && !answered_since(bench, start); ++attempt) {
      peer.send({attempt == 0 ? message[0] : with_rtx(message[0]), peer.make_probe()});
      bench.wait_until([&] { return answered_since(bench, start); });
    }
  });
  return answered_since(bench, start);
}

/// Whether a write reaches memory in three tries.
bool places(Bench& bench, RequestorPeer& peer, const wire::Packet& write) {
  for (int attempt = 0; attempt < 3; ++attempt) {
    peer.send(attempt == 0 ? write : with_rtx(write));
    if (bench.wait_until([&] { return peer.is_placed(write); })) {
      return true;
    }
  }
  return false;
}

[[noreturn]] void explain_silence(const Bench& bench) {
  const std::uint16_t port = bench.profile().udp_port;
  for (const Record& record : bench.trace()) {
    const auto head = wire::parse_envelope(record.bytes);
    if (record.direction == Direction::from_device && head &&
        head->envelope.ip.src == bench.addressing().device && head->offsets.bth < record.bytes.size() &&
        is_mrc(wire::Opcode{record.bytes[head->offsets.bth]})) {
      const std::uint16_t seen = head->envelope.udp.dport;
      throw RigError(
          seen != port
              ? fmt::format(
                    "the device sends MRC to UDP port {0}, not {1}; set udp_port = {0} in the profile", seen,
                    port)
              : "frames from the device arrive, but it answers none of ours; check the path towards it, "
                "and p_key and the DSCPs in the profile");
    }
  }
  throw RigError(
      fmt::format("the device at {} sends no MRC packet and answers none on UDP port {}; check the cable, "
                  "and the interfaces and addresses in the rig",
                  to_string(bench.addressing().device), port));
}

/// If the simplest exchange fails, a mistake in the profile or the agent cannot be told from a defect.
[[noreturn]] void fail_baseline(const Bench& bench, std::string_view what, std::string_view suspects) {
  for (const Record& record : bench.trace()) {
    const bool from_device = record.direction == Direction::from_device && record.parsed && *record.parsed;
    if (from_device && is_write(record.opcode) &&
        ((record.bth().p_key ^ bench.profile().p_key) & 0x7FFF) != 0) {
      throw RigError(fmt::format("{0}, and its own P_Key is {1:#06x}; set p_key = {1:#06x} in the profile",
                                 what, record.bth().p_key));
    }
  }
  throw RigError(fmt::format("{}; check {}, and see captures/preflight.pcapng", what, suspects));
}

void check_simplest_receive(Bench& bench) {
  RequestorPeer peer(bench);
  peer.post_receives(1);
  const Message message = peer.write_imm_if_offered(8);
  if (!places(bench, peer, message[0])) {
    const Record* nak = peer.find(is_nak);
    fail_baseline(bench,
                  "the device does not place even one small, valid write" +
                      (nak != nullptr ? " (" + summarise(*nak) + ")" : ""),
                  "the r_key and address that the agent returns, and the profile's DSCPs");
  }
  if (message.immediate && peer.await_immediates(1) != std::vector{*message.immediate}) {
    fail_baseline(bench,
                  fmt::format("one small WriteIMM with immediate {:#x} gave {}", *message.immediate,
                              to_string(peer.completions())),
                  "the agent's post_receive and poll, and its byte order");
  }
}

void check_mtu(Bench& bench) {
  const std::uint32_t most_overhead = std::array{104U, 144U, 184U}.at(raw(bench.encapsulation()));
  const std::uint32_t pmtu = bench.profile().pmtu;
  RequestorPeer peer(bench, {.pmtu = pmtu});
  if (!places(bench, peer, peer.write(pmtu)[0])) {
    throw RigError(
        fmt::format("the device places a small write but not one of {} bytes; raise the MTU along the path "
                    "to {} or more, or lower pmtu in the profile",
                    pmtu, pmtu + most_overhead));
  }
}

void check_simplest_send(Bench& bench) {
  ResponderPeer peer(bench);
  const Work work = peer.post_write(8);
  if (!bench.wait_until([&] { return !peer.originals().empty(); })) {
    fail_baseline(bench, "the device sends no write when one is posted",
                  "the agent's connect_qp and post_send");
  }
  if (!std::ranges::equal(peer.originals().front()->as<wire::Write>()->payload, work.data)) {
    fail_baseline(bench, "the device does not send the 8 bytes that were posted", "the agent's post_send");
  }
  if (!bench.wait_until([&] { return !peer.completions().empty(); })) {
    fail_baseline(bench, "the device does not complete even one small, acknowledged write",
                  "the agent's poll, and the profile's control_p_key");
  }
}

/// Whether a device that answers probes misses one among `count`, sent one at a time and on each plane in
/// turn.
bool loses_a_probe(Bench& bench, std::size_t count) {
  RequestorPeer peer(bench);
  if (peer.try_probe(peer.make_probe()) == nullptr) {
    return false;
  }
  const Instant deadline = bench.now() + std::chrono::seconds(5);
  for (std::size_t sent = 0; sent < count && bench.now() < deadline; ++sent) {
    const std::size_t heard = peer.heard().size();
    const auto plane = static_cast<Plane>(sent % bench.planes());
    bench.send(peer.make_probe(plane), plane);
    if (!bench.wait_until([&] { return peer.heard().size() > heard; })) {
      return true;
    }
  }
  return false;
}

void check_loss(Bench& bench) {
  // One loss may be chance.
  for (int round = 0; round < 2; ++round) {
    if (!loses_a_probe(bench, 500)) {
      return;
    }
  }
  throw RigError(
      "the link loses frames, which would look like defects of the device; check the cable and the "
      "error counters, and that nothing else loads the path");
}

/// A plane that is dead would lose what the device sprays over it.
void check_planes(Bench& bench) {
  RequestorPeer peer(bench);
  if (peer.try_probe(peer.make_probe()) == nullptr) {
    return;
  }
  for (std::size_t index = 1; index < bench.planes(); ++index) {
    const auto plane = static_cast<Plane>(index);
    const auto is_answered = [&] {
      return peer.await(is_probe_answer, bench.send(peer.make_probe(plane), plane)) != nullptr;
    };
    bool answered = false;
    for (int attempt = 0; attempt < 3 && !answered; ++attempt) {
      answered = is_answered();
    }
    if (!answered) {
      throw RigError(fmt::format(
          "the device answers probes on the rig's first plane, but not on plane {} of {}; check its cable",
          index + 1, bench.planes()));
    }
  }
}

/// Habits are only reported, so nothing that goes wrong here ends the run.
void survey_habits(void (*survey)(Bench&, std::set<Habit>&), Bench& bench, Knowledge& knowledge) {
  try {
    step([&] { survey(bench, knowledge.habits); });
  } catch (const Refused&) {
    return;
  }
}

/// What keeps the cases from running over SRv6 in this form. Empty if nothing does.
std::string obstacle(const Bench& bench, Encapsulation form) {
  if (!bench.addressing().device_sid) {
    return "the rig has no network.device_sid";
  }
  for (const Capability needed : {Capability::explicit_ev, Capability::srv6,
                                  form == Encapsulation::srv6 ? Capability::srv6 : Capability::srv6_srh}) {
    if (!bench.can_use(needed)) {
      return fmt::format("the agent does not report the capability {}", name(needed));
    }
  }
  return {};
}

/// Whether one small write works each way. If not, the SRv6 cases say whose fault that is.
bool carries_writes(Bench& bench) {
  bool works = false;
  step([&] {
    RequestorPeer sender(bench);
    if (places(bench, sender, sender.write(8)[0])) {
      ResponderPeer receiver(bench);
      receiver.post_write(8);
      receiver.await_completions();
      works = receiver.writes().front()->packet().outer.has_value();
    }
  });
  return works;
}

void check_encapsulations(Bench& bench, Knowledge& knowledge) {
  const std::vector<Encapsulation>& declared = knowledge.profile.encapsulations;
  for (const Encapsulation form : {Encapsulation::srv6, Encapsulation::srv6_srh}) {
    const bool required = std::ranges::count(declared, form) != 0;
    const std::string why = obstacle(bench, form);
    if (required && !why.empty()) {
      throw RigError(
          fmt::format("the profile's encapsulations have {}, but {}; mend one of them", name(form), why));
    }
    if (!required && (!why.empty() || !declared.empty() || !knowledge.profile.model)) {
      continue;
    }
    knowledge.encapsulations.push_back(form);
    bench.restart(form);
    if (carries_writes(bench)) {
      step([&] { check_mtu(bench); });
      survey_habits(survey_srv6, bench, knowledge);
    } else {
      knowledge.blocked.insert(form);
    }
  }
}

void run_steps(Bench& bench, Knowledge& knowledge, Environment environment) {
  knowledge.device = identify(bench.agent(), knowledge.profile);
  knowledge.dialect = knowledge.profile.readings;
  check_memory_calls(bench.agent());
  step([&] { survey_requestor(bench, knowledge); });
  if (!answers(bench)) {
    explain_silence(bench);
  }
  step([&] { check_planes(bench); });
  if (environment == Environment::live) {
    step([&] { check_loss(bench); });
  }
  step([&] { check_simplest_receive(bench); });
  step([&] { check_mtu(bench); });

  step([&] { survey_responder(bench, knowledge.dialect); });
  step([&] { check_simplest_send(bench); });
  survey_habits(survey_replies, bench, knowledge);
  survey_habits(survey_requests, bench, knowledge);
  check_encapsulations(bench, knowledge);
}

/// Outside a case, a refusal means that nothing can be tested.
void as_rig_error(const std::function<void()>& body) {
  try {
    body();
  } catch (const Refused& refusal) {
    throw RigError(fmt::format("the device refused a plain set-up step: {}", refusal.what()));
  }
}

}  // namespace

void preflight(Stage& stage, Seed seed, Knowledge& knowledge, Trace& trace) {
  as_rig_error([&] {
    Bench bench(stage.prepare(seed), knowledge, seed);
    try {
      run_steps(bench, knowledge, stage.environment());
    } catch (...) {
      trace = bench.take_trace();
      throw;
    }
    trace = bench.take_trace();
  });
}

void check_link(Stage& stage, Seed seed, const Knowledge& knowledge) {
  as_rig_error([&] {
    Bench bench(stage.prepare(seed), knowledge, seed);
    if (!answers(bench)) {
      throw RigError(
          "the device has stopped answering, even on a new QP; check the link, and that the device is still "
          "running");
    }
  });
}

bool is_lossy(Stage& stage, Seed seed, const Knowledge& knowledge) {
  bool lossy = false;
  as_rig_error([&] {
    Bench bench(stage.prepare(seed), knowledge, seed);
    step([&] { lossy = loses_a_probe(bench, 20'000); });
  });
  return lossy;
}

}  // namespace mrc::runner
