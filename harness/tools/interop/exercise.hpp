// Carries one scenario out through the two agents, and says what an application would have seen go wrong.
#pragma once

#include "harness/tools/interop/pair.hpp"

namespace mrc::interop {

struct Symptom {
  enum class Kind : std::uint8_t {
    stall,          ///< Or the requestor gave up.
    rejected,       ///< A request ended with another error.
    wrong_send,     ///< A send completion that is out of order, or one too many.
    wrong_receive,  ///< A receive completion that is missing, early, out of order, or has another immediate.
    wrong_memory,
  };
  Kind kind;
  std::string what;
};

/// A message as it was posted. Source and target have the same layout.
struct Posted {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  std::optional<std::uint32_t> immediate;
};

struct Exercise {
  Side sender = Side::requestor;
  /// What each side's QPs were told, but for the peer's QPN.
  BySide<Connection> connections;
  std::vector<Qpn> receiving_qps;
  std::vector<Posted> messages;
  Buffer source;
  std::uint64_t target = 0;
  MemoryKey r_key{};

  std::optional<Symptom> symptom;
  BySide<tester::Trace> traces;
  /// The traces hold just what each device sent and received.
  bool is_complete = false;
  /// The sender's API takes no retry counts, so it is not known when that may give up.
  bool has_own_retries = false;
  /// Of the frames, how many the network harmed if it was to, and how many the tester's ports lost.
  std::optional<std::uint64_t> harmed;
  std::uint64_t lost = 0;
  Duration elapsed{};
};

/// Throws tester::Stop if the devices or the lab cannot do what the scenario needs.
Exercise carry_out(Pair& testbed, const BySide<tester::DeviceInfo>& devices, const Scenario& scenario,
                   Side sender, Seed seed);

}  // namespace mrc::interop
