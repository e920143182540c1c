#include "harness/tools/traffic/replay_case.hpp"

#include <fmt/format.h>

#include "conformance/tester/peer.hpp"
#include "conformance/tester/target_region.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::traffic {
namespace {

using namespace tester;

constexpr RequirementId placement = "MRC-6.3-1";

QpOptions options_for(const Recording& recording) {
  const bool has_immediates = std::ranges::any_of(recording.requests, &RecordedRequest::takes_receive);
  return {.pmtu = recording.pmtu,
          .window_rank = UINT8_MAX,
          .immediates = has_immediates ? std::uint16_t{1} : std::uint16_t{0}};
}

/// The recorded requestor kept to the window and the WriteIMM limit of its own peer. This one waits where it
/// would overstep the device's.
class ReplayPeer : public Peer {
 public:
  ReplayPeer(Bench& bench, const Recording& recording)
      : Peer(bench, options_for(recording), Role::responder),
        region_(bench.agent(), 1, recording.memory),
        expected_(recording.memory, canary),
        writers_(recording.memory) {}

  void play(RecordedRequest request);
  void check_memory();

 private:
  enum class Writers : std::uint8_t { none, agreeing, differing };

  void handle_packet(const Record& record) override;
  void await_progress(std::string_view what, const std::function<bool()>& reached);
  void stop_if_refused();
  void prepare_receive(std::int32_t ordinal);
  void note_payload(const wire::Write& write);
  void rewrite(RecordedRequest& request, Plane plane);

