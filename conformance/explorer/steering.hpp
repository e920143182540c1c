// Draws steps, counts the states and the pairs of choices that they have reached, and steers towards the
// rest.
#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <string>

#include "conformance/explorer/theme.hpp"
#include "reference/wire/random.hpp"

namespace mrc::explorer {

/// Where one direction of a QP stands. The last that holds counts.
enum class State : std::uint8_t {
  in_order,
  hole,
  deep_hole,   ///< More than a bitmap's worth of packets is beyond it.
  immediates,  ///< There is a hole, and as many WriteIMMs are open as may be.
  wrap,        ///< The PSN wraps among the packets that are open.
};
inline constexpr std::size_t state_count = raw(State::wrap) + 1;

class Steering {
 public:
  /// `is_possible` says which choices the device, its agent and the rig allow.
  Steering(const Theme& theme, const std::function<bool(Choice)>& is_possible, Seed seed);

  Random& random() { return random_; }

  /// By the theme's weights, among `letters`.
  Action draw_action(Role role, State state, std::string_view letters);
  /// A step with new pairs if one can be found.
  Step draw(Action action, Role role, State state);
  /// A step for each thing that the theme's scenes can do.
  std::vector<std::pair<Step, Role>> scenes() const;
  void count(const Step& step, Role role, State state);

  /// The device has failed on this step. Its choices are not made again, so that one defect does not hide
  /// others.
  void avoid(const Step& step);
  void forbid(Choice choice);

  /// For the report.
  std::string coverage() const;

 private:
  /// A state, or a choice.
  using Value = std::uint16_t;
  static constexpr std::size_t most_values = 320;
  /// Of one action in one role.
  struct Reach {
    std::vector<std::size_t> dimensions;
    std::bitset<most_values * most_values> pairs;
    std::bitset<state_count> states;
    std::bitset<most_values> values;
    bool has_state = false;
  };

  Reach& reach_of(Action action, Role role);
  static std::vector<Value> values_of(const Step& step, const Reach& reach, State state);
  Step in_role(const Step& step, Role role) const;
  Step draw_once(Action action, const Reach& reach);

  const Theme& theme_;
  Random random_;
  std::vector<std::pair<Action, std::uint32_t>> weights_;
  std::vector<Choice> favoured_;
  /// By dimension: the values that may be drawn, and those that were possible at the start.
  std::vector<std::vector<std::uint8_t>> allowed_;
  std::vector<std::vector<std::uint8_t>> possible_;
  std::map<std::pair<Action, Role>, Reach> reaches_;
};

}  // namespace mrc::explorer
