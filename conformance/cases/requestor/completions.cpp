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
      scripted("requestor.nak"),
      scripted("requestor.ghost-ack"),
      scripted("requestor.sack-is-not-ack"),
      {"requestor.psn-wrap", "PSNs, SACKs and ACKs work across the PSN wrap.", {"MRC-7.5-1"}, psn_wrap},
  };
}

}  // namespace mrc::cases
