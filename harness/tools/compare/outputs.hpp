// Comparisons as their readers see them.
#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/compare/comparison.hpp"
#include "harness/tools/compare/events.hpp"

namespace mrc::compare {

/// Every output carries it.
inline constexpr std::string_view notice =
    "This compares our models, not products. The UET model has not been checked against the UET "
    "specification itself. The single-path baseline models neither PFC nor DCQCN.";

struct Study {
  std::vector<Seed> seeds;
  std::vector<Comparison> comparisons;
  std::vector<Event> events;
  std::string version;
  std::uint64_t peak_memory = 0;

  /// A sentence on what the cells of the tables hold.
  std::string legend() const;
};

std::string to_json(const Study& study);
report::Document page(const Study& study);
report::Document summary(const Study& study);

}  // namespace mrc::compare
