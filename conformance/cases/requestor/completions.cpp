// What completes a request, and with which status (6.2.1, 6.2.4, 7.2.1).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

void completion_order(Bench& bench) {
  ResponderPeer peer(bench);
  peer.lose(peer.psn(0));
  for (int i = 0; i < 4; ++i) {
    peer.post_write(8);
  }

  // The last three are SACKed while the first is missing, if the device sends them yet. Then one ACK covers
  // all.
  peer.await_stop(peer.psn(3));
  const FrameNumber last = peer.writes().back()->number;
  peer.completions();  // Any that came too early are now first in the list.
  peer.recover();
  peer.await_messages();
  peer.expect_statuses("MRC-6.2.1-1", "an ACK of four requests", std::vector(4, Status::success),
                       bench.latest());

  const std::vector<Completion>& completions = peer.completions();
  bench.check("MRC-6.2.1-1",
              std::is_sorted(completions.begin(), completions.end(),
                             [](const auto& a, const auto& b) { return a.id < b.id; }),
              conclusive({"Order of completions", "requests 0, 1, 2, 3", to_string(completions), last}));
}

void naks(Bench& bench) {
  for (const auto& [syndrome, status] :
       {std::pair{Syndrome::invalid_request, Status::remote_invalid_request},
        std::pair{Syndrome::remote_access, Status::remote_access_error},
        std::pair{Syndrome::remote_operational, Status::remote_operation_error}}) {
    ResponderPeer peer(bench);
    peer.answer(Answers::sacks_only);
    // The NAK names the second request's only packet or, for an access error, its Middle.
    const bool longer = syndrome == Syndrome::remote_access;
    for (const std::uint32_t length : {8U, longer ? 700U : 8U, 8U}) {
      peer.post_write(length);
    }
    peer.await_packet(peer.psn(0));
    peer.await_stop(peer.psn(peer.packets_posted() - 1));
    peer.send_ack(peer.psn(0));
    bench.wait_until([&] { return !peer.completions().empty(); });
    const FrameNumber nak = peer.send_ack(peer.await_packet(peer.psn(longer ? 2 : 1)).bth().psn, syndrome);
    peer.expect_statuses("MRC-6.2.4-1",
                         fmt::format("an ACK of request 0 and {} for request 1", to_string(syndrome)),
                         {Status::success, status, Status::flushed}, nak);
    peer.expect_error_state("MRC-6.2.4-1", nak);
  }
}

void ghost_ack(Bench& bench) {
  ResponderPeer peer(bench);
  peer.answer(Answers::nothing);
  const Work work = peer.post_write(8);
  peer.await_messages();

  for (const std::int32_t ahead : {1, 1000}) {
    const FrameNumber ghost = peer.send_ack(work.last_psn() + ahead);
    expect_no_completion(bench, peer, "MRC-6.2.4-2",
                         fmt::format("after an ACK of {}, when the last sent was {}",
                                     peer.show(work.last_psn() + ahead), peer.show(work.last_psn())),
                         ghost);
  }

  // The device was listening: the true ACK does complete the request.
  peer.resume();
  peer.expect_statuses("MRC-6.2.4-2", "two ghost ACKs and the true one", {Status::success}, bench.latest());
}

void sack_is_not_ack(Bench& bench) {
  ResponderPeer peer(bench);
  peer.answer(Answers::sacks_only);
  const Work work = peer.post_write(8);
  peer.await_messages();
  expect_no_completion(bench, peer, "MRC-7.2.1-1", "after a SACK and no ACK", bench.latest());

  const FrameNumber nak = peer.send_ack(work.last_psn(), Syndrome::remote_access);
  bench.wait_until([&] { return !peer.completions().empty(); });
  const std::vector<Completion>& completions = peer.completions();
  bench.check("MRC-7.2.1-1", completions.size() == 1 && completions[0].status != Status::success,
              conclusive({"Completions after a SACK and then a NAK", "request 0 with an error",
                          to_string(completions), nak},
                         !completions.empty()));
}

/// Two requests from `first`, with one packet late.
void transfer_from(Bench& bench, std::optional<Psn> first, RequirementId requirement) {
  ResponderPeer peer(bench, {.first_psn = first});
  peer.lose(peer.psn(2));
  peer.post_write(2 * 256);
  peer.post_write(4 * 256);

  bench.wait_until([&] { return peer.originals().size() >= 6; });
  const Records packets = peer.originals();
  for (std::size_t i = 0; first && i < packets.size(); ++i) {
    const Psn expected = peer.psn(static_cast<std::int32_t>(i));
    bench.require(requirement, packets[i]->bth().psn == expected,
                  {"bth.psn", peer.show(expected), peer.show(packets[i]->bth().psn), packets[i]->number});
  }
  peer.recover();
  peer.await_messages();
  peer.expect_statuses(requirement, "an ACK of " + peer.show(peer.psn(5)), {Status::success, Status::success},
                       bench.latest());
}

void psn_wrap(Bench& bench) {
  // The same exchange away from the wrap comes first, so that only the wrap can be blamed for the second.
  transfer_from(bench, std::nullopt, "MRC-6.2.1-1");
  transfer_from(bench, Psn(0) - 3, "MRC-7.5-1");
}

}  // namespace

std::vector<Case> requestor_completions() {
  return {
      {"requestor.completion-order",
       "Requests complete in the order of posting, whatever order they arrive in.",
       {"MRC-6.2.1-1"},
       completion_order},
      {"requestor.nak",
       "Each NAK fails its request with the matching status and flushes the rest.",
       {"MRC-6.2.4-1"},
       naks},
      {"requestor.ghost-ack",
       "An ACK of a PSN that was never sent completes nothing.",
       {"MRC-6.2.4-2"},
       ghost_ack},
      {"requestor.sack-is-not-ack",
       "A SACK completes nothing, and a NAK after it still counts.",
       {"MRC-7.2.1-1"},
       sack_is_not_ack},
      {"requestor.psn-wrap", "PSNs, SACKs and ACKs work across the PSN wrap.", {"MRC-7.5-1"}, psn_wrap},
  };
}

}  // namespace mrc::cases
