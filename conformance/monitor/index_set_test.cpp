#include "conformance/monitor/host/index_set.hpp"

#include <gtest/gtest.h>

#include <set>

#include "reference/wire/random.hpp"

namespace mrc::monitor {
namespace {

TEST(IndexSet, AgreesWithASetOfEachIndexOnEitherSideOfZero) {
  Random random(Seed{1});
  IndexSet set;
  std::set<Index> plain;
  const auto any_index = [&] { return Index{random.below(400)} - 200; };
  for (int round = 0; round < 2000; ++round) {
    const Index first = any_index();
    const std::uint64_t bits = random.next();
    std::uint64_t fresh = 0;
    for (int bit = 0; bit < 64; ++bit) {
      if ((bits >> bit & 1U) != 0 && plain.insert(first + bit).second) {
        fresh |= std::uint64_t{1} << bit;
      }
    }
    ASSERT_EQ(set.insert(first, bits), fresh);
    const Index last = any_index();
    set.erase_up_to(last);
    plain.erase(plain.begin(), plain.upper_bound(last));
    for (Index index = last - 2; index < last + 70; ++index) {
      ASSERT_EQ(set.contains(index), plain.contains(index)) << index;
    }
  }
}

}  // namespace
}  // namespace mrc::monitor
