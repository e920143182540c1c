// WriteIMM completions: when, in what order, and how many can wait (6.3.2, 6.3.3).
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

std::string list(const std::vector<std::uint32_t>& immediates) {
  return immediates.empty() ? "none" : fmt::format("{:#x}", fmt::join(immediates, ", "));
}

/// Sends `count` one-packet WriteIMMs, half of them empty, last first, and returns their immediates in PSN
/// order.
std::vector<std::uint32_t> send_reversed(RequestorPeer& peer, std::size_t count) {
  std::vector<Packet> packets;
  std::vector<std::uint32_t> immediates;
  for (std::size_t i = 0; i < count; ++i) {
    const Message message = peer.write_imm(i % 2 == 0 ? 0 : 8);
    packets.insert(packets.begin(), message[0]);
    immediates.push_back(*message.immediate);
  }
  peer.send(Message{packets});
  return immediates;
}

bool same_values(const std::vector<std::uint32_t>& a, const std::vector<std::uint32_t>& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
}

void immediate_first(Bench& bench) {
  RequestorPeer peer(bench, {.immediates = 1});
  peer.post_receives(1);
  const Message message = peer.write_imm(700);

  peer.send(message[2]);
  bench.settle();
  const FrameNumber last = peer.send({message[0], with_ar(message[1])});
  peer.expect_ack("MRC-6.3.1-2", message.last_psn());

  const std::vector<std::uint32_t> values = peer.await_immediates(1);
  bench.check("MRC-6.3-2", values == std::vector{*message.immediate},
              conclusive({"Immediate that arrived before the rest of its message", list({*message.immediate}),
                          list(values), last}));
}

void completion_waits(Bench& bench) {
  for (const bool own : {true, false}) {
    RequestorPeer peer(bench, {.immediates = 1});
    peer.post_receives(1);
    const Message earlier = peer.packets(2);
    const Message message = peer.write_imm(512);

    const FrameNumber gap = peer.send({earlier[0], own ? earlier[1] : message[0], message[1]});
    expect_no_completion(
        bench, peer, "MRC-6.3.2-2",
        own ? "while a packet of the WriteIMM is missing" : "while a packet of an earlier Write is missing",
        gap);

    const FrameNumber filled = peer.send(with_ar(own ? message[0] : earlier[1]));
    if (peer.await_immediates(1).empty()) {
      peer.expect_ack("MRC-6.3.1-2", message.last_psn());
      bench.fail("MRC-6.3-2", {"Completion of a WriteIMM that arrived out of order", "one",
                               to_string(peer.completions()), filled});
    }
    bench.check(
        "MRC-6.3.2-2", peer.was_placed_at_completion(earlier) && peer.was_placed_at_completion(message),
        conclusive({"Memory when the WriteIMM completed", "both messages in place", "data missing", filled}));
  }
}

void immediate_order(Bench& bench) {
  RequestorPeer peer(bench, {.immediates = 3});
  peer.post_receives(3);

  const std::vector<std::uint32_t> sent = send_reversed(peer, 3);
  const FrameNumber last = bench.latest();
  peer.expect_ack("MRC-6.3.1-2", peer.psn(2));

  const std::vector<std::uint32_t> values = peer.await_immediates(3);
  bench.require("MRC-6.3.3-1", same_values(values, sent),
                conclusive({"Immediates delivered", list(sent), list(values), last}));
  bench.check("MRC-6.3.2-3", values == sent,
              conclusive({"Order of completions, after the WriteIMMs arrived last first", list(sent),
                          list(values), last}));
}

void all_slots(Bench& bench) {
  RequestorPeer peer(bench, {.immediates = 1});
  const std::size_t limit = peer.connection().max_wimm_dest;
  peer.post_receives(limit);

  // The missing first packet makes the device hold every immediate.
  const Message hole = peer.write(8);
  const std::vector<std::uint32_t> sent = send_reversed(peer, limit);
  bench.settle();
  const FrameNumber filled = peer.send(hole);
  if (const Record* reply = peer.await([&](const Record& r) {
        return is_nak(r) || (is_ack(r) && r.bth().psn == peer.psn(static_cast<std::int32_t>(limit)));
      });
      reply != nullptr && is_nak(*reply)) {
    bench.fail("MRC-6.3.3-1", conclusive({fmt::format("Answer to {} WriteIMMs, the QP's limit", limit),
                                          "an ACK", summarise(*reply), reply->number}));
  }
  peer.expect_ack("MRC-6.3.1-2", peer.psn(static_cast<std::int32_t>(limit)));

  const std::vector<std::uint32_t> values = peer.await_immediates(limit);
  bench.check("MRC-6.3.3-1", same_values(values, sent),
              conclusive({fmt::format("Immediates delivered after {} were held", limit), list(sent),
                          list(values), filled}));
}

