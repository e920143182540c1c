#include "harness/tools/run/nearby.hpp"

#include <fmt/format.h>

#include "conformance/tester/peer.hpp"
#include "harness/io/agent/protocol.hpp"

namespace mrc::runner {
namespace {

using EventKind = NearbyEvent::Kind;

/// Empty for one that only prepares or looks.
std::string describe_call(const tester::AgentCall& made) {
  using namespace tester;
  if (const auto* refusal = std::get_if<std::string>(&made.outcome)) {
    return fmt::format("{} is refused: {}", agent::op_name(made.call), *refusal);
  }
  return std::visit(
      Overloaded{[](const PostSend& call) {
                   return fmt::format("post request {}: a {} of {} bytes, on QP {}", call.request.id,
                                      call.request.immediate ? "WriteIMM" : "Write", call.request.length,
                                      raw(call.qpn));
                 },
                 [](const PostReceive& call) {
                   return fmt::format("post receive {}, on QP {}", call.id, raw(call.qpn));
                 },
                 [&](const Poll& /*call*/) {
                   return "polled " +
                          tester::to_string(std::get<Polled>(std::get<Reply>(made.outcome)).completions);
                 },
                 [&]<class Other>(const Other& /*call*/) {
                   constexpr bool changes =
                       std::is_same_v<typename Other::Result, Done> && !std::is_same_v<Other, WriteMemory>;
                   return std::string(changes ? agent::op_name(made.call) : "");
                 }},
      made.call);
}

std::optional<NearbyEvent> event_of(const tester::JournalEntry& entry, Instant origin) {
  if (const auto* remark = std::get_if<tester::Remark>(&entry.what)) {
    return NearbyEvent{remark->is_lost_frame ? EventKind::from_tester : EventKind::of_tester,
                       std::nullopt,
                       entry.time - origin,
                       remark->text,
                       remark->is_lost_frame ? "Lost on purpose: the tester did not send it." : "",
                       remark->is_lost_frame};
  }
  const std::string text = describe_call(std::get<tester::AgentCall>(entry.what));
  return text.empty()
             ? std::nullopt
             : std::optional(NearbyEvent{EventKind::on_host, std::nullopt, entry.time - origin, text});
}

std::string_view remark_on(tester::Record::Fate fate) {
  return std::array{"", "Lost on purpose: the tester ignored it.", "The tester took it for trimmed.",
                    "The tester held it back."}
      .at(raw(fate));
}

}  // namespace

void add_nearby(Finding& finding, const CaseResult& result, const std::vector<std::string>& ports) {
  constexpr std::size_t before = 9;
  constexpr std::size_t after = 3;
  constexpr std::size_t most_events = 24;
  const tester::Trace& trace = result.trace;
  const std::size_t number = raw(finding.claim.frame.value_or(FrameNumber{}));
  if (number < 1 || number > trace.size()) {
    finding.claim.frame.reset();
    return;
  }
  const auto port_of = [&](const tester::Record& record) {
    return ports.empty() ? "" : ", " + ports.at(raw(record.plane));
  };
  const tester::Record& blamed = trace[number - 1];
  finding.source.frame_summary = summarise(blamed);
  finding.source.sender =
      (blamed.direction == tester::Direction::to_device ? "tester" : "device") + port_of(blamed);

  // A short case is shown whole.
  constexpr std::size_t short_case = 48;
  const std::size_t first = trace.size() <= short_case ? 1 : number - std::min(number, before) + 1;
  const std::size_t last = trace.size() <= short_case ? trace.size() : std::min(trace.size(), number + after);
  const Instant origin = trace.front().time;
  // By the frame that they follow, which settles the order where the clock stands still.
  std::multimap<std::size_t, NearbyEvent> events;
  for (std::size_t at = first; at <= last; ++at) {
    const tester::Record& record = trace[at - 1];
    events.emplace(
        at, NearbyEvent{record.direction == tester::Direction::to_device ? EventKind::from_tester
                                                                         : EventKind::from_device,
                        record.number, record.time - origin, summarise(record) + port_of(record),
                        std::string(remark_on(record.fate)), record.fate == tester::Record::Fate::lost});
  }
  std::vector<std::pair<std::size_t, NearbyEvent>> others;
  for (const tester::JournalEntry& entry : result.journal.entries()) {
    if (raw(entry.after) + 1 >= first && raw(entry.after) <= last) {
      if (std::optional<NearbyEvent> event = event_of(entry, origin)) {
        others.emplace_back(raw(entry.after), std::move(*event));
      }
    }
  }
  for (const auto& other : std::span(others).last(std::min(others.size(), most_events))) {
    events.insert(other);
  }
  for (auto& [place, event] : events) {
    finding.source.nearby.push_back(std::move(event));
  }
  std::ranges::stable_sort(finding.source.nearby, {}, &NearbyEvent::time);
}

}  // namespace mrc::runner
