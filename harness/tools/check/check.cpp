#include "harness/tools/check/check.hpp"

#include <fmt/format.h>

#include <set>

#include "conformance/result/exit_code.hpp"
#include "harness/config/shell_word.hpp"
#include "harness/report/units.hpp"
#include "harness/tools/check/pass.hpp"

namespace mrc::check {
namespace {

/// Why a rule is INCONCLUSIVE, and what would decide it.
std::string explain(const monitor::Rule& rule, const Finding& finding) {
  const std::string& options = finding.source.options;
  const bool is_claim = rule.needs.complete && !options.starts_with("--at");
  return finding.claim.what + "." +
         (options.empty()
              ? ""
              : fmt::format(" {}, add {}.", is_claim ? "If the capture is such" : "To decide it", options));
}

Source::Place place_of(const Source::Sighting& frame, const Diagnosis& diagnosis) {
  return {report::seconds(frame.time - diagnosis.capture_start),
          to_string(frame.from),
          to_string(frame.to),
          diagnosis.interfaces.size() > 1 ? diagnosis.interfaces.at(frame.interface).name : "",
          frame.udp_port,
          frame.from.is_v4() ? std::nullopt : std::optional(frame.flow_label),
          frame.outer_destination ? to_string(*frame.outer_destination) : ""};
}

Result::Row row_of(RequirementId requirement, std::vector<monitor::RuleResult> rules,
                   const Analysis& analysis) {
  std::erase_if(rules,
                [&](const monitor::RuleResult& each) { return each.rule->requirement != requirement; });
  // The one that needs the most comes first, since its options decide the others too.
  std::ranges::stable_sort(rules, std::greater(), [](const monitor::RuleResult& each) {
    return std::pair(each.verdict, each.findings.empty() ? 0 : each.findings.front().source.options.size());
  });
  Result::Row row(requirement);
  row.partial_verdict = rules.empty() ? Verdict::not_tested : rules.front().verdict;
  for (const monitor::RuleResult& each : rules) {
    for (Finding finding : each.verdict == row.partial_verdict ? each.findings : std::vector<Finding>()) {
      finding.source.rerun = analysis.rerun;
      if (is_violation(finding.verdict)) {
        finding.source.file = analysis.files.at(finding.source.file_index);
        finding.source.place = place_of(finding.source.sighting.value(), analysis.diagnosis);
      } else {
        finding.claim.what = explain(*each.rule, finding);
      }
      row.findings.push_back(std::move(finding));
    }
  }
  if (row.partial_verdict == Verdict::not_tested) {
    const char* unseen =
        rules.empty() ? "No passive rule judges it." : "The capture has nothing that shows it.";
    const bool partly_held =
        std::ranges::any_of(rules, [](const monitor::RuleResult& each) { return each.held > 0; });
    row.note = partly_held ? "No frame broke it, but this capture shows only a part of it." : unseen;
  }
  if (const auto& profile = analysis.request.profile;
      profile && profile->known_deviations.contains(requirement)) {
    row.known_deviation = profile->known_deviations.at(requirement);
  }
  return row;
}

void note_readings(Analysis& analysis) {
  std::set<std::string> ports;
  std::bitset<32> readings;
  for (const Connection& each : analysis.connections) {
    ports.emplace(info(wire::reading_of_port(each->udp_port)).name);
    readings |= each->readings;
  }
  analysis.result.readings[number_of(OpenPoint::udp_port)] = {ports.begin(), ports.end()};
  for (const ReadingInfo& entry : pinnable_readings()) {
    std::vector<std::string>& seen = analysis.result.readings[number_of(entry.point)];
    if (readings[raw(entry.reading)]) {
      seen.emplace_back(entry.name);
    }
  }
}

/// Reads the inputs as one file would be read. Plain files are read again if that shows a reason to.
std::unique_ptr<Pass> read_through(const std::vector<capture::Input>& inputs, const Request& request,
                                   Observer& observer) {
  Selector selector(request.selection);
  if (request.selection.qp) {
    selector.find_peers(frames_of(inputs, request, Sorting::as_in_the_files), observer.progress);
  }
  const bool has_pipe = std::ranges::any_of(inputs, &capture::Input::is_pipe);
  // Sorting copies every frame, so it waits for a frame that needs it.
  Sorting sorting = has_pipe ? Sorting::by_time : Sorting::as_in_the_files;
  auto pass = std::make_unique<Pass>(inputs, request, selector, sorting);
  if (!pass->run(observer)) {
    sorting = Sorting::by_time;
    pass.reset();
    pass = std::make_unique<Pass>(inputs, request, selector, sorting);
    pass->run(observer);
  }
  if (!pass->interrupted() && pass->files_seem_staggered()) {
    if (has_pipe) {
      pass->note_gap("its pipes do not begin and end together; save them as files");
      return pass;
    }
    const capture::RecordRange covered = pass->when_all_files_ran();
    const std::vector<const monitor::Rule*> doubted = pass->rules_to_doubt();
    pass.reset();
    pass = std::make_unique<Pass>(inputs, request, selector, sorting, covered);
    pass->run(observer);
    pass->doubt(doubted);
  }
  return pass;
}

}  // namespace

Analysis check(const std::vector<capture::Input>& inputs, const Request& request) {
  Observer none;
  return check(inputs, request, none);
}

Analysis check(const std::vector<capture::Input>& inputs, const Request& request, Observer& observer) {
  Analysis analysis{.result = Result(Environment::capture, request.invocation),
                    .request = request,
                    .rerun = config::shell_line(request.invocation.command)};
  for (const capture::Input& input : inputs) {
    analysis.files.push_back(input.name);
  }
  const std::vector<monitor::RuleResult> rules = read_through(inputs, request, observer)->conclude(analysis);
  Result& result = analysis.result;
  result.profile = request.profile ? request.profile->name : "";
  result.error = analysis.errors.empty() ? "" : analysis.errors.front();
  result.complete = !result.interrupted && analysis.errors.empty();
  note_readings(analysis);
  for (const Requirement& requirement : catalogue) {
    result.requirements.push_back(row_of(RequirementId(requirement), rules, analysis));
  }
  roll_up(result, Scope::traffic);
  if (result.exit_code == ExitCode::nothing_judged && analysis.counts.mrc_frames == 0) {
    result.headline = fmt::format("Nothing could be judged: the capture has no {}frames.",
                                  analysis.counts.frames == 0 ? "" : "MRC ");
  } else if (result.exit_code == ExitCode::nothing_judged && analysis.selected_frames == 0) {
    result.headline = "Nothing could be judged: no MRC frame is among those selected.";
  }
  for (const auto& [option, address] :
       {std::pair{"--at", request.at}, std::pair{"--device", request.device}}) {
    const auto takes_part = [&, &host = address](const Connection& each) {
      return each->ends.requestor == host || each->ends.responder == host;
    };
    if (address && std::ranges::none_of(analysis.connections, takes_part)) {
      analysis.warnings.push_back(
          fmt::format("{} is {}, which is in no connection.", option, to_string(*address)));
    }
  }
  return analysis;
}

}  // namespace mrc::check
