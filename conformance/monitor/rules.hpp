// Passive rules: what can be said of traffic just by looking at it (docs/captures.md). They send nothing and
// know no agent. They run over captures, and over the traffic of every case.
//
// This is the list. Read `ObservedPacket` and `Monitor` next; the *_rules.cpp files hold the checks.
#pragma once

#include <algorithm>

#include "conformance/catalogue/requirement.hpp"

namespace mrc::monitor {

/// Where frames were taken, for one connection.
enum class Vantage : std::uint8_t { path, requestor, responder };
constexpr auto names_of(Vantage /*tag*/) {
  return std::to_array<std::string_view>({"path", "requestor", "responder"});
}

/// What a rule must know to be sure. Without that it is INCONCLUSIVE.
struct Needs {
  bool profile = false;
  bool complete = false;
  Vantage vantage = Vantage::path;  ///< `path` stands for any.
  /// The other end keeps the rules too. In a run, the rule rests on a connection once the tester has broken
  /// them.
  bool fair_peer = false;
  /// In a run, the path could explain a violation: it may repeat a frame, or damage a trim, which has no
  /// checksum.
  bool true_path = false;
  /// The connection's attributes, which only its host knows.
  bool terms = false;
};

struct Rule {
  /// A rule that sees only part of its requirement can fail it, but never pass it. In a run, most rules leave
  /// passing to the cases, which provoke what a capture may only happen to hold.
  enum class Passes : std::uint8_t { never, in_captures, always };
  /// `receiver` is mostly for silence: the frame that is named is the one that was not answered.
  enum class Blames : std::uint8_t { sender, receiver, a_switch };

