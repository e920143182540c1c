#include "conformance/tester/congestion.hpp"

#include <fmt/format.h>

#include <numeric>

#include "reference/wire/encode.hpp"
#include "reference/wire/feedback.hpp"
#include "reference/wire/ip_frame.hpp"

namespace mrc::tester {
namespace {

/// A frame for another output shows when the switch has taken in all that was sent before it.
void wait_until_queued(SwitchBench& bench, Output blocked) {
  if (bench.layout().outputs.size() > 1) {
    wire::Packet marker =
        bench.write(bench.codepoints().no_trim, Form::ipv6, blocked == Output{0} ? Output{1} : Output{0});
    bench.set_payload_size(marker, 0);
    bench.pass(marker);
  }
  bench.settle();
}

}  // namespace

const ForwardedFrame* wait_for_marks_to_end(SwitchBench& bench, wire::Packet packet) {
  bench.set_payload_size(packet, 0);
  (packet.outer ? packet.outer->ip : packet.ip).ecn = wire::Ecn::ect0;
  const ForwardedFrame* marked = nullptr;
  for (int round = 0; round < 32; ++round) {
    const ForwardedFrames passed = bench.pass(std::vector(Congestion::several, packet));
    const auto found =
        std::ranges::find_if(passed, [](const ForwardedFrame* p) { return p->arrived() && is_ce(p); });
    if (found == passed.end()) {
      return nullptr;
    }
    marked = *found;
  }
  return marked;
}

std::uint64_t bytes_of(const ForwardedFrames& forwarded_frames) {
  return std::transform_reduce(forwarded_frames.begin(), forwarded_frames.end(), std::uint64_t{0},
                               std::plus(),
                               [](const ForwardedFrame* forwarded) { return forwarded->out().bytes.size(); });
}

Dscp dscp_of(const Record& record) {
  Buffer frame = record.bytes;
  return wire::IpFrame::of(frame).value().dscp();
}

bool is_ce(const ForwardedFrame* forwarded) {
  return forwarded->outermost().ecn == wire::Ecn::ce;
}

Congestion::Congestion(SwitchBench& bench, const CongestionPlan& plan) : bench_(bench) {
  QueuePause* queue_pause = plan.from_two_inputs ? nullptr : bench.queue_pause();
  if (queue_pause == nullptr && bench.layout().inputs.size() < 2) {
    throw Stop(Verdict::not_applicable, "The rig has neither a hook that blocks a queue nor two inputs");
  }
  wait_for_marks_to_end(bench, plan.filler);
  std::vector<wire::Packet> all = plan.extras;
  all.push_back(plan.filler);
  const ForwardedFrames idle = bench.pass(all);
  for (const ForwardedFrame* forwarded : idle) {
    if (!forwarded->arrived() || forwarded->out().plane != bench.layout().port_of(plan.output) ||
        is_trimmed(*forwarded)) {
      throw Stop(Verdict::inconclusive, fmt::format("Even the idle switch does not forward frame {} whole",
                                                    raw(forwarded->sent->number)));
    }
  }
  idle_ = idle.back();
  idle_changes_ = idle_->changes();
  const std::size_t earlier_strays = bench.strays().size();

  if (queue_pause != nullptr) {
    queue_pause->block(plan.output);
    flood(plan, 1);
    wait_until_queued(bench, plan.output);
    released_ = bench.latest();
    queue_pause->release(plan.output);
  } else {
    flood(plan, 2);
  }
  wait_until_empty(plan);

  for (const ForwardedFrame* forwarded : filler_) {
    if (forwarded->arrived()) {
      (is_trimmed(*forwarded) ? trimmed_ : whole_).push_back(forwarded);
    }
  }
  std::ranges::copy_if(std::span(bench.strays()).subspan(earlier_strays), std::back_inserter(stubs_),
                       [&](const Record* stray) { return bench.codepoints().is_trimmed(dscp_of(*stray)); });
  // A queue that overflows keeps what came first.
  if (is_braked() && held().size() < several && lost() >= several) {
    throw Stop(Verdict::inconclusive,
               "The blocked queue kept next to nothing, as when a switch ages out frames that wait. Turn "
               "that off, or "
               "remove the hooks block and release, so that two inputs congest the port");
  }
}

void Congestion::flood(const CongestionPlan& plan, std::size_t inputs) {
  // Two inputs fill a queue by at most half of what they send.
  const std::uint64_t queue = bench_.claims().queue_bytes;
  const std::uint64_t size = encoded_size(plan.filler);
  const std::uint64_t count =
      plan.bytes ? *plan.bytes / size : (inputs == 1 ? queue * 9 / 8 : queue * 3) / size + 3 * several;
  const auto fill = [&](std::uint64_t frames) {
    for (std::uint64_t i = 0; i < frames; ++i) {
      filler_.push_back(&bench_.inject(plan.filler, static_cast<Plane>(filler_.size() % inputs)));
      // Behind a paused queue there is time, and the way to the queue is spared a burst.
      if (inputs == 1 && filler_.size() % 16 == 0) {
        bench_.pause(bench_.profile().timing.settle / 50);
      }
    }
  };
  fill(count);
  for (wire::Packet extra : plan.extras) {
    fill(2);
    // A tester with several receive queues keeps only the frames of one flow in order.
    set_entropy(extra, entropy_of(plan.filler));
    if (extra.outer && plan.filler.outer) {
      extra.outer->ip.flow_label = plan.filler.outer->ip.flow_label;
    }
    extras_.push_back(&bench_.inject(extra));
  }
}

/// A queue is first in, first out, so it is empty when a later frame of its class has come through.
void Congestion::wait_until_empty(const CongestionPlan& plan) {
  wire::Packet fence = plan.filler;
  bench_.set_payload_size(fence, 0);
  const Timing& timing = bench_.profile().timing;
  ForwardedFrames fences;
  const auto is_through = [&] {
    return std::ranges::any_of(fences,
                               [&](const ForwardedFrame* f) { return f->arrived() && !is_trimmed(*f); });
  };
  const auto arrivals = [&] { return std::ranges::count_if(filler_, &ForwardedFrame::arrived); };
  std::ptrdiff_t seen = -1;
  for (Instant deadline; !is_through(); bench_.wait_until(is_through, bench_.now() + timing.settle)) {
    if (arrivals() != seen) {
      seen = arrivals();
      deadline = bench_.now() + timing.reply;
    } else if (bench_.now() >= deadline) {
      throw Stop(Verdict::error, "The switch's queue did not drain after the congestion had ended");
    }
    fences.push_back(&bench_.inject(fence));
  }
  // Other classes may still hold frames.
  for (FrameNumber before{};
       before != bench_.latest() && bench_.now() < fences.back()->sent->time + timing.reply;) {
    before = bench_.latest();
    bench_.settle();
  }
}

bool Congestion::is_trimmed(const ForwardedFrame& forwarded) const {
  const wire::Codepoints& points = bench_.codepoints();
  return forwarded.is_cut() ||
         (points.is_trimmed(forwarded.outermost().dscp) && !points.is_trimmed(dscp_of(*forwarded.sent)));
}

bool Congestion::was_held(const ForwardedFrame& forwarded) const {
  return released_ && forwarded.arrived() && forwarded.out().number > *released_;
}

ForwardedFrames Congestion::held() const {
  ForwardedFrames frames;
  std::ranges::copy_if(whole_, std::back_inserter(frames),
                       [&](const ForwardedFrame* p) { return was_held(*p); });
  return frames;
}

bool Congestion::overflowed() const {
  const bool queued = held().size() >= several || std::ranges::any_of(whole_, is_ce);
  return trimmed_.size() + stubs_.size() >= several || (queued && lost() >= several);
}

void Congestion::need_overflow() const {
  if (overflowed()) {
    return;
  }
  const std::string_view advice =
      !is_braked() ? "The tester must send faster than the output does; a hook that blocks it is surer"
      : held().size() < several ? "Check that the block hook holds this class back"
                                : "Check switch.queue_bytes in the profile";
  throw Stop(Verdict::inconclusive,
             fmt::format("No queue was seen to overflow: of {} frames, {} came whole and {} were lost. {}",
                         filler_.size(), whole_.size(), lost(), advice));
}

Changes Congestion::changes(const ForwardedFrame& forwarded) const {
  Changes found = forwarded.changes();
  discount(found, idle_changes_);
  return found;
}

}  // namespace mrc::tester
