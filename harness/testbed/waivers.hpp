// Which of a profile's waivers hold for a run, and what they cover (docs/ci.md).
#pragma once

#include "conformance/result/result.hpp"
#include "conformance/tester/profile.hpp"

namespace mrc::testbed {

class Waivers {
 public:
  /// `started` is in ISO 8601, and in UTC.
  Waivers(const tester::Profile& profile, std::string_view firmware, std::string_view started);

  /// Empty if none holds. An ERROR is never waived.
  std::string reason_for(const Finding& finding, std::string_view case_id) const;
  /// The last day of a waiver that would have covered it. Empty if there is none.
  std::string expiry_for(const Finding& finding, std::string_view case_id) const;
  /// Whether a case has a FAIL that is not waived.
  bool fails(const std::vector<const Finding*>& findings, std::string_view case_id) const;
  /// Marks each finding that is covered, and what stays undecided only because of those.
  void apply(std::vector<Result::Case>& cases) const;
  /// What the reader should know of a row's waiver: that it has expired, or was not needed. Else nothing.
  std::string note_on(const Result::Row& row) const;

 private:
  std::vector<tester::Waiver> holding_;
  std::vector<tester::Waiver> expired_;
};

}  // namespace mrc::testbed
