// Reliability NACKs (7.4.4, 7.5.3). The timer is parked, so only a NACK can cause a retransmission.
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

/// Posts one packet that the tester does not answer, and lets any early resend of it go by.
Psn post_unanswered(Bench& bench, ResponderPeer& peer) {
  peer.answer(Answers::nothing);
  const Psn psn = peer.post_write(200).first_psn;
  peer.await_packet(psn);
  bench.settle();
  return psn;
}

/// Sends `nack`, and returns the retransmission. Null if the request completes instead, or nothing happens.
const Record* provoke(Bench& bench, ResponderPeer& peer, const Packet& nack) {
  const Records& copies = peer.copies(nack.bth.psn);
  const Record* latest = copies.back();
  const auto has_reacted = [&] { return copies.back() != latest || !peer.completions().empty(); };
  peer.send_reply(nack, *latest);
  if (!bench.wait_until(has_reacted, bench.now() + peer.patience()) &&
      nack.as<Neth>()->nack_reason == NackReason::trimmed) {
    // That may have put the QP's last EV in SKIP, for as long as the device likes. The timer would then hide
    // the NACK.
    const Instant timer = latest->time + ack_timeout(peer.connection().retry.timeout) * 3 / 4;
    if (peer.try_new_write(has_reacted, timer) == nullptr && !has_reacted()) {
      throw Stop(Verdict::inconclusive,
                 "After NACK TRIMMED the device sent neither that packet nor a new one. It may keep its only "
                 "EVs in SKIP (9.3.1); a default profile with more would decide");
    }
    bench.wait_until(has_reacted);
  }
  return copies.back() != latest ? copies.back() : nullptr;
}

/// The same for a NACK of the latest copy of `psn`.
const Record* provoke(Bench& bench, ResponderPeer& peer, Psn psn, NackReason reason = sparing_nack) {
  return provoke(bench, peer, peer.make_nack(*peer.copies(psn).back(), reason));
}

Claim no_resend(Bench& bench, ResponderPeer& peer, NackReason reason, FrameNumber nack) {
  return {"Answer to NACK " + to_string(reason), "a retransmission",
          fmt::format("none within {}; {}", to_string(bench.profile().timing.reply),
                      to_string(peer.completions())),
          nack};
}

/// NACKs the latest copy of `psn` as trimmed, and returns the next.
const Record& expect_resend(Bench& bench, ResponderPeer& peer, Psn psn, NackReason reason = sparing_nack) {
  const FrameNumber nack = bench.next_frame();
  const Record* copy = provoke(bench, peer, psn, reason);
  bench.require("MRC-7.5.3-6", copy != nullptr, no_resend(bench, peer, reason, nack));
  return *copy;
}

void trim_nacks(Bench& bench) {
  for (const NackReason reason : {NackReason::trimmed, NackReason::trimmed_lasthop}) {
    ResponderPeer peer(bench);
    const Psn psn = post_unanswered(bench, peer);

    // Twice: a retransmission can be trimmed too. The peer checks the rtx bit of every copy.
    expect_resend(bench, peer, psn, reason);
    expect_resend(bench, peer, psn, reason);

    peer.resume();
    peer.expect_statuses("MRC-7.5.3-6", "two trim NACKs and an ACK", {Status::success}, bench.latest());
  }
  bench.credit({"MRC-6.2.2.1-3"});
}

