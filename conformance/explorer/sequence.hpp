// The text form of steps, and how a failure is cut down to a few (docs/explorer.md).
#pragma once

#include <functional>
#include <string>

#include "conformance/explorer/choices.hpp"
#include "reference/wire/random.hpp"

namespace mrc::explorer {

inline constexpr std::uint32_t largest_amount = 4096;
inline constexpr std::size_t most_steps = 20'000;

/// Some hundreds of steps with plain choices, in phases that each favour other impairments.
Sequence random_sequence(Seed seed);
/// Half are at or next to a multiple of the smallest PMTU.
std::uint32_t random_length(Random& random);

/// For example "q:pmtu=1024,w700,l,s:stamp=ones,o2,t".
std::string to_text(const Sequence& sequence);
/// Throws std::invalid_argument, which names the step at fault.
Sequence parse_steps(std::string_view text);

/// A shorter and plainer sequence for which `fails` holds, as it does for this one. It stops trying once
/// `may_try` does not hold. Until then, no single step or choice can be taken out of the result.
Sequence shrink(Sequence sequence, const std::function<bool(const Sequence&)>& fails,
                const std::function<bool()>& may_try);

}  // namespace mrc::explorer
