// A long, seeded mix of mishaps on the way to a responder (docs/random-cases.md). The passive rules judge
// every reply; this judges memory and completions.
#include "conformance/cases/disorder.hpp"
#include "conformance/cases/prelude.hpp"

namespace mrc::cases {
namespace {

using Action = Step::Action;

QpOptions room_for(const Sequence& sequence, Random& random) {
  QpOptions options;
  for (const Step& step : sequence) {
    options.room += step.adds_message() ? step.amount + 64 : 0;
  }
  options.first_psn = Psn(0) - (1 + random.below(random.chance(0.5) ? 100 : 0xFF0000));
  return options;
}

/// A correct requestor behind a network that does what the steps say.
class Sender {
 public:
  Sender(Bench& bench, const QpOptions& options) : bench_(bench), peer_(bench, options) {}

  void take(const Step& step) {
    if (step.adds_message()) {
      add(step.amount, step.action == Action::write_imm && peer_.connection().max_wimm_dest > 0);
    } else if (step.action == Action::probe) {
      look();
    } else if (step.action == Action::duplicate && !arrived_.empty()) {
      peer_.send(peer_.resent(to_duplicate(step, arrived_)));
    } else if (!waiting_.empty()) {
      decide(step);
    }
  }

  /// Delivers all that waits, and judges the messages since the last time.
  void finish() {
    while (!waiting_.empty()) {
      waiting_.front().bth.a = waiting_.front().bth.a || waiting_.size() == 1;
      decide({Action::deliver});
    }
    if (open_.empty()) {
      return;
    }
    // Whatever filled the last hole, a duplicate with AR must be acknowledged.
    peer_.send(peer_.resent(open_.back().packets.back()));
    peer_.expect_ack("MRC-6.3-1", open_.back().last_psn());
    for (const Message& message : open_) {
      peer_.expect_placed("MRC-6.3-1", message);
    }
    const std::vector<std::uint32_t> delivered = peer_.await_immediates(immediates_.size());
    const auto wrong = std::ranges::mismatch(immediates_, delivered);
    const auto text = [](auto at, const auto& all) {
      return at == all.end() ? "none" : fmt::format("{:#x}", *at);
    };
    bench_.require(std::ranges::is_permutation(immediates_, delivered) ? RequirementId("MRC-6.3.2-3")
                                                                       : RequirementId("MRC-6.3.3-1"),
                   delivered == immediates_,
                   conclusive({"The next immediate delivered", text(wrong.in1, immediates_),
                               text(wrong.in2, delivered), bench_.latest()}));
    open_.clear();
  }

 private:
  void add(std::uint32_t length, bool immediate) {
    const auto count = static_cast<std::int32_t>(packet_count(length, peer_.connection().pmtu));
    const auto open_immediates =
        std::ranges::count_if(open_, [](const Message& m) { return m.immediate.has_value(); });
    if (!open_.empty() && (open_.back().last_psn() + count - open_.front()[0].bth.psn >= peer_.range() ||
                           (immediate && open_immediates == peer_.connection().max_wimm_dest))) {
      finish();
    }
    const Message& message = open_.emplace_back(immediate ? peer_.write_imm(length) : peer_.write(length));
    waiting_.insert(waiting_.end(), message.packets.begin(), message.packets.end());
    if (immediate) {
      peer_.post_receives(1);
      immediates_.push_back(*message.immediate);
    }
  }

  void decide(const Step& step) {
    const Packet packet = waiting_.front();
    waiting_.pop_front();
    if (step.action == Action::overtake) {
      let_overtake(step, packet, waiting_);
    } else if (step.action == Action::lose || step.action == Action::trim) {
      if (step.action == Action::trim) {
        peer_.send_trimmed(packet, bench_.profile().codepoints.trimmed);
      }
      waiting_.push_back(peer_.resent(packet));
    } else {
      peer_.send(step.action == Action::mark ? with_ce(packet) : packet);
      arrived_.push_back(packet);
    }
  }

  /// No WriteIMM may have completed that has a packet, of its own or before it, still waiting.
  void look() {
    const FrameNumber answer = peer_.probe("MRC-6.3-1").number;
    const auto is_held = [&](const Message& message) {
      return message.immediate && std::ranges::any_of(waiting_, [&](const Packet& p) {
               return p.bth.psn - message.last_psn() <= 0;
             });
    };
    const std::size_t most =
        immediates_.size() - static_cast<std::size_t>(std::ranges::count_if(open_, is_held));
    const std::size_t completed = peer_.completions().size();
    bench_.require("MRC-6.3.2-2", completed <= most,
                   conclusive({"Completions while packets are missing", fmt::format("at most {}", most),
                               fmt::to_string(completed), answer}));
  }

  Bench& bench_;
  RequestorPeer peer_;
  std::vector<Message> open_;  ///< They all fit one window.
  std::deque<Packet> waiting_;
  std::vector<Packet> arrived_;
  std::vector<std::uint32_t> immediates_;
};

void responder_mishaps(Bench& bench) {
  // Two QPs go in step, with the same PSNs and other data, so that any state that they share shows.
  const QpOptions options = room_for(bench.sequence(), bench.random());
  Sender one(bench, options);
  Sender other(bench, options);
  for (const Step& step : bench.sequence()) {
    one.take(step);
    other.take(step);
  }
  one.finish();
  other.finish();
}

}  // namespace

std::vector<Case> random_responder() {
  return {{"responder.random",
           "Memory, completions and replies stay right through a long mix of loss, trims, duplicates and "
           "disorder.",
           {"MRC-6.3-1"},
           responder_mishaps,
           {},
           Runs::on_sequence}};
}

}  // namespace mrc::cases
