// Matches answers to the probes and endpoint requests that they name.
#pragma once

#include "conformance/monitor/rule_results.hpp"

namespace mrc::monitor {

/// Recent probes or endpoint requests, by their 16-bit ids.
class Identifiers {
 public:
  struct Entry {
    std::uint16_t id;
    std::uint32_t icrc;
    wire::EndpointOp op{};
    std::uint8_t open = 1;  ///< Different requests with this id, less the answers.
    bool shared = false;    ///< Two were open at once.
  };

  void add(const Entry& entry, Instant now);
  Entry* find(std::uint16_t id);
  /// Takes an answer that names no entry, and judges the one before it: that may have had its request just
  /// after it.
  void handle_stray(RuleId rule, const ObservedPacket& seen, std::uint16_t id, RuleResults& results);
  void finish(RuleResults& results) const;

 private:
  struct Stray {
    RuleId rule;
    std::uint16_t id;
    ObservedPacket seen;
  };

  std::vector<Entry> entries_;
  std::size_t added_ = 0;
  Instant since_;
  std::vector<Stray> stray_;  ///< One at most. An optional would make every flow larger.
};

}  // namespace mrc::monitor
