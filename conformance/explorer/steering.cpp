#include "conformance/explorer/steering.hpp"

#include <fmt/format.h>

#include "conformance/explorer/sequence.hpp"

namespace mrc::explorer {
namespace {

/// The number of each dimension's first value. The states come before them all.
constexpr auto first_values = [] {
  std::array<std::size_t, dimensions.size() + 1> firsts{state_count};
  for (std::size_t of = 0; of < dimensions.size(); ++of) {
    firsts[of + 1] = firsts[of] + dimensions[of].size();
  }
  return firsts;
}();

constexpr std::size_t role_dimension = DimensionId("role").index;

std::vector<Choice> choices_in(std::string_view words) {
  std::vector<Choice> choices;
  while (!word_at(words, choices.size()).empty()) {
    choices.push_back(Choice::find(word_at(words, choices.size())).value());
  }
  return choices;
}

}  // namespace

Steering::Steering(const Theme& theme, const std::function<bool(Choice)>& is_possible, Seed seed)
    : theme_(theme), random_(seed), favoured_(choices_in(theme.favours)), allowed_(dimensions.size()) {
  static_assert(first_values.back() <= most_values);
  const std::vector<Choice> shunned = choices_in(theme.shuns);
  for (std::size_t of = 0; of < dimensions.size(); ++of) {
    for (std::size_t value = 0; value < dimensions[of].size(); ++value) {
      if (const Choice choice(of, value); is_possible(choice) && std::ranges::count(shunned, choice) == 0) {
        allowed_[of].push_back(choice.value);
      }
    }
  }
  possible_ = allowed_;
  for (std::string_view word; !(word = word_at(theme.weights, weights_.size())).empty();) {
    weights_.emplace_back(static_cast<Action>(word.front()), std::stoul(std::string(word.substr(1))));
  }
  for (const Role role : {Role::responder, Role::requestor}) {
    for (const auto& [action, weight] : theme.role.value_or(role) == role ? weights_ : decltype(weights_)()) {
      reach_of(action, role);
    }
  }
}

Steering::Reach& Steering::reach_of(Action action, Role role) {
  const bool has_role = is_among(action, dimensions[role_dimension].actions);
  const auto [entry, is_new] = reaches_.try_emplace({action, has_role ? role : Role::responder});
  Reach& reach = entry->second;
  for (std::size_t of = 0; is_new && of < dimensions.size(); ++of) {
    if (of != role_dimension && is_among(action, dimensions[of].actions) &&
        dimensions[of].role.value_or(entry->first.second) == entry->first.second) {
      reach.dimensions.push_back(of);
    }
  }
  reach.has_state = has_role;
  return reach;
}

Action Steering::draw_action(Role role, State state, std::string_view letters) {
  // An action that has not met this state is likelier.
  const auto weight_of = [&](const std::pair<Action, std::uint32_t>& entry) {
    const Reach& reach = reach_of(entry.first, role);
    return is_among(entry.first, letters)
               ? entry.second + (reach.has_state && !reach.states[raw(state)] ? 10 : 0)
               : 0;
  };
  std::uint32_t total = 0;
  for (const auto& entry : weights_) {
    total += weight_of(entry);
  }
  std::uint32_t drawn = random_.below(total);
  auto entry = weights_.begin();
  for (; drawn >= weight_of(*entry); ++entry) {
    drawn -= weight_of(*entry);
  }
  return entry->first;
}

Step Steering::in_role(const Step& step, Role role) const {
  return !theme_.role && is_among(step.action, dimensions[role_dimension].actions)
             ? with(step, {role_dimension, raw(role)})
             : step;
}

std::vector<std::pair<Step, Role>> Steering::scenes() const {
  std::vector<std::pair<Step, Role>> all;
  for (const auto& [key, reach] : reaches_) {
    const auto& [action, role] = key;
    for (const std::size_t of : reach.dimensions) {
      for (const std::uint8_t value : dimensions[of].selects&& is_among(action, theme_.scenes)
                                          ? allowed_[of]
                                          : std::vector<std::uint8_t>()) {
        all.emplace_back(in_role(with({action}, {of, value}), role), role);
      }
    }
  }
  return all;
}

Step Steering::draw_once(Action action, const Reach& reach) {
  Step step{action};
  if (is_among(action, "wi")) {
    step.amount = random_.chance(0.5) ? 4 + random_.below(60) : random_length(random_);
  } else if (is_among(action, "od")) {
    step.amount = (action == Action::overtake ? 1 : 0) + random_.below(random_.chance(0.15) ? 200 : 6);
  }
  for (const std::size_t of : reach.dimensions) {
    const std::vector<std::uint8_t>& values = allowed_[of];
    const std::uint32_t plain = dimensions[of].selects ? 0 : 1;
    if (values.size() > plain && (plain == 0 || random_.chance(theme_.oddity))) {
      step.choices[of] = values[plain + random_.below(static_cast<std::uint32_t>(values.size()) - plain)];
    }
    for (const Choice choice : favoured_) {
      if (choice.dimension == of && std::ranges::count(values, choice.value) != 0 && random_.chance(0.5)) {
        step.choices[of] = choice.value;
      }
    }
  }
  // It costs hundreds of packets.
  if (has(step, "length=large") && !random_.chance(0.05)) {
    step = with(step, "length=given");
  }
  return step;
}

std::vector<Steering::Value> Steering::values_of(const Step& step, const Reach& reach, State state) {
  std::vector<Value> values;
  values.reserve(reach.dimensions.size() + 1);
  if (reach.has_state) {
    values.push_back(raw(state));
  }
  for (const std::size_t of : reach.dimensions) {
    values.push_back(static_cast<Value>(first_values[of] + step.choices[of]));
  }
  return values;
}

Step Steering::draw(Action action, Role role, State state) {
  const Reach& reach = reach_of(action, role);
  Step best{action};
  int most = -1;
  for (int candidates = is_among(action, "nbfemqz") ? 12 : 3; candidates > 0; --candidates) {
    const Step step = draw_once(action, reach);
    const std::vector<Value> values = values_of(step, reach, state);
    int gain = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      gain += reach.values[values[i]] ? 0 : 10;
      for (std::size_t j = 0; j < i; ++j) {
        gain += reach.pairs[values[j] * most_values + values[i]] ? 0 : 1;
      }
    }
    if (gain > most) {
      most = gain;
      best = step;
    }
  }
  return in_role(best, role);
}

