#include "harness/check/check.hpp"

#include <fmt/core.h>

#include "harness/check/pass.hpp"
#include "harness/runner/exit_code.hpp"

namespace mrc::check {
namespace {

RequirementResult judge(RequirementId requirement, const std::vector<rules::Conclusion>& conclusions) {
  RequirementResult result{requirement};
  bool partly_held = false;
  for (const rules::Conclusion& conclusion : conclusions) {
    if (conclusion.rule->requirement == requirement) {
      result.has_rule = true;
      result.verdict = std::max(result.verdict, conclusion.verdict);
      partly_held = partly_held || conclusion.held > 0;
      if (conclusion.verdict > Verdict::pass) {
        result.problems.push_back(conclusion);
      }
    }
  }
  // The one that needs the most comes first, since its options decide the others too.
  std::stable_sort(result.problems.begin(), result.problems.end(), [](const auto& a, const auto& b) {
    return std::pair(a.verdict, a.options.size()) > std::pair(b.verdict, b.options.size());
  });
  if (result.verdict == Verdict::not_tested) {
    const char* unseen =
        result.has_rule ? "The capture has nothing that shows it." : "No passive rule judges it.";
    result.note = partly_held ? "No frame broke it, but this capture shows only a part of it." : unseen;
  }
  return result;
}

using Progress = std::function<bool(std::uint64_t)>;

/// Reads the inputs as one file would be read. Plain files are read again if that shows a reason to.
std::unique_ptr<Pass> read_through(const std::vector<capture::Input>& inputs, const Request& request,
                                   const Progress& progress) {
  const bool has_pipe = std::ranges::any_of(inputs, &capture::Input::is_pipe);
  // Sorting copies every frame, so it waits for a frame that needs it.
  Sorting sorting = has_pipe ? Sorting::by_time : Sorting::as_in_the_files;
  auto pass = std::make_unique<Pass>(inputs, request, sorting);
  if (!pass->run(progress)) {
    sorting = Sorting::by_time;
    pass = std::make_unique<Pass>(inputs, request, sorting);
    pass->run(progress);
  }
  if (!pass->interrupted() && pass->files_seem_staggered()) {
    if (has_pipe) {
      pass->note_gap("its pipes do not begin and end together; save them as files");
      return pass;
    }
    auto narrower = std::make_unique<Pass>(inputs, request, sorting, pass->when_all_files_ran());
    narrower->run(progress);
    narrower->doubt_what_failed_in(*pass);
    return narrower;
  }
  return pass;
}

}  // namespace

std::size_t Result::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(requirements, verdict, &RequirementResult::verdict));
}

runner::ExitCode Result::exit_code() const {
  return runner::exit_code_of({.failed = count(Verdict::fail) > 0,
                               .broke = interrupted || !errors.empty(),
                               .passed = count(Verdict::pass) + count(Verdict::warn) > 0});
}

Result check(const std::vector<capture::Input>& inputs, const Request& request, const Progress& progress) {
  Result result{.request = request};
  for (const capture::Input& input : inputs) {
    result.files.push_back(input.name);
  }
  const std::vector<rules::Conclusion> conclusions =
      read_through(inputs, request, progress)->conclude(result);
  for (const Requirement& requirement : catalogue) {
    result.requirements.push_back(judge(RequirementId(requirement), conclusions));
  }
  for (const auto& [option, address] :
       {std::pair{"--at", request.at}, std::pair{"--device", request.device}}) {
    const auto takes_part = [&, &host = address](const rules::Statistics& each) {
      return each.ends.requestor == host || each.ends.responder == host;
    };
    if (address && std::ranges::none_of(result.connections, takes_part)) {
      result.warnings.push_back(
          fmt::format("{} is {}, which is in no connection.", option, to_string(*address)));
    }
  }
  return result;
}

}  // namespace mrc::check