void every_reason(Bench& bench) {
  using enum NackReason;
  for (const NackReason reason : {trimmed, trimmed_lasthop, no_bitmap, no_packet_buffer, no_resource,
                                  psn_out_of_window, unexpected_event}) {
    ResponderPeer peer(bench);
    const Psn psn = post_unanswered(bench, peer);

    const FrameNumber nack = bench.next_frame();
    const bool resent = provoke(bench, peer, psn, reason) != nullptr;
    const std::string what = "Answer to NACK " + to_string(reason);
    if (reason == unexpected_event) {
      bench.check("MRC-7.4.4-6", !peer.completions().empty(),
                  {what, "the request fails", resent ? "a retransmission" : "nothing", nack});
      continue;
    }
    // Failing the request is a misreading of the code. Only ignoring it is the lesser offence.
    const Claim claim = conclusive(no_resend(bench, peer, reason, nack), !peer.completions().empty());
    if (bench.check("MRC-7.4.4-6", peer.completions().empty(), claim) &&
        !bench.check("MRC-7.4.4-3", resent, claim)) {
      bench.undecided("MRC-7.4.4-6", fmt::format("The device showed no sign of having understood NACK {}",
                                                 to_string(reason)));
    }
  }
}

void fatal_nack(Bench& bench) {
  // For the only copy, and after a retransmission for either.
  for (const auto& [copies, named] : {std::pair{1U, 0U}, std::pair{2U, 1U}, std::pair{2U, 0U}}) {
    ResponderPeer peer(bench);
    const Psn psn = post_unanswered(bench, peer);
    if (copies == 2) {
      expect_resend(bench, peer, psn);
    }
    const FrameNumber nack = peer.send_nack(*peer.copies(psn)[named], NackReason::unexpected_event);
    peer.expect_statuses("MRC-7.4.4-4", fmt::format("NACK UNEXP_EVENT for copy {} of {}", named + 1, copies),
                         {Status::remote_operation_error}, nack);
    peer.expect_error_state("MRC-7.4.4-4", nack);
  }
}

void nack_limit(Bench& bench) {
  // A device with counts of its own may have any that end.
  const bool has_own = bench.api_lacks(retry_counts);
  const int retries = has_own ? RetryPolicy::max_linear + RetryPolicy::forever - 1 : 3;
  ResponderPeer peer(bench, {.retry = has_own ? RetryPolicy{} : RetryPolicy{.linear = 2, .exponential = 1}});
  const Psn psn = post_unanswered(bench, peer);
  expect_resend(bench, peer, psn);
  peer.expect_retries_to_run_out();

  // The NACK of the last retry is one too many. Table 7-3 can be read to give up one NACK sooner.
  int nacks = 1;
  bool resent = true;
  for (; resent && nacks <= retries; ++nacks) {
    resent = provoke(bench, peer, psn) != nullptr;
  }
  if (has_own && resent) {
    throw Stop(Verdict::not_applicable, "The device retries for ever, and its API cannot set a limit");
  }
  const FrameNumber last = bench.latest();
  if (!resent && peer.completions().empty()) {
    bench.fail("MRC-7.5.3-6", no_resend(bench, peer, sparing_nack, last));
  }
  peer.expect_statuses("MRC-7.4.4-5",
                       fmt::format("{} NACKs of one packet, with a limit of {}{} retries", nacks,
                                   has_own ? "at most " : "", retries),
                       {Status::retry_exceeded}, last);
  peer.expect_error_state("MRC-7.4.4-5", last);
  if (has_own) {
    bench.note(fmt::format("The API cannot set retry counts. The device gave up at NACK {}.", nacks));
    return;
  }
  bench.check("MRC-7.4.4-3", nacks >= retries,
              {fmt::format("NACKs that end a request with a limit of {} retries", retries),
               fmt::format("at least {}", retries), fmt::to_string(nacks), last});
}

