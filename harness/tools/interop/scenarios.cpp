#include "harness/tools/interop/scenarios.hpp"

#include <algorithm>

namespace mrc::interop {
namespace {

constexpr std::uint32_t kibibyte = 1024;

std::vector<Message> writes(std::initializer_list<std::uint32_t> sizes) {
  std::vector<Message> messages(sizes.size());
  std::ranges::transform(sizes, messages.begin(), [](std::uint32_t bytes) { return Message{bytes}; });
  return messages;
}

/// Long and short ones, so that a later WriteIMM could overtake earlier data.
std::vector<Message> with_immediates() {
  std::vector<Message> messages;
  for (int round = 0; round < 12; ++round) {
    messages.insert(messages.end(), {{20'000}, {0, true}, {9000, true}, {1, true}});
  }
  return messages;
}

}  // namespace

const std::vector<Scenario>& all_scenarios() {
  static const std::vector<Message> bulk(8, {128 * kibibyte});
  static const std::vector<Scenario> all{
      {"one-write", "One small write.", writes({8})},
      {"sizes", "Writes of 0 bytes to 1 MiB, on both sides of each PMTU.",
       writes({0, 1, 2, 3, 4, 255, 256, 257, 1023, 1024, 1025, 2047, 2049, 4095, 4096, 4097, 65'536,
               1024 * kibibyte})},
      {"large", "One write of 64 MiB.", writes({64 * kibibyte * kibibyte})},
      {"immediates", "WriteIMMs complete in order, each after all data before it.", with_immediates()},
      {"immediates-disorder", "WriteIMMs complete in order, while packets overtake each other.",
       with_immediates(), Impairment::disorder},
      {.id = "unequal-limits",
       .summary = "The responder has its smallest window and one WriteIMM, at a PMTU of 256.",
       .messages = with_immediates(),
       .harm = Impairment::loss,
       .harm_is_optional = true,
       .least_limits = true},
      {.id = "no-options",
       .summary = "The requestor is told that its peer has no trim NACKs, dynamic MPR or service time.",
       .messages = bulk,
       .harm = Impairment::loss,
       .harm_is_optional = true,
       .no_options = true},
      {"loss", "3 % of all frames are lost, in both directions.", bulk, Impairment::loss},
      {"tail-loss", "The last packet is lost, and nothing follows it.", writes({16 * kibibyte}),
       Impairment::tail_loss},
      {"trimming", "10 % of the trimmable packets are trimmed.", bulk, Impairment::trimming},
      {"disorder", "20 % of all frames are delayed.", bulk, Impairment::disorder},
      {"ecn", "30 % of the packets are marked.", bulk, Impairment::ecn},
      {"path-failure", "A quarter of the requestor's EVs lead nowhere.", bulk, Impairment::path},
      {"plane-failure", "The last plane fails silently, in mid-transfer.", bulk, Impairment::plane},
      {.id = "incast",
       .summary = "Eight QPs write into a slow port with a short queue.",
       .messages = bulk,
       .harm = Impairment::bottleneck,
       .qps = 8},
      {.id = "psn-wrap",
       .summary = "The PSN passes zero.",
       .messages = bulk,
       .harm = Impairment::mixed,
       .harm_is_optional = true,
       .wraps = true},
      {.id = "structured-ev",
       .summary = "Writes with structured EVs.",
       .messages = bulk,
       .harm = Impairment::mixed,
       .harm_is_optional = true,
       .format = EvFormat::structured},
      {.id = "srv6",
       .summary = "Writes over SRv6.",
       .messages = bulk,
       .harm = Impairment::mixed,
       .harm_is_optional = true,
       .format = EvFormat::srv6},
      {.id = "srv6-srh",
       .summary = "Writes over SRv6 with an SRH.",
       .messages = bulk,
       .harm = Impairment::mixed,
       .format = EvFormat::srv6_srh},
  };
  return all;
}

const Scenario& survey_scenario() {
  static const Scenario survey{"survey", "", {{32 * kibibyte, true}}, Impairment::one_gap, true};
  return survey;
}

}  // namespace mrc::interop
