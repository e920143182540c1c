#include "harness/tools/interop/exercise.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <cstring>

#include "conformance/tester/judge.hpp"
#include "harness/tools/interop/terms.hpp"
#include "reference/wire/bits.hpp"

namespace mrc::interop {
namespace {

using namespace std::chrono_literals;
using namespace tester;
using Kind = Symptom::Kind;

constexpr std::uint8_t canary = 0xA5;
constexpr std::uint32_t gap = 64;
/// Twice this, in hexadecimal, fits a line of the agent protocol.
constexpr std::size_t chunk = 2U << 20U;

/// The application on both hosts. It throws the first Symptom.
class Application {
 public:
  Application(Pair& testbed, Exercise& record)
      : testbed_(testbed),
        record_(record),
        sender_(testbed.agent(record.sender)),
        receiver_(testbed.agent(other(record.sender))) {}

  void allocate(const Scenario& scenario, bool immediates, Random& random) {
    std::uint32_t end = gap;
    for (const Message& message : scenario.messages) {
      record_.messages.push_back({end, message.bytes,
                                  message.immediate && immediates
                                      ? std::optional(static_cast<std::uint32_t>(random.next()))
                                      : std::nullopt});
      end += message.bytes + gap;
    }
    Buffer& source = record_.source;
    source.resize((std::size_t{end} + 7) / 8 * 8);
    for (std::size_t at = 0; at < source.size(); at += 8) {
      // No byte is the canary, whose lowest bit is set.
      const std::uint64_t word = htobe64(random.next() & 0xFEFEFEFEFEFEFEFEU);
      std::memcpy(&source[at], &word, sizeof word);
    }
    size_ = static_cast<std::uint32_t>(source.size());
    source_ = sender_.call(AllocateBuffer{size_}).address;
    for (std::size_t at = 0; at < size_; at += chunk) {
      const Bytes part = Bytes(source).subspan(at, std::min(chunk, size_ - at));
      sender_.call(WriteMemory{source_ + at, {part.begin(), part.end()}});
    }
    l_key_ = sender_.call(RegisterMemory{{source_, size_}}).l_key;
    record_.target = receiver_.call(AllocateBuffer{size_, canary}).address;
    record_.r_key = receiver_.call(RegisterMemory{{record_.target, size_}, true}).r_key;
  }

  void connect(std::uint32_t count) {
    const Side from = record_.sender;
    for (std::uint32_t i = 0; i < count; ++i) {
      const Qp& qp = qps_.emplace_back(Qp{sender_.call(CreateQp{}).qpn, receiver_.call(CreateQp{}).qpn});
      record_.receiving_qps.push_back(qp.receiving);
      record_.connections[from].peer_qpn = qp.receiving;
      record_.connections[other(from)].peer_qpn = qp.sending;
      receiver_.call(ConnectQp{qp.receiving, record_.connections[other(from)]});
      sender_.call(ConnectQp{qp.sending, record_.connections[from]});
    }
    for (std::size_t id = 0; id < record_.messages.size(); ++id) {
      Qp& qp = qps_[id % count];
      qp.unposted.push_back(id);
      if (record_.messages[id].immediate) {
        receiver_.call(PostReceive{qp.receiving, id});
        qp.receives.push_back(id);
      }
    }
  }

  void transfer() {
    // Every retry of a packet fits in the first. Without frames to watch, only a completion is progress.
    const Duration patience =
        testbed_.sight == Sight::nothing
            ? 120s
            : std::max<Duration>(testbed_.members[record_.sender].profile.timing.scale.of(20s),
                                 64 * ack_timeout(record_.connections[record_.sender].retry.timeout));
    constexpr std::size_t most_idle_frames = 400'000;
    Instant deadline;
    for (std::uint64_t seen = UINT64_MAX; completed_ < record_.messages.size(); testbed_.advance(deadline)) {
      poll();
      if (const std::uint64_t progress = completed_ + testbed_.tap.new_writes();
          std::exchange(seen, progress) != progress) {
        deadline = testbed_.now() + patience;
      }
      if (completed_ == record_.messages.size()) {
        return;
      }
      if (testbed_.now() >= deadline ||
          testbed_.tap.frames() > most_idle_frames + 8 * testbed_.tap.new_writes()) {
        throw Symptom{Kind::stall, fmt::format("The transfer stalled with {} of {} requests complete",
                                               completed_, record_.messages.size())};
      }
    }
  }