void Steering::count(const Step& step, Role role, State state) {
  Reach& reach = reach_of(step.action, role);
  const std::vector<Value> values = values_of(step, reach, state);
  reach.states.set(raw(state));
  for (std::size_t i = 0; i < values.size(); ++i) {
    reach.values.set(values[i]);
    for (std::size_t j = 0; j < i; ++j) {
      reach.pairs.set(values[j] * most_values + values[i]);
    }
  }
}

void Steering::forbid(Choice choice) {
  std::vector<std::uint8_t>& values = allowed_[choice.dimension];
  if (values.size() > 1 && (choice.value != 0 || dimensions[choice.dimension].selects)) {
    std::erase(values, choice.value);
  }
}

void Steering::avoid(const Step& step) {
  for (std::size_t of = 0; of < dimensions.size(); ++of) {
    if (of != role_dimension && step.choices[of] != 0) {
      forbid({of, step.choices[of]});
    }
  }
}

std::string Steering::coverage() const {
  std::size_t states = 0;
  std::size_t all_states = 0;
  std::size_t pairs = 0;
  std::size_t all_pairs = 0;
  for (const auto& [key, reach] : reaches_) {
    std::size_t earlier = reach.has_state ? state_count : 0;
    states += reach.has_state ? reach.states.count() : 0;
    all_states += earlier;
    for (const std::size_t of : reach.dimensions) {
      all_pairs += earlier * possible_[of].size();
      earlier += possible_[of].size();
    }
    pairs += reach.pairs.count();
  }
  const std::string in_states =
      all_states > 0 ? fmt::format("{} of {} actions in a state, and ", states, all_states) : "";
  return fmt::format("{}{} of {} pairs of choices", in_states, pairs, all_pairs);
}

}  // namespace mrc::explorer
