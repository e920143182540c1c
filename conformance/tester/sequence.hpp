// The steps of a random case, and their text form (docs/random-cases.md).
//
// A step adds a message, or decides the fate of the next packet that waits. So any part of a sequence is a
// sequence too, which is what lets a failure be shrunk.
#pragma once

#include <functional>
#include <string>

#include "reference/wire/random.hpp"

namespace mrc::tester {

struct Step {
  enum class Action : char {
    write = 'w',      ///< A Write of `amount` bytes.
    write_imm = 'i',  ///< Likewise, a WriteIMM.
    deliver = 's',
    mark = 'c',  ///< It arrives with a CE mark.
    lose = 'l',
    trim = 't',
    overtake = 'o',   ///< It lets `amount` others go first.
    duplicate = 'd',  ///< The packet that arrived `amount` before the latest arrives again.
    probe = 'p',      ///< The device's state is looked at.
  };

  Action action = Action::deliver;
  std::uint32_t amount = 0;

  bool adds_message() const { return action == Action::write || action == Action::write_imm; }
  bool operator==(const Step&) const = default;
};

using Sequence = std::vector<Step>;

inline constexpr std::uint32_t largest_amount = 4096;
inline constexpr std::size_t most_messages = 250;

/// Some hundreds of steps, in phases that each favour other mishaps.
Sequence random_sequence(Seed seed);

/// For example "w700,l,s,o2,t".
std::string to_string(const Sequence& sequence);
/// Throws std::invalid_argument, which names the step at fault.
Sequence parse_sequence(std::string_view text);

/// A shorter sequence for which `fails` holds, as it does for this one. Given enough `tries`, no single
/// step can be taken out of it.
Sequence shrink(Sequence sequence, const std::function<bool(const Sequence&)>& fails, int tries);

}  // namespace mrc::tester