  void inspect() {
    const Timing& timing = testbed_.members[other(record_.sender)].profile.timing;
    const auto awaits = [&] {
      return std::ranges::any_of(qps_, [](const Qp& qp) { return !qp.receives.empty(); });
    };
    // This also gives a completion too many, or a late duplicate that spoils memory, its chance.
    for (const Instant start = testbed_.now();
         testbed_.now() < start + (awaits() ? timing.reply : timing.settle);) {
      testbed_.advance(testbed_.now() + timing.settle);
      poll();
    }
    if (awaits()) {
      throw Symptom{Kind::wrong_receive, "Every request completed, but not every WriteIMM at the responder"};
    }
    Buffer memory;
    for (std::size_t at = 0; at < size_; at += chunk) {
      const Extent extent{record_.target + at, static_cast<std::uint32_t>(std::min(chunk, size_ - at))};
      const Buffer part = receiver_.call(ReadMemory{extent}).data;
      if (part.size() != extent.length) {
        throw RigError("the agent's reply to read_memory is not of the length asked for");
      }
      memory.insert(memory.end(), part.begin(), part.end());
    }
    for (std::size_t id = 0; id < record_.messages.size(); ++id) {
      const Posted& message = record_.messages[id];
      if (const std::optional<std::size_t> at = first_difference(memory, message)) {
        throw Symptom{
            Kind::wrong_memory,
            fmt::format("Request {} completed, but byte {} of its {} is {} in the responder's memory", id,
                        *at, message.bytes, memory[message.offset + *at] == canary ? "missing" : "wrong")};
      }
      std::fill_n(&memory[message.offset], message.bytes, canary);
    }
    if (memory != Buffer(memory.size(), canary)) {
      throw Symptom{Kind::wrong_memory, "The responder's memory has changed outside the requests"};
    }
  }

 private:
  /// Each list holds the ids of messages, in order.
  struct Qp {
    Qpn sending;
    Qpn receiving;
    std::deque<std::size_t> unposted = {};
    std::deque<std::size_t> sends = {};
    std::deque<std::size_t> receives = {};
  };

  std::optional<std::size_t> first_difference(Bytes memory, const Posted& message) const {
    const Bytes wanted = Bytes(record_.source).subspan(message.offset, message.bytes);
    const Bytes found = memory.subspan(message.offset, message.bytes);
    if (std::equal(wanted.begin(), wanted.end(), found.begin())) {
      return std::nullopt;
    }
    return std::ranges::mismatch(wanted, found).in1 - wanted.begin();
  }

  /// An agent may hand completions over one at a time.
  void poll() {
    for (Qp& qp : qps_) {
      while (poll_receives(qp) || poll_sends(qp)) {
      }
      post(qp);
    }
  }

  /// An API may refuse more WriteIMMs than the responder allows, so they wait here.
  void post(Qp& qp) {
    const auto has_immediate = [&](std::size_t id) { return record_.messages[id].immediate.has_value(); };
    for (; !qp.unposted.empty(); qp.unposted.pop_front()) {
      const std::size_t id = qp.unposted.front();
      if (has_immediate(id) &&
          std::ranges::count_if(qp.sends, has_immediate) >= record_.connections[record_.sender].max_wimm) {
        return;
      }
      const Posted& message = record_.messages[id];
      sender_.call(PostSend{qp.sending,
                            {id, source_ + message.offset, message.bytes, l_key_,
                             record_.target + message.offset, record_.r_key, message.immediate}});
      qp.sends.push_back(id);
    }
  }

  bool poll_sends(Qp& qp) {
    const Polled polled = sender_.call(Poll{qp.sending});
    for (const Completion& completion : polled.completions) {
      if (completion.status != Status::success) {
        throw Symptom{completion.status == Status::retry_exceeded ? Kind::stall : Kind::rejected,
                      fmt::format("Request {} ended with {}", completion.id, name(completion.status))};
      }
      if (completion.queue != Queue::send || qp.sends.empty() || completion.id != qp.sends.front()) {
        throw Symptom{Kind::wrong_send,
                      fmt::format("The requestor had a completion for {} out of turn", completion.id)};
      }
      qp.sends.pop_front();
      ++completed_;
    }
    return !polled.completions.empty();
  }