void two_qps(Bench& bench) {
  const QpOptions options{.immediates = 2, .first_psn = random_first_psn(bench.random())};
  std::array<RequestorPeer, 2> peers{RequestorPeer(bench, options), RequestorPeer(bench, options)};
  // Both hold immediates with the same PSNs and RQMSNs at once.
  std::vector<std::pair<Message, std::vector<std::uint32_t>>> held;
  for (RequestorPeer& peer : peers) {
    peer.post_receives(2);
    const Message hole = peer.write(8);
    held.emplace_back(hole, send_reversed(peer, 2));
  }
  bench.settle();
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const auto& [hole, sent] = held[i];
    const FrameNumber filled = peers.at(i).send(hole);
    peers.at(i).expect_ack("MRC-6.3.1-2", peers.at(i).psn(2));
    const std::vector<std::uint32_t> values = peers.at(i).await_immediates(2);
    bench.check("MRC-6.3.3-1", same_values(values, sent),
                conclusive({"Immediates delivered while another QP held some too", list(sent), list(values),
                            filled}));
  }
}

/// False if the device holds them all.
bool overflows_with(Bench& bench, bool whole_window) {
  RequestorPeer peer(bench);
  const std::size_t limit = peer.connection().max_wimm_dest;
  // A receive queue need not hold more than 256.
  const std::size_t count =
      whole_window ? std::min<std::size_t>(static_cast<std::size_t>(peer.range()) - 1, 255) : limit + 1;
  peer.post_receives(count);
  const Message hole = peer.write(8);
  const std::vector<std::uint32_t> sent = send_reversed(peer, count);
  const FrameNumber excess = bench.latest();
  bench.settle();

  // The NAK may come at once, or wait until everything before it has arrived.
  peer.send(hole);
  if (peer.await(is_nak) == nullptr) {
    peer.expect_ack("MRC-6.3.1-2", peer.psn(static_cast<std::int32_t>(count)));
    if (same_values(peer.await_immediates(count), sent)) {
      return false;
    }
  }
  peer.expect_nak("MRC-6.3.5-4", Syndrome::invalid_request,
                  fmt::format("{} WriteIMMs at once, with a limit of {}", count, limit), excess);
  return true;
}

void one_slot_too_many(Bench& bench) {
  if (!overflows_with(bench, /*whole_window=*/false) && !overflows_with(bench, /*whole_window=*/true)) {
    throw Stop(Verdict::not_applicable,
               "The device holds as many immediates as a window has packets, so its slots never run out");
  }
}

void no_receive(Bench& bench) {
  // In order, and behind a hole, where the error has to wait.
  for (const bool overtakes : {false, true}) {
    RequestorPeer peer(bench, {.immediates = 1});
    const Message earlier = overtakes ? peer.write(8) : Message();

    const Packet write = peer.write_imm(8)[0];
    const FrameNumber sent = peer.send(write);
    if (overtakes) {
      bench.settle();
      peer.send({earlier[0], with_rtx(write)});
    }
    const Record& nak = peer.expect_nak("MRC-6.3.3-2", Syndrome::remote_operational,
                                        "a WriteIMM with no receive posted", sent);
    peer.expect_error_state("MRC-6.3.3-2", nak.number);
  }
}

}  // namespace

std::vector<Case> responder_immediates() {
  return {
      {"responder.immediate-first",
       "An immediate that arrives before its data is kept.",
       {"MRC-6.3-2"},
       immediate_first},
      {"responder.completion-waits",
       "A WriteIMM completes only when its own and all earlier data is placed.",
       {"MRC-6.3.2-2"},
       completion_waits},
      {"responder.completion-order",
       "WriteIMMs complete in the order of sending.",
       {"MRC-6.3.2-3"},
       immediate_order},
      {"responder.immediate-slots",
       "As many immediates as the QP allows are held at once.",
       {"MRC-6.3.3-1"},
       all_slots,
       "Limits above 100."},
      {"responder.immediates-of-two-qps", "Each QP holds its own immediates.", {"MRC-6.3.3-1"}, two_qps},
      {"responder.immediate-overflow",
       "One immediate too many gets NAK invalid request.",
       {"MRC-6.3.5-4"},
       one_slot_too_many},
      {"responder.no-receive",
       "A WriteIMM with no receive posted gets NAK remote operational error.",
       {"MRC-6.3.3-2"},
       no_receive},
  };
}

}  // namespace mrc::cases
