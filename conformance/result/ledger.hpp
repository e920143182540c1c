// The running account of which requirements were checked, and with what result.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "conformance/result/finding.hpp"

namespace mrc {

class Ledger {
 public:
  /// A check held.
  void add_pass(RequirementId requirement);
  /// A check failed: FAIL or WARN, by the requirement's level.
  void add_violation(RequirementId requirement, Claim claim);
  /// The requirement could not be judged. `verdict` is INCONCLUSIVE, NOT_APPLICABLE or ERROR.
  void add_reason(RequirementId requirement, Verdict verdict, std::string reason, std::string_view see = {});
  void add(Finding finding);

  Verdict verdict(RequirementId requirement) const;
  /// The greatest verdict on any requirement.
  Verdict worst() const;
  /// Every requirement that has an entry, in the catalogue's order.
  std::vector<RequirementId> requirements() const;
  const std::vector<Finding>& findings() const { return findings_; }
  std::span<Finding> findings() { return findings_; }

 private:
  std::set<RequirementId> passed_;
  std::vector<Finding> findings_;
};

}  // namespace mrc