  bool poll_receives(Qp& qp) {
    const bool watches = !qp.receives.empty();
    const Polled polled = receiver_.call(
        Poll{qp.receiving, watches ? std::optional(Extent{record_.target, size_}) : std::nullopt});
    for (const Completion& completion : polled.completions) {
      if (completion.status != Status::success) {
        throw Symptom{Kind::rejected,
                      fmt::format("Receive {} ended with {}", completion.id, name(completion.status))};
      }
      if (completion.queue != Queue::receive || qp.receives.empty() || completion.id != qp.receives.front()) {
        throw Symptom{Kind::wrong_receive,
                      fmt::format("The responder had a completion for {} out of turn", completion.id)};
      }
      if (!completion.immediate || !polled.snapshot || polled.snapshot->size() != size_) {
        throw RigError("the agent's reply to poll lacks an immediate, or a snapshot of the length asked for");
      }
      if (const std::uint32_t sent = *record_.messages[completion.id].immediate;
          completion.immediate != sent) {
        throw Symptom{Kind::wrong_receive,
                      fmt::format("WriteIMM {} completed with the immediate {:#x}, not {:#x}", completion.id,
                                  *completion.immediate, sent)};
      }
      for (std::size_t id = completion.id % qps_.size(); id <= completion.id; id += qps_.size()) {
        if (first_difference(*polled.snapshot, record_.messages[id])) {
          throw Symptom{Kind::wrong_receive,
                        fmt::format("WriteIMM {} completed before the data of request {} was in place",
                                    completion.id, id)};
        }
      }
      qp.receives.pop_front();
    }
    return !polled.completions.empty();
  }

  Pair& testbed_;
  Exercise& record_;
  Agent& sender_;
  Agent& receiver_;
  std::uint32_t size_ = 0;
  std::uint64_t source_ = 0;
  MemoryKey l_key_{};
  std::vector<Qp> qps_;
  std::size_t completed_ = 0;
};

}  // namespace

Exercise carry_out(Pair& testbed, const BySide<DeviceInfo>& devices, const Scenario& scenario, Side sender,
                   Seed seed) {
  Random random(seed);
  Exercise record{.sender = sender, .connections = agree_terms(testbed, devices, scenario, sender, random)};
  record.has_own_retries = devices[sender].api_lacks(retry_counts);
  testbed.prepare(seed);
  testbed.tap.take_traces();
  const std::uint64_t lost_before = testbed.lost();
  Application application(testbed, record);
  application.allocate(scenario, record.connections[sender].max_wimm > 0, random);
  try {
    application.connect(scenario.qps);
  } catch (const Refused& refusal) {
    // The limits of profiles are the vendor's (9.4).
    if (record.connections[sender].ev_profile) {
      throw Stop(Verdict::inconclusive,
                 fmt::format("A device refused a QP with the scenario's EV profile: {}", refusal.what()));
    }
    throw;
  }

  const bool harms = scenario.harm != Impairment::none && testbed.join == config::Join::model;
  const Instant start = testbed.now();
  if (harms) {
    testbed.network->begin(scenario.harm, start, derive(seed, "network"));
  }
  try {
    application.transfer();
    record.elapsed = testbed.now() - start;
    application.inspect();
  } catch (const Symptom& symptom) {
    record.symptom = symptom;
  }
  record.harmed = harms ? std::optional(testbed.network->hits()) : std::nullopt;
  record.lost = testbed.lost() - lost_before;
  record.traces = testbed.tap.take_traces();
  // In a long live transfer, a device's own host may lose a frame that the tester has delivered.
  constexpr std::size_t short_transfer = 4000;
  const bool sees_all_ports =
      testbed.network && std::ranges::all_of(both_sides, [&](Side side) {
        return std::max<std::size_t>(testbed.members[side].interfaces.size(),
                                     devices[side].controller.value_or(ControllerInfo{}).ports) <=
               testbed.network->planes();
      });
  record.is_complete =
      sees_all_ports && record.lost == 0 &&
      (testbed.environment() != Environment::live || record.traces[sender].size() < short_transfer);
  return record;
}

}  // namespace mrc::interop
