// A set of a QP's packets that takes a SACK's whole bitmap at once, since most of it repeats the last one's.
#pragma once

#include <map>

#include "conformance/monitor/bitmap.hpp"
#include "conformance/monitor/history.hpp"

namespace mrc::monitor {

class IndexSet {
 public:
  bool contains(Index index) const {
    const auto word = words_.find(index >> 6);
    return word != words_.end() && (word->second >> place_of(index) & 1U) != 0;
  }

  /// Bit n stands for `first` + n. Returns the bits that are new.
  std::uint64_t insert(Index first, std::uint64_t bits) {
    const std::int32_t place = place_of(first);
    const std::uint64_t low = insert_word(first >> 6, shifted(bits, -place));
    const std::uint64_t high = insert_word((first >> 6) + 1, shifted(bits, 64 - place));
    return shifted(low, place) | shifted(high, place - 64);
  }

  void erase_up_to(Index last) {
    const auto word = words_.erase(words_.begin(), words_.lower_bound(last >> 6));
    if (word != words_.end() && word->first == last >> 6) {
      word->second &= ~std::uint64_t{1} << place_of(last);
    }
  }

 private:
  static std::int32_t place_of(Index index) { return static_cast<std::int32_t>(index & 63); }

  std::uint64_t insert_word(Index number, std::uint64_t bits) {
    if (bits == 0) {
      return 0;
    }
    std::uint64_t& word = words_[number];
    const std::uint64_t fresh = bits & ~word;
    word |= bits;
    return fresh;
  }

  std::map<Index, std::uint64_t> words_;
};

}  // namespace mrc::monitor