  TargetRegion region_;
  Buffer expected_;
  std::vector<Writers> writers_;
  /// These count packets from the first.
  std::int32_t sent_ = 0;
  std::int32_t received_ = 0;
  std::int32_t acknowledged_ = 0;
  /// The last packet of each WriteIMM, by its RQMSN.
  std::map<std::int32_t, std::int32_t> immediate_ends_;
  std::int32_t receives_ = 0;
  std::uint16_t next_probe_ = 0x8000;
};

void ReplayPeer::handle_packet(const Record& record) {
  if (const auto* sack = record.as<wire::Sack>()) {
    received_ = std::max(received_, sack->cack_psn - psn(-1));
  } else if (is_ack(record)) {
    acknowledged_ = std::max(acknowledged_, record.bth().psn - psn(-1));
    received_ = std::max(received_, acknowledged_);
  }
}

void ReplayPeer::await_progress(std::string_view what, const std::function<bool()>& reached) {
  const auto is_over = [&] { return reached() || find(is_nak) != nullptr; };
  if (!reached() && !bench().wait_until(is_over, bench().now() + bench().profile().timing.settle)) {
    // No SACK may be due, so it asks for one.
    wire::Packet probe = packet(wire::Opcode::probe, bench().profile().codepoints.trimmable);
    probe.body = wire::Peth{
        .probe_id = next_probe_++, .spdcid = wire::pdcid(tester_qpn()), .dpdcid = wire::pdcid(device_qpn())};
    bench().send(probe);
    bench().wait_until(is_over);
  }
  if (reached()) {
    return;
  }
  stop_if_refused();
  throw Stop(
      Verdict::inconclusive,
      fmt::format("The replay stopped before {}. The device has not acknowledged {}, which the capture "
                  "may lack",
                  what, show(psn(received_))));
}

void ReplayPeer::stop_if_refused() {
  if (const Record* nak = find(is_nak)) {
    throw Stop(
        Verdict::inconclusive,
        fmt::format("The device refused a request, which the capture may have got wrong (frame {}: {})",
                    raw(nak->number), summarise(*nak)));
  }
}

void ReplayPeer::prepare_receive(std::int32_t ordinal) {
  const std::int32_t must_be_done = ordinal - connection().max_wimm_dest;
  await_progress("a WriteIMM beyond the device's limit", [&] {
    const auto found = immediate_ends_.find(must_be_done);
    return must_be_done < 0 || (found != immediate_ends_.end() && found->second < acknowledged_);
  });
  for (; receives_ <= ordinal; ++receives_) {
    // Polling makes room in the queues.
    if (receives_ % 64 == 63) {
      completions();
    }
    bench().agent().call(PostReceive{device_qpn(), static_cast<std::uint64_t>(receives_)});
  }
}

void ReplayPeer::note_payload(const wire::Write& write) {
  for (std::size_t i = 0, at = write.reth.va; i < write.payload.size(); ++i, ++at) {
    const bool agrees = writers_[at] == Writers::none ||
                        (writers_[at] == Writers::agreeing && expected_[at] == write.payload[i]);
    writers_[at] = agrees ? Writers::agreeing : Writers::differing;
    expected_[at] = write.payload[i];
  }
}

void ReplayPeer::rewrite(RecordedRequest& request, Plane plane) {
  wire::Packet& made = request.packet;
  const wire::Codepoints& codepoints = bench().profile().codepoints;
  const Dscp whole = made.bth.rtx ? codepoints.trimmable_retx : codepoints.trimmable;
  const bool is_trimmed = made.as<wire::Trimmed>() != nullptr;
  const wire::Packet fresh = packet(made.bth.opcode, is_trimmed ? codepoints.trimmed : whole, plane);

  const wire::Envelope recorded = made;
  static_cast<wire::Envelope&>(made) = fresh;
  set_entropy(made, entropy_of(recorded));
  made.ip.ecn = recorded.ip.ecn;
  made.udp.stated_length = recorded.udp.stated_length;
  made.bth.dqp = fresh.bth.dqp;
  made.bth.p_key = fresh.bth.p_key;
  if (auto* probe = made.as<wire::Peth>()) {
    probe->spdcid = wire::pdcid(tester_qpn());
    probe->dpdcid = wire::pdcid(device_qpn());
  }
  if (request.is_write()) {
    made.bth.psn = psn(made.bth.psn - Psn());
  }
  if (wire::Meth* meth = request.meth()) {
    meth->msn = meth->msn + raw(bench().first_msn());
    meth->rqmsn = meth->rqmsn + (request.takes_receive ? raw(bench().first_rqmsn()) : 0);
  }
  if (wire::Reth* reth = request.reth()) {
    reth->va += region_.extent().address;
    reth->r_key = region_.r_key();
  }
}

void ReplayPeer::play(RecordedRequest request) {
  if (const auto* write = request.packet.as<wire::Write>(); request.is_write() && !request.has_bad_icrc) {
    const std::int32_t position = request.packet.bth.psn - Psn();
    await_progress("a PSN beyond the window", [&] { return position < received_ + range(); });
    sent_ = std::max(sent_, position + 1);
    if (write != nullptr) {
      note_payload(*write);
    }
    if (write != nullptr && request.takes_receive) {
      const std::int32_t ordinal = write->meth.rqmsn - Msn();
      prepare_receive(ordinal);
      if (write->immdt) {
        immediate_ends_[ordinal] = position;
      }
    }
  }
  const auto plane = static_cast<Plane>(request.interface % bench().planes());
  rewrite(request, plane);
  Buffer frame = encode(request.packet);
  frame.back() ^= request.has_bad_icrc ? 0xFF : 0;
  bench().send(std::move(frame), plane);
}

void ReplayPeer::check_memory() {
  await_progress("the memory was checked", [&] { return received_ >= sent_; });
  bench().settle();
  // A NAK may follow a SACK that covers the request (7.2.1).
  stop_if_refused();
  // A reply has at most 16 MiB of text. An ACK may overtake its data on the way to memory.
  constexpr std::size_t piece = 1U << 20U;
  for (std::size_t start = 0; start < expected_.size(); start += piece) {
    const auto length = static_cast<std::uint32_t>(std::min(piece, expected_.size() - start));
    Buffer found;
    std::size_t at = 0;
    const bool placed = bench().wait_until([&] {
      found = read_memory(bench().agent(), region_.extent().address + start, length);
      for (at = 0;
           at < length && (found[at] == expected_[start + at] || writers_[start + at] == Writers::differing);
           ++at) {
      }
      return at == length;
    });
    bench().require(placement, placed,
                    {"Memory after the replay",
                     placed ? ""
                            : fmt::format("{:#04x} at {:#x}", expected_[start + at],
                                          region_.extent().address + start + at),
                     placed ? "" : fmt::format("{:#04x}", found[at]), bench().latest()});
  }
}

}  // namespace

Case replay_case(const Recording& recording) {
  const auto run = [&recording](Bench& bench) {
    ReplayPeer peer(bench, recording);
    const Instant start = bench.now();
    for (const RecordedRequest& request : recording.requests) {
      bench.pause(start + request.due - bench.now());
      peer.play(request);
    }
    peer.check_memory();
  };
  return {"replay",
          "The requests of a capture, rewritten onto a fresh QP, are answered by the rules and placed.",
          {placement},
          run,
          "Bytes that the capture writes twice with different values.",
          Runs::once};
}

}  // namespace mrc::traffic
