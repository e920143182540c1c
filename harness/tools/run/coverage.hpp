// What stands behind each requirement: its cases, rules and mutants.
#pragma once

#include <string>
#include <vector>

#include "conformance/catalogue/requirement.hpp"

namespace mrc::runner {

struct Coverage {
  explicit Coverage(RequirementId requirement);

  std::vector<std::string_view> cases;
  std::vector<std::string_view> rules;
  std::vector<std::string_view> mutants;
  /// Whether a run can pass it.
  bool tested;
};

/// The text of docs/coverage.md.
std::string coverage_page();

}  // namespace mrc::runner
