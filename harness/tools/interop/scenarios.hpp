// What two devices are made to do with each other (docs/interop.md). It is only data.
//
// This folder pairs devices, and says who is to blame when they fail. It prints nothing and writes no file.
// Read `Scenario` first, then matrix.hpp.
#pragma once

#include <string_view>
#include <vector>

#include "reference/wire/profiles.hpp"

namespace mrc::interop {

/// What the switch model does meanwhile.
enum class Impairment : std::uint8_t {
  none,
  one_gap,
  loss,
  tail_loss,
  trimming,
  disorder,
  ecn,
  path,
  plane,
  bottleneck,
  mixed
};

struct Message {
  std::uint32_t bytes = 0;
  bool immediate = false;
};

struct Scenario {
  std::string_view id;  ///< Public, as case ids are.
  std::string_view summary;
  std::vector<Message> messages;  ///< Dealt to the QPs in turn.
  Impairment harm = Impairment::none;
  /// It is worth running even where frames cannot be harmed.
  bool harm_is_optional = false;
  std::uint32_t qps = 1;
  EvFormat format = EvFormat::udp_port;
  bool wraps = false;         ///< The PSN passes zero.
  bool least_limits = false;  ///< The responder offers as little as it can, and the requestor as much.
  bool no_options = false;    ///< The requestor is told that its peer has no optional capability.
};

/// If the first fails, the others would say nothing new.
const std::vector<Scenario>& all_scenarios();
/// It judges nothing. Its frames show how the two devices read the open points.
const Scenario& survey_scenario();

}  // namespace mrc::interop