void long_retries(Bench& bench) {
  constexpr int most = 40;
  for (const RetryPolicy retry : {RetryPolicy{.linear = 7, .exponential = 24},
                                  RetryPolicy{.linear = 1, .exponential = RetryPolicy::forever}}) {
    ResponderPeer peer(bench, {.retry = retry});
    const Psn psn = post_unanswered(bench, peer);
    while (std::ssize(peer.copies(psn)) <= most && provoke(bench, peer, psn) != nullptr) {
    }
    const auto resends = std::ssize(peer.copies(psn)) - 1;
    if (resends < most && peer.completions().empty()) {
      bench.fail("MRC-7.5.3-6", no_resend(bench, peer, sparing_nack, bench.latest()));
    }
    // Table 7-3 can be read to give up one NACK sooner. requestor.nack-limit judges giving up too late.
    const bool endless = retry.exponential == RetryPolicy::forever;
    const int least = endless ? most : retry.linear + retry.exponential - 1;
    bench.check(
        "MRC-7.4.2-2", resends >= least,
        {fmt::format("Retransmissions on NACKs, with {} linear retries and an exponential count of {}",
                     retry.linear, retry.exponential),
         endless ? "no end" : fmt::format("at least {}", least),
         fmt::format("{}, and then {}", resends, to_string(peer.completions())), bench.latest()});
  }
}

void new_entropy(Bench& bench) {
  ResponderPeer peer(bench, with_several_evs(bench));
  const Psn psn = post_unanswered(bench, peer);

  for (int round = 0; round < 4; ++round) {
    const Ev reported = peer.path_of(*peer.copies(psn).back());
    const Record& copy = expect_resend(bench, peer, psn);
    // A device that has shown only one EV may have no other (9.4.1).
    const auto same = [&](const Record* other) { return peer.path_of(*other) == reported; };
    if (std::ranges::all_of(peer.copies(psn), same) && !bench.profile().sprays_by_default) {
      throw Stop(Verdict::inconclusive, std::string(one_ev_may_be_all));
    }
    bench.check("MRC-7.4.4-9", peer.path_of(copy) != reported,
                {"Entropy of a retransmission", "other than the one in the NACK",
                 "the same: " + peer.show(reported), copy.number});
  }
}

void nack_ignored_bits(Bench& bench) {
  ResponderPeer peer(bench);
  const Psn psn = post_unanswered(bench, peer);
  const Record& copy = expect_resend(bench, peer, psn);

  const FrameNumber nack = bench.next_frame();
  const bool resent = provoke(bench, peer, with_ignored_bits(peer.make_nack(copy, sparing_nack))) != nullptr;
  bench.check(
      "MRC-7.5.5.3-2", resent,
      {"Answer to a NACK with se, m, pad, BTH byte 4 and byte 8[3:0] set", "a retransmission, as to any NACK",
       no_resend(bench, peer, sparing_nack, nack).observed, nack});
}

}  // namespace

std::vector<Case> requestor_nacks() {
  return {
      {"requestor.trim-nack",
       "A trim NACK brings a retransmission, and rtx tells the copies apart.",
       {"MRC-7.5.3-6", "MRC-7.4.4-1", "MRC-6.2.2.1-3"},
       trim_nacks},
      {"requestor.nack-reasons",
       "Six NACK reasons bring a retransmission, and the seventh does not.",
       {"MRC-7.4.4-3", "MRC-7.4.4-6"},
       every_reason},
      {"requestor.fatal-nack",
       "NACK UNEXP_EVENT ends the QP with a remote operation error.",
       {"MRC-7.4.4-4"},
       fatal_nack},
      {"requestor.nack-limit",
       "NACKs past the retry limit end the QP with retry exceeded.",
       {"MRC-7.4.4-5"},
       nack_limit},
      {"requestor.long-retries",
       "The largest retry counts are kept, and an exponential count of 25 does not give up.",
       {"MRC-7.4.2-2"},
       long_retries,
       "Retries after the 40th, and those that the timer causes."},
      {"requestor.nack-new-entropy",
       "A retransmission avoids the entropy that the NACK reported.",
       {"MRC-7.4.4-9"},
       new_entropy},
      {"requestor.ignored-bits",
       "Unused BTH fields of a NACK are ignored.",
       {"MRC-7.5.5.3-2"},
       nack_ignored_bits,
       "The same fields in a SACK."},
  };
}

}  // namespace mrc::cases
