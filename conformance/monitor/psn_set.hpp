// Which PSNs of a connection have been seen whole. It reaches much further back than `History`.
#pragma once

#include "conformance/monitor/history.hpp"

namespace mrc::monitor {

class PsnSet {
 public:
  /// False if it was there, or is too old to tell.
  bool insert(Index index) {
    const Index number = index >> 6;
    // The ring grows with the PSNs that are in it, so that scattered ones cannot take much memory.
    while (word_for(number).number != number && word_for(number).bits != 0 && words_.size() < most_words &&
           std::ssize(words_) <= size_) {
      for (const Word& word : std::exchange(words_, std::vector<Word>(2 * words_.size()))) {
        if (word.bits != 0) {
          word_for(word.number) = word;
        }
      }
    }
    Word& word = word_for(number);
    if (number > word.number) {
      word = {number};
    }
    const std::uint64_t bit = std::uint64_t{1} << (static_cast<std::uint64_t>(index) & 63U);
    if (number < word.number || (word.bits & bit) != 0) {
      return false;
    }
    word.bits |= bit;
    lowest_ = size_ == 0 ? index : std::min(lowest_, index);
    highest_ = size_ == 0 ? index : std::max(highest_, index);
    ++size_;
    return true;
  }

  /// Whether a PSN is among these, or so little before them that it may have been overtaken.
  bool spans(Index index) const { return size_ > 0 && index + 64 >= lowest_ && index <= highest_; }
  std::int64_t size() const { return size_; }
  /// How many are missing between the lowest and the highest.
  std::int64_t holes() const { return size_ == 0 ? 0 : highest_ - lowest_ + 1 - size_; }

 private:
  static constexpr std::size_t most_words = History::most_slots / 64;

  struct Word {
    Index number = no_index;
    std::uint64_t bits = 0;
  };

  Word& word_for(Index number) { return words_[static_cast<std::size_t>(number) & (words_.size() - 1)]; }

  std::vector<Word> words_{1};
  std::int64_t size_ = 0;
  Index lowest_ = 0;
  Index highest_ = 0;
};

}  // namespace mrc::monitor
