// A long, seeded mix of mishaps on the way from a requestor (docs/random-cases.md).
#include "conformance/cases/disorder.hpp"
#include "conformance/cases/segments.hpp"

namespace mrc::cases {
namespace {

using Action = Step::Action;

/// So many packets may be lost or trimmed while cack_psn stands still. The retry counter may be the QP's
/// (7.4.2), and this keeps it linear.
constexpr int most_harm = 6;

QpOptions options_for(Bench& bench) {
  QpOptions options{
      .retry = {.timeout = bench.profile().timing.ack_timeout, .exponential = RetryPolicy::forever},
      .nscc = steady_nscc(bench)};
  if (bench.random().chance(0.5)) {
    options.first_psn = Psn(0) - (1 + bench.random().below(100));
  }
  return options;
}

/// A correct responder behind a network that does what the steps say.
class Receiver {
 public:
  Receiver(Bench& bench, const QpOptions& options) : bench_(bench), peer_(bench, options) {
    peer_.answer(Answers::probes_only);
  }

  void take(const Step& step) {
    if (step.adds_message()) {
      add(step.amount, step.action == Action::write_imm && peer_.connection().max_wimm > 0);
    } else if (step.action == Action::probe) {
      look();
    } else if (step.action == Action::duplicate && !arrived_.empty()) {
      peer_.accept(*to_duplicate(step, arrived_));
    } else if (await_write()) {
      decide(step);
    }
  }

  void finish() {
    deliver_all();
    peer_.expect_statuses("MRC-6.2.1-1", "ACKs of every request", std::vector(works_.size(), Status::success),
                          bench_.latest());
    bench_.check("MRC-6.2.1-1", std::ranges::is_sorted(peer_.completions(), {}, &Completion::id),
                 conclusive({"Order of completions", "that of posting", to_string(peer_.completions()),
                             bench_.latest()}));
    // The peer has compared every later copy with these.
    const auto messages = peer_.await_messages();
    for (std::size_t i = 0; i < works_.size(); ++i) {
      check_segments(bench_, works_[i], messages[i], peer_.connection().pmtu);
    }
  }

 private:
  /// Software must keep to the responder's WriteIMM limit (6.3.3).
  void add(std::uint32_t length, bool immediate) {
    if (immediate && immediates_++ == peer_.connection().max_wimm) {
      deliver_all();
      bench_.wait_until([&] { return peer_.completions().size() >= works_.size(); });
      immediates_ = 1;
    }
    works_.push_back(immediate ? peer_.post_write_imm(length) : peer_.post_write(length));
  }

  /// False if nothing waits and nothing is missing.
  bool await_write() {
    const auto collect = [&] {
      waiting_.insert(waiting_.end(), peer_.writes().begin() + collected_, peer_.writes().end());
      collected_ = std::ssize(peer_.writes());
      return !waiting_.empty();
    };
    const Psn missing = peer_.first_missing();
    if (collect() || missing == peer_.psn(peer_.packets_posted())) {
      return !waiting_.empty();
    }
    if (!bench_.wait_until(collect, bench_.now() + 2 * peer_.patience())) {
      // This ends the case if it was never sent.
      const FrameNumber lost = peer_.await_packet(missing).number;
      bench_.fail("MRC-6.2.3-1",
                  {"A packet that was lost or trimmed", "a retransmission",
                   fmt::format("none of {}; {}", peer_.show(missing), to_string(peer_.completions())), lost});
    }
    return true;
  }

  void decide(const Step& step) {
    const Record* write = waiting_.front();
    waiting_.pop_front();
    if (step.action == Action::overtake) {
      let_overtake(step, write, waiting_);
    } else if ((step.action == Action::lose || step.action == Action::trim) &&
               harm_[raw(peer_.first_missing())]++ < most_harm) {
      if (step.action == Action::trim) {
        peer_.send_nack(*write, NackReason::trimmed);
      }
    } else {
      peer_.edit_sacks([&](const Record& /*trigger*/, Sack& sack) {
        sack.m = step.action == Action::mark ? PathMark::skip_once : sack.m;
      });
      peer_.accept(*arrived_.emplace_back(write));
      peer_.edit_sacks({});
    }
  }

  void deliver_all() {
    while (await_write()) {
      decide({Action::deliver});
    }
  }

  /// No request may have succeeded that the tester has not acknowledged.
  void look() {
    const auto most = std::ranges::count_if(
        works_, [&](const Work& work) { return work.last_psn() - peer_.first_missing() < 0; });
    const auto succeeded = std::ranges::count(peer_.completions(), Status::success, &Completion::status);
    bench_.require("MRC-7.2.1-1", succeeded <= most,
                   conclusive({"Requests completed while packets are missing",
                               fmt::format("at most {}", most), fmt::to_string(succeeded), bench_.latest()}));
  }

  Bench& bench_;
  ResponderPeer peer_;
  std::vector<Work> works_;
  std::uint16_t immediates_ = 0;  ///< Since all requests were last complete.
  std::ptrdiff_t collected_ = 0;  ///< Of the peer's writes.
  std::deque<const Record*> waiting_;
  std::vector<const Record*> arrived_;
  std::map<std::uint32_t, int> harm_;  ///< By the first PSN that was missing.
};

void requestor_mishaps(Bench& bench) {
  Receiver receiver(bench, options_for(bench));
  for (const Step& step : bench.sequence()) {
    receiver.take(step);
  }
  receiver.finish();
}

}  // namespace

std::vector<Case> random_requestor() {
  return {{"requestor.random",
           "Every request is sent intact and completes in order, through a long mix of loss, trims, "
           "duplicates and disorder.",
           {"MRC-6.2.1-1"},
           requestor_mishaps,
           {},
           Runs::on_sequence}};
}

}  // namespace mrc::cases
