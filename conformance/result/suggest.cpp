#include "conformance/result/suggest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace mrc {
namespace {

/// Levenshtein distance, blind to case and to the difference between '-' and '_'.
std::size_t distance(std::string_view a, std::string_view b) {
  const auto fold = [](char c) { return c == '-' ? '_' : std::tolower(static_cast<unsigned char>(c)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t substituted = diagonal + (fold(from) == fold(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({substituted, row[j] + 1, row[j + 1] + 1});
    }
  }
  // Two letters in each other's place are one slip.
  return row.back() == 2 && std::is_permutation(a.begin(), a.end(), b.begin(), b.end()) ? 1 : row.back();
}

}  // namespace

std::string suggest(std::string_view word, const std::vector<std::string>& candidates,
                    std::string_view fallback) {
  const std::string* best = nullptr;
  std::size_t best_score = 3 + word.size() / 8;
  for (const std::string& candidate : candidates) {
    // A part of a name, such as "timeout" for "timeout_ms", is as near as one slip.
    const bool part = word.size() >= 4 && candidate.find(word) != std::string::npos;
    const std::size_t score = std::min(distance(word, candidate), part ? 1 : best_score);
    if (score < best_score && 2 * score < word.size()) {
      best = &candidate;
      best_score = score;
    }
  }
  if (best != nullptr) {
    return fmt::format("did you mean '{}'?", *best);
  }
  return fallback.empty() ? fmt::format("the choices are {}", fmt::join(candidates, ", "))
                          : std::string(fallback);
}

}  // namespace mrc
