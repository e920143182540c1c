#include "harness/report/anonymise/own_words.hpp"

#include <algorithm>
#include <functional>
#include <initializer_list>

namespace mrc::site {

bool is_own_word(std::string_view word) {
  static const std::initializer_list<const char*> words{
#include "words.inc"
  };
  return std::binary_search(words.begin(), words.end(), word);
}

}  // namespace mrc::site
