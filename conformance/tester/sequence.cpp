#include "conformance/tester/sequence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace mrc::tester {
namespace {

using Action = Step::Action;

constexpr std::string_view with_amount = "wiod";
constexpr std::string_view without_amount = "scltp";

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Half are at or next to a multiple of the smallest PMTU.
std::uint32_t random_length(Random& random) {
  const std::uint32_t whole = 256 * random.below(5);
  return random.chance(0.5) ? whole + random.below(256) : std::max(whole + random.below(3), 1U) - 1;
}

Step parse_step(std::string_view text) {
  Step step{.action = static_cast<Action>(text.empty() ? '?' : text.front())};
  if (text.size() == 1 && is_among(text.front(), without_amount)) {
    return step;
  }
  if (text.size() > 1 && is_among(text.front(), with_amount)) {
    const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), step.amount);
    if (error == std::errc() && end == text.data() + text.size() && step.amount <= largest_amount) {
      return step;
    }
  }
  throw std::invalid_argument(
      fmt::format("'{}' is no step; each is s, c, l, t or p, or w, i, o or d with a number up to {}", text,
                  largest_amount));
}

}  // namespace

Sequence random_sequence(Seed seed) {
  constexpr int phases = 8;
  constexpr int steps_in_a_spell = 60;
  constexpr std::array mishaps{Action::mark, Action::lose, Action::trim, Action::overtake, Action::duplicate};
  Random random(seed);
  Sequence sequence;
  for (int phase = 0; phase < phases; ++phase) {
    const Action favourite = mishaps.at(random.below(mishaps.size()));
    const double harm = 0.1 + 0.1 * random.below(6);
    for (int i = 0; i < steps_in_a_spell; ++i) {
      if (i < 3 || random.chance(0.15)) {
        sequence.push_back({random.chance(0.4) ? Action::write_imm : Action::write, random_length(random)});
      } else if (random.chance(harm)) {
        const Action action = random.chance(0.5) ? favourite : mishaps.at(random.below(mishaps.size()));
        const std::uint32_t reach = random.chance(0.2) ? 200 : 8;
        sequence.push_back({action, is_among(raw(action), with_amount) ? 1 + random.below(reach) : 0});
      } else {
        sequence.push_back({random.chance(0.05) ? Action::probe : Action::deliver});
      }
    }
  }
  return sequence;
}

std::string to_string(const Sequence& sequence) {
  std::string text;
  for (const Step& step : sequence) {
    text += text.empty() ? "" : ",";
    text += raw(step.action);
    text += is_among(raw(step.action), with_amount) ? std::to_string(step.amount) : "";
  }
  return text;
}

Sequence parse_sequence(std::string_view text) {
  Sequence sequence;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    sequence.push_back(parse_step(text.substr(start, end - start)));
    start = end + 1;
  }
  if (const auto messages = static_cast<std::size_t>(std::ranges::count_if(sequence, &Step::adds_message));
      messages == 0 || messages > most_messages) {
    throw std::invalid_argument(
        fmt::format("it has {} messages (steps w and i), and needs 1 to {}", messages, most_messages));
  }
  return sequence;
}

Sequence shrink(Sequence sequence, const std::function<bool(const Sequence&)>& fails, int tries) {
  const auto adopt = [&](const Sequence& candidate) {
    const bool better =
        std::ranges::any_of(candidate, &Step::adds_message) && tries-- > 0 && fails(candidate);
    sequence = better ? candidate : sequence;
    return better;
  };
  // Runs of steps go from the end first, since nothing after a failure can have caused it.
  for (std::size_t run = sequence.size() / 2; run > 0;) {
    const std::size_t before = sequence.size();
    for (std::size_t end = sequence.size(); end >= run; end -= run) {
      Sequence shorter = sequence;
      shorter.erase(shorter.begin() + static_cast<std::ptrdiff_t>(end - run),
                    shorter.begin() + static_cast<std::ptrdiff_t>(end));
      adopt(shorter);
    }
    run = run == 1 && sequence.size() < before ? 1 : run / 2;
  }
  for (std::size_t i = 0; i < sequence.size(); ++i) {
    for (Sequence smaller = sequence; smaller[i].amount > 1;) {
      smaller[i].amount /= 2;
      if (!adopt(smaller)) {
        break;
      }
    }
  }
  return sequence;
}

}  // namespace mrc::tester
