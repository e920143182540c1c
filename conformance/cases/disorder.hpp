// What the steps `overtake` and `duplicate` mean for the packets of a random case. Private to this folder.
#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "conformance/tester/sequence.hpp"

namespace mrc::cases {

/// Puts `item` behind as many of `waiting` as the step says, or behind all.
template <class Item>
void let_overtake(const tester::Step& step, const Item& item, std::deque<Item>& waiting) {
  waiting.insert(waiting.begin() + std::min<std::ptrdiff_t>(step.amount, std::ssize(waiting)), item);
}

/// The one that came as many before the latest as the step says, or the first. `arrived` is not empty.
template <class Item>
const Item& to_duplicate(const tester::Step& step, const std::vector<Item>& arrived) {
  return arrived[arrived.size() - 1 - std::min<std::size_t>(step.amount, arrived.size() - 1)];
}

}  // namespace mrc::cases
