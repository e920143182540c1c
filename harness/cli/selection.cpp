#include "harness/cli/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/cases/cases.hpp"
#include "harness/cli/dut.hpp"
#include "harness/config/section.hpp"
#include "harness/report/stored/stored.hpp"
#include "harness/tools/run/user_scripts.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using runner::Subject;

/// A pattern that matches nothing is a slip, which would quietly run too little or too much.
void insist_on_a_match(std::string_view option, const std::string& pattern,
                       const std::vector<const tester::Case*>& known, Subject subject) {
  if (std::ranges::any_of(known, [&](const tester::Case* spec) { return runner::matches(*spec, pattern); })) {
    return;
  }
  const bool is_switch = subject == Subject::a_switch;
  if (!runner::select_cases(pattern, is_switch ? Subject::an_endpoint : Subject::a_switch).empty()) {
    throw InputError(fmt::format("{} '{}' matches only cases for {}; name one with --dut", option, pattern,
                                 is_switch ? "an endpoint" : "a switch"));
  }
  std::vector<std::string> ids;
  for (const tester::Case& spec : cases::all_cases()) {
    ids.emplace_back(spec.id);
  }
  throw InputError(
      fmt::format("{} '{}' matches no case; {}", option, pattern,
                  suggest(pattern, ids, "see mrc list cases, or try a pattern like 'responder.*'")));
}

}  // namespace

Selection::Selection(const Arguments& arguments)
    : filters_(arguments.texts("filter")), exclusions_(arguments.texts("exclude")) {
  for (const std::string& word : arguments.texts("script")) {
    add_script(word);
  }
  if (const std::optional<std::string> place = arguments.text("rerun")) {
    read_earlier(*place);
  }
}

void Selection::add_script(const std::string& name_or_file) {
  const std::map<std::string, std::filesystem::path> shipped = shipped_scripts();
  std::error_code unreadable;
  const bool is_shipped =
      shipped.contains(name_or_file) && !std::filesystem::exists(name_or_file, unreadable);
  const std::string path = is_shipped ? shipped.at(name_or_file).string() : name_or_file;
  std::unique_ptr<scripts::Script> script = runner::make_script(path, config::read_file(path));
  for (const auto& other : scripts_) {
    if (other->spec().id == script->spec().id) {
      throw InputError(fmt::format("{} and {} would both be the case {}; rename one",
                                   other->spec().script_path, path, other->spec().id));
    }
  }
  scripts_.push_back(std::move(script));
}

void Selection::read_earlier(const std::filesystem::path& place) {
  const site::Stored stored = site::read_document(place, site::Kind::run);
  earlier_ = stored.reading([&] { return report::result_in(stored.json); });
  if (earlier_->cases.empty()) {
    throw InputError(fmt::format("{} has no case; --rerun takes a report of mrc run", place.string()));
  }
  for (const Result::Case& each : earlier_->cases) {
    if (each.verdict == Verdict::pass || each.verdict == Verdict::not_applicable) {
      continue;
    }
    again_.insert(each.id);
    const bool is_known =
        std::ranges::count(cases::all_cases(), each.id, &tester::Case::id) != 0 ||
        std::ranges::any_of(scripts_, [&](const auto& script) { return script->spec().id == each.id; });
    if (!is_known && (each.id != scripts::case_id_for(each.id + ".lua") || each.script.empty())) {
      throw InputError(
          fmt::format("{} has the case {}, which this mrc does not know", place.string(), each.id));
    }
    if (!is_known) {
      add_script(stored.sources.front().parent_path() / runner::script_path(each.id));
    }
  }
}

bool Selection::is_for_a_switch() const {
  if (earlier_) {
    return earlier_->is_of_a_switch();
  }
  if (has_scripts()) {
    return scripts_.front()->spec().is_for_switch();
  }
  return !filters_.empty() && runner::select_cases(filters_.front()).empty() &&
         !runner::select_cases(filters_.front(), Subject::a_switch).empty();
}

std::vector<const tester::Case*> Selection::cases(Subject subject) const {
  std::vector<const tester::Case*> chosen = runner::select_cases({}, subject);
  for (const auto& script : scripts_) {
    if (chosen.emplace_back(&script->spec())->is_for_switch() != (subject == Subject::a_switch)) {
      throw InputError(fmt::format("{} is a script for {}; name one with --dut", script->spec().script_path,
                                   subject == Subject::a_switch ? "an endpoint" : "a switch"));
    }
  }
  for (const std::string& pattern : filters_) {
    insist_on_a_match("--filter", pattern, chosen, subject);
  }
  for (const std::string& pattern : exclusions_) {
    insist_on_a_match("--exclude", pattern, chosen, subject);
  }
  std::erase_if(chosen, [&](const tester::Case* spec) {
    const auto is_in = [&](const std::vector<std::string>& patterns) {
      return std::ranges::any_of(patterns,
                                 [&](const std::string& pattern) { return runner::matches(*spec, pattern); });
    };
    const bool is_asked_for =
        !spec->script_path.empty() || is_in(filters_) || (filters_.empty() && (earlier_ || !has_scripts()));
    return !is_asked_for || is_in(exclusions_) || (earlier_ && !again_.contains(spec->id));
  });
  if (chosen.empty()) {
    throw InputError("no case is left to run; loosen --filter, --exclude or --rerun");
  }
  return chosen;
}

std::optional<std::string> Selection::text() const {
  std::vector<std::string> words = filters_;
  if (earlier_) {
    words.insert(words.end(), again_.begin(), again_.end());
  }
  for (const auto& script : scripts_) {
    if (!earlier_) {
      words.emplace_back(script->spec().id);
    }
  }
  for (const std::string& pattern : exclusions_) {
    words.push_back("!" + pattern);
  }
  return words.empty() ? std::nullopt : std::optional(fmt::to_string(fmt::join(words, " ")));
}

}  // namespace mrc::cli
