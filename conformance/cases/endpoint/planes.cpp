// A device with several ports (7.4.8, 7.5.2.1, 9.3.2). Only the last port is ever disabled.
#include "conformance/cases/rotation.hpp"

namespace mrc::cases {
namespace {

/// Ends the case unless the device and the rig have several planes.
void need_planes(const Bench& bench) {
  bench.need_controller();
  if (bench.planes() < 2) {
    throw Stop(Verdict::not_applicable, bench.rig_planes() < 2
                                            ? "The rig has one plane, and the case needs two"
                                            : "The device has one port");
  }
}

std::set<Plane> planes_of(const Records& writes) {
  std::set<Plane> planes;
  for (const Record* write : writes) {
    planes.insert(write->plane);
  }
  return planes;
}

void all_planes_used(Bench& bench) {
  need_planes(bench);
  ResponderPeer peer(bench, with_listed_evs(bench, format_of(bench.encapsulation())));
  peer.post_packets(10 * profile_size);
  peer.await_completions();

  std::map<decltype(Ev::value), Plane> homes;
  for (const Record* write : peer.writes()) {
    const Ev ev = peer.path_of(*write);
    if (!lists(*peer.connection().ev_profile, ev)) {
      throw Stop(Verdict::inconclusive, "The device used other EVs than the profile's",
                 "requestor.explicit-evs");
    }
    bench.check_equal("MRC-9.3.2-1", "Plane of an EV that was seen before",
                      homes.try_emplace(ev.value, ev.plane).first->second, ev.plane, write->number);
  }
  bench.check_equal("MRC-9.3.2-1", "Planes that one QP uses",
                    std::min<std::size_t>(bench.planes(), profile_size), planes_of(peer.writes()).size(),
                    bench.latest(), Evidence::circumstantial);
}

void feedback_across_planes(Bench& bench) {
  need_planes(bench);
  // Feedback on the request's own plane comes first, so that only the plane can be blamed for the second.
  for (const bool across : {false, true}) {
    Rotation paths(bench);
    const Ev bad = paths.evs().front();
    if (across) {
      paths.peer().answer_across_planes();
    }
    paths.report_bad(bad);
    const Rotation::Use use = paths.use_of(bad);
    if (across) {
      paths.check_left("MRC-9.3.2-2", bad, use, "An EV whose SACKs have m = 2 and arrive on another plane");
    } else if (use != Rotation::Use::left) {
      throw Stop(Verdict::inconclusive, "The device does not leave an EV with m = 2", "requestor.bad-ev");
    }
    paths.peer().close();
  }
}

void nack_across_planes(Bench& bench) {
  need_planes(bench);
  for (const bool across : {false, true}) {
    ResponderPeer peer(bench);
    peer.answer(Answers::nothing);
    const Record& write = peer.await_packet(peer.post_write(8).first_psn);
    bench.settle();
    if (across) {
      peer.answer_across_planes();
    }
    const FrameNumber nack = peer.send_nack(*peer.copies(write.bth().psn).back(), sparing_nack);
    const bool resent = peer.await([](const Record& r) { return r.as<Write>() != nullptr; }, nack) != nullptr;
    // The poll stops the case if the device has run out of retries that it keeps to itself.
    const std::string ending = peer.completions().empty() ? "" : "; " + to_string(peer.completions());
    bench.require(across ? RequirementId("MRC-9.3.2-2") : RequirementId("MRC-7.5.3-6"), resent,
                  {fmt::format("Answer to NACK {}{}", to_string(sparing_nack),
                               across ? " on another plane than its request's" : ""),
                   "a retransmission", peer.heard_since(nack) + ending, nack});
  }
}

void disabled_port(Bench& bench) {
  need_planes(bench);
  bench.need(Capability::port_control);
  Rotation paths(bench, bench.profile().timing.ack_timeout);
  const std::size_t before = planes_of(paths.peer().writes()).size();
  if (before < bench.planes()) {
    throw Stop(Verdict::inconclusive, "The QP does not use every plane", "requestor.planes");
  }

  bench.set_last_port(/*enabled=*/false);
  const Records writes = paths.transfer(6 * paths.size());
  const std::set<Plane> used = planes_of(writes);
  if (used.size() == before - 1 && used.contains(static_cast<Plane>(bench.planes() - 1))) {
    throw Stop(Verdict::inconclusive,
               "Another plane than the last fell silent; check that the rig lists its planes in the order of "
               "the device's ports");
  }
  bench.check_equal("MRC-9.3.2.1-1", "Planes with data while one port is disabled", before - 1, used.size(),
                    writes.back()->number, Evidence::circumstantial);
}

void port_status_update(Bench& bench) {
  need_planes(bench);
  bench.need(Capability::port_control);
  ResponderPeer peer(bench);
  // The last word counts, since a device may also announce on connecting, or from time to time.
  const auto announce = [&](bool enabled) {
    const auto is_update = [](const Record& r) {
      return r.as<Erth>() != nullptr && r.as<Erth>()->op == EndpointOp::port_status;
    };
    bench.settle();
    const FrameNumber before = bench.latest();
    bench.set_last_port(enabled);
    const Record* last = peer.await(is_update, before);
    for (const Record* next = last; next != nullptr; next = peer.find(is_update, next->number)) {
      last = next;
    }
    return last;
  };
  const Record* down = announce(false);
  if (down == nullptr) {
    throw Stop(Verdict::not_applicable,
               "The device sent no port status update when a port went down, and need not (7.4.8)");
  }
  const std::uint32_t without = down->as<Erth>()->port_status_mask;
  const Record* up = announce(true);
  if (up == nullptr || up->as<Erth>()->port_status_mask == without) {
    throw Stop(Verdict::inconclusive,
               "No port status update with another mask followed when the port came back");
  }

  // The specification counts no ports. The software API counts them from 1.
  const std::uint32_t with = up->as<Erth>()->port_status_mask;
  const std::uint32_t bit = 1U << (bench.planes() - 1);
  bench.check("MRC-7.4.8-2",
              without != 0 && (with & without) == without &&
                  ((with ^ without) == bit || (with ^ without) == bit << 1U),
              {fmt::format("erth.port_status_mask with port {} down, and then up", bench.planes()),
               fmt::format("the other ports' bits set, and {:#x} or {:#x} added", bit << 1U, bit),
               fmt::format("{:#x}, and then {:#x}", without, with), up->number});
}

void reply_path(Bench& bench) {
  constexpr std::size_t count = 16;
  need_planes(bench);
  bench.need(Capability::port_control);
  RequestorPeer peer(bench);
  // One at a time, each with its own entropy and sent once.
  const auto answers_until_one_is_missing = [&] {
    std::size_t answers = 0;
    while (answers < count && peer.await(is_probe_answer, peer.send(peer.make_probe())) != nullptr) {
      ++answers;
    }
    return answers;
  };
  if (answers_until_one_is_missing() < count) {
    throw Stop(Verdict::inconclusive, "Probes go unanswered even with every port up");
  }

  bench.set_last_port(/*enabled=*/false);
  const std::size_t answers = answers_until_one_is_missing();
  const FrameNumber last = bench.latest();
  if (answers == 0 && peer.try_probe(peer.make_probe()) == nullptr) {
    throw Stop(Verdict::inconclusive,
               "Nothing is answered with the last port disabled; list the rig's planes in the order of the "
               "device's ports");
  }
  bench.check("MRC-7.5.2.1-2", answers == count,
              {"Probes that are answered in a row while another port is disabled", fmt::to_string(count),
               fmt::to_string(answers), last});
}

}  // namespace

std::vector<Case> endpoint_planes() {
  return {
      {"requestor.planes",
       "One QP sprays over every plane, and each EV stays on one.",
       {"MRC-9.3.2-1"},
       all_planes_used},
      {"requestor.feedback-across-planes",
       "Feedback counts for the request's path, whichever plane it arrives on.",
       {"MRC-9.3.2-2"},
       feedback_across_planes,
       "Profiles with the same EV on several planes."},
      {"requestor.nack-across-planes",
       "A NACK counts whichever plane it arrives on.",
       {"MRC-9.3.2-2"},
       nack_across_planes},
      {"requestor.disabled-port",
       "The other ports take over from a disabled one.",
       {"MRC-9.3.2.1-1"},
       disabled_port,
       "A port that loses its link."},
      {"requestor.port-status",
       "A port status update has a bit for each port that is up.",
       {"MRC-7.4.8-2"},
       port_status_update},
      {"responder.reply-path",
       "Replies avoid a disabled port.",
       {"MRC-7.5.2.1-2"},
       reply_path,
       "Paths that fail beyond the device's own ports."},
  };
}

}  // namespace mrc::cases
