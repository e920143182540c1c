#include "conformance/explorer/sequence.hpp"

#include <fmt/format.h>

#include <charconv>
#include <stdexcept>

namespace mrc::explorer {
namespace {

void add_choice(Step& step, std::string_view word, std::string_view text) {
  const std::string_view name = word.substr(0, word.find('='));
  const auto* const dimension = std::ranges::find(dimensions, name, &Dimension::name);
  if (dimension == dimensions.end() || !is_among(step.action, dimension->actions)) {
    throw std::invalid_argument(
        fmt::format("'{}' is no step; {} has no choice '{}'", text, text.front(), name));
  }
  const std::optional<Choice> choice = Choice::find(word);
  if (!choice) {
    throw std::invalid_argument(
        fmt::format("'{}' is no step; {} is one of: {}", text, name, dimension->values));
  }
  step = with(step, *choice);
}

Step parse_step(std::string_view text) {
  const std::string_view head = text.substr(0, text.find(':'));
  Step step{.action = static_cast<Action>(head.empty() ? '?' : head.front())};
  bool is_right =
      head.size() == 1 && is_among(step.action, all_actions) && !is_among(step.action, with_amount);
  if (head.size() > 1 && is_among(step.action, with_amount)) {
    const auto [end, error] = std::from_chars(head.data() + 1, head.data() + head.size(), step.amount);
    is_right = error == std::errc() && end == head.data() + head.size() && step.amount <= largest_amount;
  }
  if (!is_right) {
    throw std::invalid_argument(
        fmt::format("'{}' is no step; each is one of the letters {}, and only {} take a number, up to {}",
                    text, all_actions, with_amount, largest_amount));
  }
  for (std::string_view rest = text.substr(head.size()); !rest.empty();) {
    const std::string_view word = rest.substr(1, rest.find(':', 1) - 1);
    add_choice(step, word, text);
    rest.remove_prefix(1 + word.size());
  }
  return step;
}

class Shrinker {
 public:
  Shrinker(Sequence sequence, const std::function<bool(const Sequence&)>& fails,
           const std::function<bool()>& may_try)
      : sequence_(std::move(sequence)), fails_(fails), may_try_(may_try) {}

  Sequence run() {
    // Nothing after a failure can have caused it, and most of what is long before it has not.
    for (std::size_t run = sequence_.size() / 2; run > 0; run = std::min(run, sequence_.size()) / 2) {
      drop(sequence_.size() - run, run);
    }
    for (std::size_t run = sequence_.size() / 2; run > 0; run = std::min(run, sequence_.size()) / 2) {
      drop(0, run);
    }
    for (Sequence before; before != sequence_;) {
      before = sequence_;
      drop_runs();
      for (std::size_t place = 0; place < sequence_.size(); ++place) {
        simplify(place);
      }
    }
    return sequence_;
  }

 private:
  bool adopt(const Sequence& candidate) {
    const bool is_better = !candidate.empty() && may_try_() && fails_(candidate);
    sequence_ = is_better ? candidate : sequence_;
    return is_better;
  }

  void drop(std::size_t start, std::size_t count) {
    if (may_try_()) {
      Sequence shorter = sequence_;
      const auto first = shorter.begin() + static_cast<std::ptrdiff_t>(start);
      shorter.erase(first, first + static_cast<std::ptrdiff_t>(count));
      adopt(shorter);
    }
  }

  void drop_runs() {
    for (std::size_t run = sequence_.size() / 2; run > 0; run /= 2) {
      for (std::size_t end = sequence_.size(); end >= run; end -= run) {
        drop(end - run, run);
      }
    }
  }

  void simplify(std::size_t place) {
    const auto adopt_step = [&](const Step& step) {
      if (!may_try_()) {
        return false;
      }
      Sequence plainer = sequence_;
      plainer[place] = step;
      return adopt(plainer);
    };
    for (std::size_t dimension = 0; dimension < dimensions.size(); ++dimension) {
      if (sequence_[place].choices[dimension] != 0) {
        adopt_step(with(sequence_[place], {dimension, 0}));
      }
    }
    for (Step smaller = sequence_[place]; smaller.amount > 1;) {
      smaller.amount /= 2;
      if (!adopt_step(smaller)) {
        break;
      }
    }
  }

  Sequence sequence_;
  const std::function<bool(const Sequence&)>& fails_;
  const std::function<bool()>& may_try_;
};

}  // namespace

std::uint32_t random_length(Random& random) {
  const std::uint32_t whole = 256 * random.below(5);
  return random.chance(0.5) ? whole + random.below(256) : std::max(whole + random.below(3), 1U) - 1;
}

Sequence random_sequence(Seed seed) {
  constexpr int phases = 8;
  constexpr int steps_in_a_phase = 60;
  constexpr std::array impairments{Action::mark, Action::lose, Action::trim, Action::overtake,
                                   Action::duplicate};
  Random random(seed);
  Sequence sequence;
  for (int phase = 0; phase < phases; ++phase) {
    const Action favourite = impairments.at(random.below(impairments.size()));
    const double harm = 0.1 + 0.1 * random.below(6);
    for (int i = 0; i < steps_in_a_phase; ++i) {
      if (i < 3 || random.chance(0.15)) {
        sequence.push_back({random.chance(0.4) ? Action::write_imm : Action::write, random_length(random)});
      } else if (random.chance(harm)) {
        const Action action =
            random.chance(0.5) ? favourite : impairments.at(random.below(impairments.size()));
        const std::uint32_t reach = random.chance(0.2) ? 200 : 8;
        sequence.push_back({action, is_among(action, with_amount) ? 1 + random.below(reach) : 0});
      } else {
        sequence.push_back({random.chance(0.05) ? Action::probe : Action::deliver});
      }
    }
  }
  return sequence;
}

std::string to_text(const Sequence& sequence) {
  std::string text;
  for (const Step& step : sequence) {
    text += text.empty() ? "" : ",";
    text += raw(step.action);
    text += is_among(step.action, with_amount) ? std::to_string(step.amount) : "";
    for (std::size_t of = 0; of < dimensions.size(); ++of) {
      if (step.choices[of] != 0) {
        text += fmt::format(":{}={}", dimensions[of].name, word_at(dimensions[of].values, step.choices[of]));
      }
    }
  }
  return text;
}

Sequence parse_steps(std::string_view text) {
  if (const auto count = static_cast<std::size_t>(std::ranges::count(text, ',')) + 1; count > most_steps) {
    throw std::invalid_argument(fmt::format("it has {} steps, and the limit is {}", count, most_steps));
  }
  Sequence sequence;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    sequence.push_back(parse_step(text.substr(start, end - start)));
    start = end + 1;
  }
  return sequence;
}

Sequence shrink(Sequence sequence, const std::function<bool(const Sequence&)>& fails,
                const std::function<bool()>& may_try) {
  return Shrinker(std::move(sequence), fails, may_try).run();
}

}  // namespace mrc::explorer
