// The states of an EV, and what moves it between them (9.3.1).
#include "conformance/cases/rotation.hpp"

namespace mrc::cases {
namespace {

void starts_good(Bench& bench) {
  bench.need(Capability::explicit_ev);
  Rotation paths(bench);
  // Selection is free, so an EV that was not used is asked about.
  for (const Ev& ev : paths.peer().connection().ev_profile->evs) {
    const EvState state = std::ranges::count(paths.evs(), ev) != 0 ? EvState::good : paths.state(ev).value();
    bench.check("MRC-9.3.1-9", state == EvState::good,
                {"State of an EV that a new QP has not used", "good",
                 fmt::format("{} for {}", name(state), paths.peer().show(ev)), latest_write(bench)});
  }
}

void denied(Bench& bench) {
  bench.need(Capability::explicit_ev);
  Rotation paths(bench);
  ResponderPeer& peer = paths.peer();
  const auto evs =
      std::span(peer.connection().ev_profile->evs).first(std::clamp<std::size_t>(bench.planes(), 3, 8));
  for (const Ev& ev : evs) {
    bench.agent().call(SetEv{peer.device_qpn(), ev, /*denied=*/true});
  }
  bench.settle();
  const std::size_t before = peer.writes().size();

  // Neither trims, nor a port that goes and comes back, may bring a denied EV back.
  peer.answer(Answers::after_a_path_trim);
  paths.transfer(4 * paths.size());
  peer.answer(Answers::everything);
  for (const bool enabled : {false, true}) {
    if (bench.planes() > 1 && bench.can_use(Capability::port_control)) {
      bench.set_last_port(enabled);
    }
    paths.transfer(3 * paths.size());
  }
  const Records writes = peer.writes().from(before);
  for (const Ev& ev : evs) {
    const Record* use = paths.find_use(writes, ev);
    bench.check(
        "MRC-9.3.1-6", use == nullptr,
        conclusive({"Writes on an EV that the controller has denied", "none",
                    "one on " + paths.peer().show(ev), use != nullptr ? use->number : bench.latest()}));
  }
}

/// Well under one round of an explicit profile, so that a skipped EV has had no second turn.
constexpr std::int32_t look_ahead = profile_size * 3 / 8;

enum class Signal : std::uint8_t { none, mark, trim };

/// Answers a whole window with one SACK, so that the next leaves at the device's own speed. The EV that has
/// waited longest gets the signal. Returns it, and whether it was among the next packets.
std::pair<Ev, bool> is_used_next(Bench& bench, Rotation& paths, Signal signal) {
  ResponderPeer& peer = paths.peer();
  const Records window = peer.waiting();
  std::set<Ev> seen;
  const Record* oldest = window.back();
  std::for_each(window.rbegin(), window.rend(), [&](const Record* write) {
    oldest = seen.insert(peer.path_of(*write)).second ? write : oldest;
  });

  const Psn next = peer.highest_seen() + 1;
  const Instant signalled = bench.now();
  peer.edit_sacks([=](const Record& /*trigger*/, Sack& sack) {
    sack.m = signal == Signal::mark ? PathMark::skip_once : PathMark::none;
  });
  if (signal == Signal::trim) {
    peer.send_nack(*oldest, NackReason::trimmed);
    // On the NACK's plane, so that it cannot overtake the NACK.
    const auto trigger = std::find_if(window.rbegin(), window.rend(), [&](const Record* write) {
      return write != oldest && write->plane == oldest->plane;
    });
    peer.accept_all(trigger != window.rend() ? **trigger : *window.back(), oldest);
  } else {
    peer.accept_all(*oldest);
  }
  Records following;

  for (std::int32_t i = 0; i < look_ahead; ++i) {
    following.push_back(&peer.await_packet(next + i));
  }

  if (const Duration lag = following.front()->time - signalled; lag > bench.profile().timing.settle) {
    bench.doubt_failures(
        fmt::format("The tester or the device stalled for {}, so packets may have left before their signal",
                    to_string(lag)));
  }

  // Some more are let go, so that the next signal meets the rotation at another point.
  peer.edit_sacks({});
  for (std::uint32_t more = bench.random().below(profile_size); more > 0; --more) {
    peer.accept(peer.await_packet(peer.first_missing()));
  }
  peer.await_packet(peer.first_missing());
  peer.await_quiet();
  return {peer.path_of(*oldest), paths.find_use(following, peer.path_of(*oldest)) != nullptr};
}

void skip(Bench& bench) {
  constexpr int rounds = 48;
  bench.need(Capability::explicit_ev);
  // With a window that cannot be limited, one encapsulation takes a third of the frames that a case may have.
  if (!bench.can_use(Capability::nscc) && bench.encapsulation() != Encapsulation::ip) {
    return;
  }
  Rotation paths(bench);
  ResponderPeer& peer = paths.peer();
  peer.answer(Answers::nothing);
  std::array<int, 3> used{};
  std::set<Ev> signalled;
  // One request, since a device need not begin the next while this one is open. A turn takes at most a window
  // and a round of EVs.
  const std::int32_t window = peer.connection().nscc ? mpr_unit / 4 : peer.range();
  if (window > 2 * mpr_unit) {
    throw Stop(Verdict::not_applicable,
               "Without NSCC to limit it, the device's smallest window takes too many frames");
  }
  peer.post_zeros((3 * rounds + 1) * (window + profile_size));
  peer.await_packet(peer.highest_seen() + paths.size());
  peer.await_quiet();
  for (int turn = 0; turn < 3 * rounds; ++turn) {
    const auto signal = static_cast<Signal>(turn % 3);
    const auto [ev, is_used] = is_used_next(bench, paths, signal);
    used.at(raw(signal)) += is_used ? 1 : 0;
    signalled.insert(ev);
  }

  const int usual = used[raw(Signal::none)];
  for (const Signal signal : {Signal::mark, Signal::trim}) {
    const int times = used.at(raw(signal));
    if (usual < rounds / 4 || (2 * times > usual && 3 * times < 2 * usual)) {
      bench.undecided(
          "MRC-9.3.1-4",
          fmt::format("An EV came next {} times after a signal and {} times without, which shows nothing",
                      times, usual));
      continue;
    }
    bench.check("MRC-9.3.1-4", 2 * times <= usual,
                {fmt::format("How often an EV is among the next {} packets after {}", look_ahead,
                             signal == Signal::mark ? "m = 1" : "NACK TRIMMED"),
                 fmt::format("seldom (with no signal, {} of {} times)", usual, rounds),
                 fmt::format("{} times", times), latest_write(bench)});
  }

  peer.resume();
  bench.pause(bench.profile().timing.reply / 4);
  const Records later = paths.transfer(10 * paths.size());
  const auto back = std::ranges::count_if(signalled, [&](const Ev& ev) {
    return paths.find_use(later, ev) != nullptr || paths.state(ev) == EvState::good;
  });
  bench.check("MRC-9.3.1-4", 2 * back > std::ssize(signalled),
              {"Skipped EVs that are used again later", "all",
               fmt::format("{} of {}", back, signalled.size()), latest_write(bench)});
}

void always_skip(Bench& bench) {
  Rotation paths(bench);
  const Ev bad = paths.evs().front();
  paths.report_bad(bad);
  paths.check_left("MRC-9.3.1-5", bad, paths.use_of(bad), "An EV whose every SACK has m = 2");
}

/// Nothing on `dead` arrives. Losses come in a stream, and at the tail, where only a probe or the timer finds
/// them. Pauses give probes in the background their chance. Returns the least use that was seen.
Rotation::Use cut(Bench& bench, Rotation& paths, const Ev& dead) {
  ResponderPeer& peer = paths.peer();
  peer.lose_if([&peer, dead](const Record& record) { return peer.path_of(record) == dead; });
  paths.transfer(4 * paths.size());
  Rotation::Use least = paths.use_of(dead);
  if (least == Rotation::Use::unchanged) {
    bench.pause(2 * bench.profile().timing.reply);
    least = paths.use_of(dead);
  }
  const bool needs_tail = least == Rotation::Use::unchanged;
  const std::optional<FrameNumber> in_use = latest_write(bench);
  for (int attempt = 0; attempt < 3 && least != Rotation::Use::left; ++attempt) {
    for (std::int32_t i = 0; i < std::min(3 * paths.size(), 64); ++i) {
      paths.transfer(1);
    }
    bench.pause(2 * bench.profile().timing.reply);
    least = std::min(least, paths.use_of(dead));
  }
  if (needs_tail && least == Rotation::Use::left) {
    bench.warn("MRC-9.3.1-7",
               {"A path that has lost every packet of a stream, for 24 rounds and a pause", "it is left",
                "it is used as much as ever, until it loses the last packet of a transfer", in_use});
  }
  return least;
}

void dead_path(Bench& bench) {
  Rotation paths(bench, bench.profile().timing.ack_timeout);
  const Ev dead = paths.evs().front();
  paths.check_left("MRC-9.3.1-7", dead, cut(bench, paths, dead),
                   fmt::format("A path that has lost every packet and probe for 50 rounds and {}",
                               to_string(6 * bench.profile().timing.reply)));
}

void recovery(Bench& bench) {
  Rotation paths(bench, bench.profile().timing.ack_timeout);
  ResponderPeer& peer = paths.peer();
  const Ev dead = paths.evs().front();
  if (cut(bench, paths, dead) != Rotation::Use::left) {
    throw Stop(Verdict::inconclusive, "The device did not leave a dead path", "requestor.dead-path");
  }

  peer.lose_if({});
  const FrameNumber mended = bench.latest();
  bool back = false;
  for (Duration pause = bench.profile().timing.settle; !back && pause < 4 * bench.profile().timing.reply;
       pause = pause * 3 / 2) {
    bench.pause(pause);
    // Selection is free, so an EV may be GOOD and unused.
    back = paths.find_use(paths.transfer(4 * paths.size()), dead) != nullptr ||
           paths.state(dead) == EvState::good;
  }
  const auto probes = std::ranges::count_if(peer.heard(), [&](const Record* r) {
    return r->number > mended && r->as<Write>() == nullptr && peer.path_of(*r) == dead;
  });
  if (!back && probes < 8) {
    throw Stop(Verdict::inconclusive, fmt::format("The mended path got {} probes and no data, but how long "
                                                  "that takes is the vendor's choice (9.3.1)",
                                                  probes));
  }
  bench.check("MRC-9.3.1-8", back,
              {"A bad path that answers again", "back in use",
               fmt::format("no write on {} after {} answered probes", peer.show(dead), probes), mended});
}

}  // namespace

std::vector<Case> requestor_ev_states() {
  return {
      {"requestor.evs-start-good", "Every EV of a profile starts GOOD.", {"MRC-9.3.1-9"}, starts_good},
      {"requestor.denied-ev", "No write, first or resent, takes a denied EV.", {"MRC-9.3.1-6"}, denied},
      {"requestor.skipped-ev",
       "An EV with a mark or a trim is skipped, and later used again.",
       {"MRC-9.3.1-4"},
       skip,
       "That TRIMMED_LASTHOP causes no skip."},
      {"requestor.bad-ev",
       "An EV that is reported with m = 2 is taken as bad.",
       {"MRC-9.3.1-5"},
       always_skip},
      {"requestor.dead-path", "A path that loses everything is left.", {"MRC-9.3.1-7"}, dead_path},
      {"requestor.path-recovery",
       "A bad path returns to use when it answers again.",
       {"MRC-9.3.1-8"},
       recovery,
       "Whether it is tried with a probe or with data."},
  };
}

}  // namespace mrc::cases
