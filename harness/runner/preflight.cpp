#include "harness/runner/preflight.hpp"

#include <fmt/core.h>

#include "conformance/bench/requestor_peer.hpp"
#include "conformance/bench/responder_peer.hpp"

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

/// Whether the device has sent, after frame `after`, something that only a responder sends. It may be
/// malformed.
bool answered_since(const Bench& bench, FrameNumber after) {
  return std::any_of(bench.trace().begin() + raw(after), bench.trace().end(), [](const Record& record) {
    using enum wire::Opcode;
    return record.direction == Direction::from_device && record.parsed &&
           (record.opcode == ack || record.opcode == sack || record.opcode == nack);
  });
}

/// Whether a write of `length` bytes, or else a probe if `or_probe`, gets any answer in three tries.
bool answers(Bench& bench, std::uint32_t length, bool or_probe) {
  const FrameNumber start = bench.latest();
  step([&] {
    RequestorPeer peer(bench, {.pmtu = bench.profile().pmtu});
    const Message message = peer.write(length);
    for (int attempt = 0; attempt < 3; ++attempt) {
      peer.send(attempt == 0 ? message[0] : with_rtx(message[0]));
      if (or_probe) {
        peer.send(peer.make_probe());
      }
      if (bench.wait_until([&] { return answered_since(bench, start); })) {
        break;
      }
    }
    bench.settle();
    bench.agent().call(DestroyQp{peer.device_qpn()});
  });
  return answered_since(bench, start);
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

/// Adopts the one reading of `point` that fits, unless the profile has pinned another.
void learn(Readings& dialect, OpenPoint point, const std::function<bool(Reading)>& fits) {
  std::vector<Reading> fitting = dialect.of(point);
  std::erase_if(fitting, [&](Reading reading) { return !fits(reading); });
  if (fitting.size() == 1) {
    dialect.choose(fitting.front());
  }
}

void survey_requestor(Bench& bench, Readings& dialect) {
  ResponderPeer peer(bench);
  peer.answer(ResponderPeer::Answers::nothing);
  const Msn first = peer.await_packet(peer.post_write(8).first_psn).as<wire::Write>()->meth.msn;
  learn(dialect, OpenPoint::first_msn,
        [&](Reading reading) { return first == Msn(reading == Reading::msn_one ? 1 : 0); });
  bench.agent().call(DestroyQp{peer.device_qpn()});
}

void survey_responder(Bench& bench, Readings& dialect) {
  RequestorPeer peer(bench);
  Message message = peer.packets(4);
  message.packets.erase(message.packets.begin() + 1);
  message.packets.push_back(peer.make_probe());
  const wire::Entropy entropy = entropy_of(message[0]);
  for (wire::Packet& packet : message.packets) {
    set_entropy(packet, entropy);
  }
  peer.send(message);
  peer.await([](const Record& record) {
    return record.as<wire::Sack>() != nullptr && record.as<wire::Sack>()->ooo_count >= 2;
  });

  for (const Record* record : peer.heard()) {
    const auto* sack = record->as<wire::Sack>();
    if (sack == nullptr) {
      continue;
    }
    learn(dialect, OpenPoint::entropy_halves,
          [&](Reading halves) { return sack->entropy == reflect(entropy, halves); });
    learn(dialect, OpenPoint::pdcid_order, [&](Reading order) {
      return sack->spdcid ==
             wire::pdcid(order == Reading::requestor_first ? peer.tester_qpn() : peer.device_qpn());
    });
    // The wrong order would have the bitmap claim packets that were never sent.
    learn(dialect, OpenPoint::bitmap_order, [&](Reading order) {
      for (std::int32_t i = 0; i < wire::bitmap_bits; ++i) {
        if ((sack->sack_bitmap & wire::bitmap_bit(i, order)) != 0 &&
            sack->cack_psn + sack->sack_offset + i - peer.psn(3) > 0) {
          return false;
        }
      }
      return true;
    });
  }
}

void survey(Bench& bench, Knowledge& knowledge) {
  knowledge.device = identify(bench.agent(), knowledge.profile);
  knowledge.dialect = knowledge.profile.readings;
  step([&] { survey_requestor(bench, knowledge.dialect); });

  const std::uint32_t pmtu = knowledge.profile.pmtu;
  if (!answers(bench, 8, /*or_probe=*/true)) {
    explain_silence(bench);
  }
  if (!answers(bench, pmtu, /*or_probe=*/false) && answers(bench, 8, /*or_probe=*/false)) {
    throw RigError(
        fmt::format("the device answers a small write but not one of {} bytes; raise the MTU along the path "
                    "to {} or more, or lower pmtu in the profile",
                    pmtu, pmtu + 104));
  }
  step([&] { survey_responder(bench, knowledge.dialect); });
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
      survey(bench, knowledge);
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
    if (!answers(bench, 8, /*or_probe=*/true)) {
      throw RigError(
          "the device has stopped answering, even on a new QP; check the link, and that the device is still "
          "running");
    }
  });
}

}  // namespace mrc::runner
