// A conformance result in every format. The reports of a run and of a capture, and the site, are made of
// these.
#pragma once

#include <filesystem>
#include <functional>

#include "conformance/result/result.hpp"
#include "harness/report/document.hpp"

namespace mrc::report {

/// For example "54 PASS, 2 FAIL", of anything that has a verdict.
std::string describe_counts(const std::vector<Verdict>& verdicts);
std::string requirement_counts(const Result& result);
/// What was tested and how, such that nobody can take software for hardware.
std::string describe_subject(const Result& result);
/// With --repeat.
std::string rate_of_failure(const Result::Case& each);
/// For example "MUST, section 6.4".
std::string citation(const Result::Row& row);
Headline headline_of(const Result& result);

/// When and on which path a capture has the finding's frame. Nothing for a run's.
Facts place_of(const Finding& finding);
/// `frames` is how many its capture has, or 0 if that is not known.
Ladder ladder_of(const Finding& finding, std::size_t frames);

inline constexpr std::size_t most_groups_shown = 3;
/// A row's findings of its own verdict, in groups that say the same.
std::vector<std::vector<const Finding*>> groups_of(const Result::Row& row);
/// For example "13, 16 and 4 more". Merged files add where the first is in its own.
std::string frames_of(const std::vector<const Finding*>& group);

/// Each row that is at least so bad, with its findings. `folder` has the captures, if they were written.
/// `frames` is the length of a capture that was checked.
Document problems(const Result& result, Verdict least, const std::optional<std::filesystem::path>& folder,
                  std::size_t frames = 0);
/// `mark` shows a row's verdict.
Table requirement_table(const Result& result, const std::function<bool(Verdict)>& wanted,
                        const std::function<Text(const Result::Row&)>& mark = {});

/// What the terminal shows of a run.
Document run_summary(const Result& result, const std::optional<std::filesystem::path>& folder);
/// report.html. A capture gives its own `facts`, sections on its `traffic`, and its number of `frames`.
Document report_page(const Result& result, Facts facts = {}, const Document& traffic = {},
                     std::size_t frames = 0);

/// One test for each case or, of a capture, for each of these rows. `subject` names a capture.
std::string to_junit(const Result& result, const std::function<bool(const Result::Row&)>& is_tested = {},
                     std::string_view subject = {});

}  // namespace mrc::report
