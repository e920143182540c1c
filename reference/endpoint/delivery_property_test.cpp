#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "reference/endpoint/testing.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::endpoint::testing {
namespace {

struct Impairments {
  std::uint32_t loss;  ///< These three in percent.
  std::uint32_t duplication;
  std::uint32_t trimming;
  std::uint32_t jitter_ns;
};

Network::Fate impair(Impairments mix, Random& random) {
  return [mix, &random](Buffer& frame, const wire::Packet& packet) {
    const wire::Codepoints codepoints;
    if (codepoints.is_data(packet.ip.dscp) && random.below(100) < mix.trimming) {
      trim(frame, (packet.outer ? 138 : 74) + random.below(200),
           random.below(2) == 0 ? codepoints.trimmed : codepoints.trimmed_lasthop,
           wire::IpLength(random.below(2)));
    }
    std::vector<Duration> delays;
    for (int copies = random.below(100) < mix.duplication ? 2 : 1; copies > 0; --copies) {
      if (random.below(100) >= mix.loss) {
        delays.emplace_back(1000 + random.below(mix.jitter_ns + 1));
      }
    }
    return delays;
  };
}

/// One direction's requests, and what they must lead to.
class Stream {
 public:
  Stream(Host& from, Host& to, std::size_t offset) : from_(from), to_(to), start_(offset), end_(offset) {}

  void post(std::uint32_t length, bool immediate, Random& random) {
    random.fill(MutableBytes(from_.memory).subspan(end_, length));
    SendRequest request = from_.write(to_, sends_.size(), end_, length);
    end_ += length;
    if (immediate) {
      request.immediate = static_cast<std::uint32_t>(random.next());
      to_.qp().post_receive(request.id);
      receives_.push_back(
          {{Queue::receive, request.id, Status::success, request.immediate, false, length}, end_});
    }
    sends_.push_back({{Queue::send, request.id}, end_});
    from_.qp().post_send(request);
  }

  /// Each completion is the next of its queue, and comes only when all data up to it is in place.
  void check(const Completion& completion) {
    std::deque<Expected>& queue = completion.queue == Queue::send ? sends_ : receives_;
    RC_ASSERT(!queue.empty());
    RC_ASSERT(completion == queue.front().completion);
    RC_ASSERT(std::equal(&from_.memory[start_], &from_.memory[queue.front().end], &to_.memory[start_]));
    queue.pop_front();
  }

  bool done() const { return sends_.empty() && receives_.empty(); }

 private:
  struct Expected {
    Completion completion;
    std::size_t end;
  };

  Host& from_;
  Host& to_;
  std::size_t start_;
  std::size_t end_;
  std::deque<Expected> sends_;
  std::deque<Expected> receives_;
};

RC_GTEST_PROP(Delivery, AnyImpairmentLeavesMemoryRightAndCompletesEachRequestOnceInOrder,
              (std::uint64_t seed)) {
  Random random(Seed{seed});
  const auto percent = [] { return *rc::gen::inRange<std::uint32_t>(0, 40); };
  const Impairments mix{percent(), percent(), percent(), *rc::gen::inRange<std::uint32_t>(0, 200'000)};
  const auto lengths = *rc::gen::container<std::vector<std::uint32_t>>(
      rc::gen::oneOf(rc::gen::inRange<std::uint32_t>(0, 8000), rc::gen::element(0U, 256U, 1024U)));

  const auto toss = [&] { return random.below(2) == 0; };
  Settings settings{.macs = std::vector<MacAddress>(1 + random.below(4)),

                    .trim_nack = random.below(4) != 0,
                    .service_time = toss(),
                    .sack_threshold = random.below(32768),
                    .timestamps = toss(),
                    .probes = toss(),
                    .ev_profile = {.mode = EvMode::generated,
                                   .format = EvFormat(random.below(4)),
                                   .count = static_cast<std::uint16_t>(1 + random.below(20)),
                                   .fields = {{.width = 16, .mask = 0xFFFF, .max = 0xFFFF}}},
                    .fixed_window = toss() ? std::optional(1 + random.below(100'000)) : std::nullopt};
  for (const ReadingInfo& entry : all_readings()) {
    if (random.below(2) == 0) {
      settings.readings.choose(entry.reading);
    }
  }
  const Psn start = Psn(0) - random.below(300);  // Most runs cross the wrap.
  const auto wimm = static_cast<std::uint16_t>(1 + random.below(8));
  constexpr std::size_t half = 1 << 20;
  Network net({.pmtu = 256U << random.below(3),
               .rq_psn = start,
               .sq_psn = start,
               .mpr = 1,
               .mpr_dest = 1,
               .max_wimm = wimm,
               .max_wimm_dest = wimm,
               .retry = {.timeout = 7, .exponential = RetryPolicy::forever},
               .peer_service_time = settings.service_time,
               .dynamic_mpr = toss()},
              settings, Seed{seed}, 2 * half);
  net.fate = impair(mix, random);

  Stream a_to_b(net.a, net.b, 0);
  Stream b_to_a(net.b, net.a, half);
  for (const std::uint32_t length : lengths) {
    (random.below(3) == 0 ? b_to_a : a_to_b).post(length, random.below(2) == 0, random);
  }
  for (int steps = 0; net.step(); ++steps) {
    RC_ASSERT(steps < 2'000'000);
    for (const Completion& completion : net.a.qp().poll_completions()) {
      (completion.queue == Queue::send ? a_to_b : b_to_a).check(completion);
    }
    for (const Completion& completion : net.b.qp().poll_completions()) {
      (completion.queue == Queue::send ? b_to_a : a_to_b).check(completion);
    }
  }
  RC_ASSERT(a_to_b.done() && b_to_a.done());
  const bool memories_equal = net.a.memory == net.b.memory;
  RC_ASSERT(memories_equal);
}

}  // namespace
}  // namespace mrc::endpoint::testing
