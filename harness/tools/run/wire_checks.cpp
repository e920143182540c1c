#include "harness/tools/run/wire_checks.hpp"

#include <fmt/format.h>

#include "conformance/tester/responder_peer.hpp"
#include "harness/testbed/rig_checks.hpp"

namespace mrc::runner {

using namespace tester;

namespace {

constexpr const char* raise_mtu = "ip link set EACH_PORT_ON_THE_PATH mtu 9000";

/// Whether the device has sent, after frame `after`, something that only a responder sends. It may be
/// malformed.
bool answered_since(const Bench& bench, FrameNumber after) {
  return std::any_of(bench.trace().begin() + raw(after), bench.trace().end(), [](const Record& record) {
    using enum wire::Opcode;
    return record.direction == Direction::from_device && record.parsed &&
           (record.opcode == ack || record.opcode == sack || record.opcode == nack);
  });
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

/// What arrived of a short write, which has enough packets to be sprayed over each plane of any device.
struct Heard {
  std::set<Plane> planes;
  /// A packet came only as a retransmission, or not at all.
  bool has_losses = false;
  /// A packet did not come, and a later one did. A device that stops early, or numbers its packets otherwise,
  /// leaves no gap.
  bool has_gap = false;
};

Heard hear_write(Bench& bench, std::uint32_t pmtu) {
  ResponderPeer peer(bench, {.pmtu = pmtu});
  const Work work =
      peer.post_packets(static_cast<std::int32_t>(8 * std::max<std::size_t>(bench.planes(), 4)));
  peer.await_stop(work.last_psn());
  bench.wait_until([&] { return std::ssize(peer.originals()) >= work.count; });
  Heard heard{.has_losses = std::ssize(peer.originals()) < work.count};
  std::set<std::int32_t> positions;
  for (const Record* write : peer.originals()) {
    positions.insert(write->bth().psn - work.first_psn);
    heard.planes.insert(write->plane);
    heard.has_losses = heard.has_losses || write->bth().rtx;
  }
  heard.has_gap = !positions.empty() && *positions.begin() >= 0 && *positions.rbegin() < work.count &&
                  *positions.rbegin() >= std::ssize(positions);
  return heard;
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

struct EvTrial {
  /// For each of the device's planes, the tester's planes on which its EVs came.
  std::map<Plane, std::set<Plane>> cabling;
  bool all_reversed = false;
};

/// Nothing if the device does not take that format.
std::optional<EvTrial> try_listed_evs(Bench& bench, EvFormat format) try {
  const EvProfile listed = listed_evs(format, bench.planes(), bench.random());
  ResponderPeer peer(bench, {.evs = listed});
  peer.post_packets(profile_size);
  peer.await_completions();
  peer.close();

  EvTrial trial{.all_reversed = !peer.originals().empty()};
  for (const Record* write : peer.originals()) {
    Ev ev = peer.path_of(*write);
    if (const auto found = std::ranges::find(listed.evs, ev.value, &Ev::value); found != listed.evs.end()) {
      trial.cabling[found->plane].insert(ev.plane);
    }
    std::ranges::reverse(std::span(ev.value).first(width_in_bits(format) / 8));
    trial.all_reversed = trial.all_reversed && lists(listed, ev);
  }
  return trial;
} catch (const Stop&) {
  return std::nullopt;
}

}  // namespace

bool answers(Bench& bench, Plane plane) {
  const FrameNumber start = bench.latest();
  try {
    RequestorPeer peer(bench);
    wire::Packet write = peer.write(8)[0];
    write.ethernet = bench.envelope(write.ip.dscp, plane).ethernet;
    for (int attempt = 0; attempt < 3 && !answered_since(bench, start); ++attempt) {
      peer.send(attempt == 0 ? write : with_rtx(write), plane);
      peer.send(peer.make_probe(plane), plane);
      bench.wait_until([&] { return answered_since(bench, start); });
    }
  } catch (const Stop&) {
    // What came before that still counts.
  }
  return answered_since(bench, start);
}

bool places(Bench& bench, RequestorPeer& peer, wire::Packet write, Plane plane) {
  write.ethernet = bench.envelope(write.ip.dscp, plane).ethernet;
  for (int attempt = 0; attempt < 3; ++attempt) {
    peer.send(attempt == 0 ? write : with_rtx(write), plane);
    if (bench.wait_until([&] { return peer.is_placed(write); })) {
      return true;
    }
  }
  return false;
}

void explain_silence(const Bench& bench) {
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
  throw RigError(fmt::format(
      "the device at {} sends no MRC packet and answers none on UDP port {}; check the cable, "
      "and the interfaces and addresses in the rig{}",
      to_string(bench.addressing().device), port,
      port == wire::roce_udp_port ? ", and that no RoCE NIC of the tester's swallows that port" : ""));
}

std::string check_simplest_receive(Bench& bench) {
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
  return "the device places a small write";
}

std::string check_simplest_send(Bench& bench) {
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
  return "the device sends a small write, and completes it";
}

/// A device may take its data's DSCP from the QP's traffic class, which is 0 unless its agent is told.
std::string check_dscp_is_set(Bench& bench) {
  const wire::Codepoints& codepoints = bench.profile().codepoints;
  const bool sent_zero = std::ranges::any_of(bench.trace(), [](const Record& record) {
    return record.direction == Direction::from_device && record.parsed && *record.parsed &&
           record.as<wire::Write>() != nullptr && record.packet().ip.dscp == Dscp{};
  });
  if (sent_zero && !codepoints.is_data(Dscp{})) {
    throw Fault(
        "the device's writes have DSCP 0, as when none is set or a switch clears it: set it, or if it "
        "is meant, put it in the profile",
        fmt::format("mrc-agent --dscp {}", raw(codepoints.trimmable)));
  }
  return {};
}

std::string check_loss(Bench& bench) {
  // One loss may be chance.
  for (int round = 0; round < 2; ++round) {
    if (!loses_a_probe(bench, 500)) {
      return "no probe is lost";
    }
  }
  throw Fault(
      "the link loses frames, which would look like defects of the device: check the cable and the "
      "error counters, and that nothing else loads the path",
      "ethtool -S EACH_PORT_ON_THE_PATH");
}

/// A plane that is dead would lose what the device sprays over it.
std::string check_plane(Bench& bench, Plane plane) {
  RequestorPeer peer(bench);
  if (peer.try_probe(peer.make_probe()) == nullptr) {
    return {};
  }
  if (peer.ask(peer.make_probe(plane), is_probe_answer, plane) == nullptr) {
    throw Fault(fmt::format("the device answers probes on the rig's first plane, but not on plane {} of {}: "
                            "check its cable, and the device's port",
                            raw(plane) + 1, bench.planes()),
                "ip link set DEVICE_PORT up");
  }
  return "a probe is answered";
}

std::string check_mtu_to_device(Bench& bench, Plane plane) {
  const std::uint32_t pmtu = bench.profile().pmtu;
  RequestorPeer peer(bench, {.pmtu = pmtu});
  // A device that takes no write on this plane is for the cases to judge.
  if (plane != Plane{} && !places(bench, peer, peer.write(8)[0], plane)) {
    return {};
  }
  // Any reply that names it shows that it fitted, whatever the device has done with its payload.
  const wire::Packet full = peer.write(pmtu)[0];
  const Peer::Match names_it = [&](const Record& r) {
    const auto* sack = r.as<wire::Sack>();
    return is_nak(r) || (sack != nullptr ? sack->cack_psn : r.bth().psn) == full.bth.psn;
  };
  if (!places(bench, peer, full, plane) && peer.find(names_it) == nullptr) {
    throw Fault(fmt::format("on plane {}, the device places a small write but not one of {} bytes: raise the "
                            "MTU along the path "
                            "to {} or more, or lower pmtu in the profile",
                            raw(plane) + 1, pmtu,
                            longest_packet(pmtu, bench.addressing().tester, bench.encapsulation())),
                raise_mtu);
  }
  return fmt::format("a write of {} bytes reaches the device", pmtu);
}

std::string check_mtu_from_device(Bench& bench) {
  const std::uint32_t pmtu = bench.profile().pmtu;
  std::set<Plane> planes;
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Heard full = hear_write(bench, pmtu);
    if (!full.has_losses) {
      return fmt::format("the device's writes of {} bytes arrive", pmtu);
    }
    planes.insert(full.planes.begin(), full.planes.end());
  }
  const Heard small = hear_write(bench, 256);
  if (small.has_gap && hear_write(bench, 256).has_gap) {
    throw Fault(
        "only some of the device's writes arrive, as when it sprays over a port that leads to no plane of "
        "the rig: cable and list each port, or take it down",
        "ip link set EACH_UNUSED_DEVICE_PORT down");
  }
  // Where one full packet has arrived, the MTU is not what loses the others.
  if (std::ranges::includes(planes, small.planes)) {
    return {};
  }
  throw Fault(fmt::format("the device's writes arrive with a pmtu of 256, but not all with {}: raise the MTU "
                          "on the way back, or lower pmtu in the profile",
                          pmtu),
              raise_mtu);
}

/// The official examples put an EV into its bytes in both orders, so a library may expect either, but then in
/// every format. And a case could not tell cables in the wrong ports from a device that ignores an EV's port.
std::string check_ev_order(Bench& bench) {
  if (!bench.can_use(Capability::explicit_ev)) {
    return {};
  }
  std::optional<EvTrial> trial = try_listed_evs(bench, EvFormat::udp_port);
  if ((!trial || trial->all_reversed) && bench.can_use(Capability::structured_ev) &&
      !bench.addressing().tester.is_v4()) {
    if (std::optional<EvTrial> other = try_listed_evs(bench, EvFormat::structured)) {
      trial = std::move(other);
    }
  }
  if (!trial) {
    return {};
  }
  if (trial->all_reversed) {
    throw Fault(
        "the device sends an explicit EV with its bytes reversed, so its library expects the other "
        "order: add the option, or drop it if it is given",
        "mrc-agent --reverse-evs");
  }
  const auto& cabling = trial->cabling;
  std::set<Plane> reached;
  for (const auto& [port, planes] : cabling) {
    if (planes.size() != 1 || !reached.insert(*planes.begin()).second) {
      return {};
    }
  }
  for (const auto& [port, planes] : cabling) {
    if (*planes.begin() != port && cabling.size() == bench.planes()) {
      throw RigError(
          fmt::format("the device's port {} is cabled to the rig's plane {}; list the [[planes]] in the "
                      "order of the device's ports",
                      raw(port) + 1, raw(*planes.begin()) + 1));
    }
  }
  return cabling.empty() ? "" : "explicit EVs keep their bytes and their ports";
}

}  // namespace mrc::runner