  std::string_view name;
  RequirementId requirement;
  Passes passes;
  Needs needs = {};
  Blames blames = Blames::sender;
};

inline constexpr auto all_rules = [] {
  using enum Rule::Passes;
  using enum Rule::Blames;
  constexpr Needs profile{.profile = true};
  constexpr Needs complete{.complete = true};

  constexpr Needs all_arrived{.complete = true, .vantage = Vantage::responder};
  constexpr Needs fairly_sent{.complete = true, .vantage = Vantage::requestor, .fair_peer = true};
  constexpr Needs fairly_arrived{.complete = true, .vantage = Vantage::responder, .fair_peer = true};
  constexpr Needs on_terms{.complete = true, .vantage = Vantage::responder, .fair_peer = true, .terms = true};
  return std::to_array<Rule>({
      // packet_rules.cpp
      {"header-stack", "MRC-6.2.2-1", always},
      {"icrc", "MRC-6.2.2.1-1", always},
      {"tseth-flag", "MRC-6.2.2.1-2", in_captures},
      {"transport-bth", "MRC-6.2.2.1-4", always},
      {"timestamp-type", "MRC-6.2.2.3-1", always},
      {"rnr-nak", "MRC-6.3.3-2", never},
      {"sequence-nak", "MRC-6.3.5-5", never},
      {"ack-credit", "MRC-6.4-1", always},
      {"endpoint-qpn", "MRC-7.3-1", always},
      {"port-status-class", "MRC-7.4.8-1", never, profile},
      {"path-mark", "MRC-7.5.2.3-3", never},
      {"trim-keeps-headers", "MRC-7.5.3-7", in_captures, {}, a_switch},
      {"control-psn", "MRC-7.5.5-1", never},
      {"control-class", "MRC-7.5.5.1-1", always, profile},
      {"data-class", "MRC-7.5.5.1-2", always, profile},
      {"udp-checksum", "MRC-7.5.5.2-2", always},
      {"trim-keeps-length", "MRC-7.5.5.2-3", in_captures, profile, a_switch},
      {"control-bth", "MRC-7.5.5.3-1", always},
      {"sack-format", "MRC-7.5.5.5-1", always},
      {"cc-type", "MRC-7.5.5.5-2", always},
      {"nack-format", "MRC-7.5.5.6-2", never},
      {"probe-format", "MRC-7.5.5.7-1", in_captures},
      {"erth-format", "MRC-7.5.6.1-1", in_captures},
      {"eeth-format", "MRC-7.5.6.2-1", never},
      {"ecn-capable", "MRC-8.2-5", always, {.vantage = Vantage::requestor}},
      {"one-srh", "MRC-9.2-1", in_captures},
      // message_rules.cpp
      {"opcode-order", "MRC-6.2.2-1", never},
      {"segment-size", "MRC-6.2.2.2-1", in_captures},
      {"address-step", "MRC-6.2.2.2-2", in_captures},
      {"message-fields", "MRC-6.2.2.2-3", in_captures},
      {"shared-msn", "MRC-6.2.2.4-1", in_captures},
      {"msn", "MRC-6.2.2.4-3", in_captures},
      {"rqmsn", "MRC-6.2.2.4-2", in_captures},
      // sending_rules.cpp
      {"rtx-clear", "MRC-6.2.2.1-3", in_captures, fairly_sent},
      {"rtx-set", "MRC-7.4.4-1", in_captures},
      {"other-entropy", "MRC-7.4.4-9", in_captures, fairly_sent},
      {"window", "MRC-7.4.4-11", in_captures, fairly_sent},
      {"same-request", "MRC-7.4.4-12", never},
      {"ar-before-idle", "MRC-7.5.2-5", in_captures, fairly_sent},
      // sack_rules.cpp
      {"pdcids", "MRC-7.5.1.1-1", in_captures},
      {"bitmap-agrees", "MRC-7.5.2.2-1", never},
      {"ooo-agrees", "MRC-7.5.2.2-3", never},
      {"mpr-zero", "MRC-7.5.4-1", never},
      {"mpr-present", "MRC-7.5.4-3", never},
      {"bytes-rise", "MRC-7.5.5.4-1", never},
      // reflection_rules.cpp
      {"sack-timestamp", "MRC-7.4.4-10", in_captures, complete},
      {"port-reflected", "MRC-7.5.2.1-1", never, complete},
      {"entropy-reflected", "MRC-7.5.2.1-1", in_captures, all_arrived},
      {"entropy-of-trigger", "MRC-7.5.2.3-1", in_captures, complete},
      {"trigger-named", "MRC-7.5.2.2-2", in_captures, complete},
      {"sack-rtx", "MRC-7.5.2.3-2", in_captures, complete},
      {"mark-reflected", "MRC-7.5.2.3-3", in_captures, all_arrived},
      {"mark-founded", "MRC-7.5.2.3-3", never, all_arrived},
      {"nack-rtx", "MRC-7.5.3-5", never, {.complete = true, .true_path = true}},
      {"nack-length", "MRC-7.5.5.6-1", in_captures, {.true_path = true}},
      {"nack-timestamp", "MRC-7.5.5.6-2", in_captures, complete},
      // reception_rules.cpp
      {"ack-msn", "MRC-6.3.1-7", always, all_arrived},
      {"cack", "MRC-7.5-2", in_captures, all_arrived},
      {"trim-not-received", "MRC-7.5-3", in_captures, all_arrived},
      {"bitmap", "MRC-7.5.2.2-1", in_captures, all_arrived},
      {"ooo-count", "MRC-7.5.2.2-3", in_captures, all_arrived},
      {"ack-psn", "MRC-7.5.5-1", never, all_arrived},
      {"rcvd-bytes",
       "MRC-7.5.5.4-1",
       in_captures,
       {.complete = true, .vantage = Vantage::responder, .true_path = true}},
      // silence_rules.cpp
      {"stops-after-nak", "MRC-6.2.4-1", never, fairly_sent},
      {"request-acked", "MRC-6.3.1-4", in_captures, fairly_arrived, receiver},
      {"nack-resent", "MRC-7.4.4-3", in_captures, fairly_sent, receiver},
      {"stops-after-nack", "MRC-7.4.4-4", never, fairly_sent},
      {"probe-answered", "MRC-7.4.6-1", in_captures, {true, true, Vantage::responder, true}, receiver},
      {"ar-sacked", "MRC-7.5.2-2", in_captures, fairly_arrived, receiver},
      {"ce-sacked", "MRC-7.5.2-3", in_captures, fairly_arrived, receiver},
      {"rtx-sacked", "MRC-7.5.2-4", in_captures, fairly_arrived, receiver},
      {"trim-nacked", "MRC-7.5.3-3", in_captures, fairly_arrived, receiver},
      {"trim-resent", "MRC-7.5.3-6", in_captures, fairly_sent, receiver},
      // host/responder_model.cpp
      {"duplicate-acked", "MRC-6.3.1-5", never, on_terms, receiver},
      {"overtaken-ar-sacked", "MRC-7.5.2-6", never, on_terms, receiver},
      {"last-hop-nacked", "MRC-7.5.3-4", never, on_terms, receiver},
      // probe_rules.cpp
      {"probe-id-echoed", "MRC-7.4.6-3", in_captures, complete},
      {"probe-ids-distinct", "MRC-7.4.6-4", never, fairly_sent, receiver},
      {"ev-probe-echoed", "MRC-7.4.7-1", never, complete},
      {"port-status-echoed", "MRC-7.4.8-1", never, complete},
      {"operation-echoed", "MRC-7.5.6.2-1", never, complete},
  });
}();

/// Names a rule.
class RuleId {
 public:
  /// From a literal such as "icrc". One that is not in the list does not compile.
  consteval RuleId(const char* name) {
    while (all_rules.at(index_).name != name) {
      ++index_;
    }
  }

  /// Requires an element of `all_rules`.
  explicit RuleId(const Rule& rule) : index_(static_cast<std::size_t>(&rule - all_rules.data())) {}

  constexpr std::size_t index() const { return index_; }
  constexpr const Rule* operator->() const { return &all_rules[index_]; }

 private:
  std::size_t index_ = 0;
};

/// Whether a rule can pass `requirement` in a run.
constexpr bool can_pass(RequirementId requirement) {
  return std::ranges::any_of(all_rules, [&](const Rule& rule) {
    return rule.requirement == requirement && rule.passes == Rule::Passes::always;
  });
}

}  // namespace mrc::monitor
