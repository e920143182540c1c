#include "conformance/scripts/script.hpp"

#include <algorithm>
#include <charconv>

namespace mrc::scripts {
namespace {

constexpr std::string_view blanks = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool is_in_a_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Its names, strings and other characters, without comments. A string keeps its opening quote.
std::vector<std::string_view> tokens_of(std::string_view rest) {
  std::vector<std::string_view> tokens;
  while (!(rest = trimmed(rest)).empty()) {
    std::size_t size = 1;
    if (rest.starts_with("--")) {
      rest.remove_prefix(std::min(rest.starts_with("--[[") ? rest.find("]]") : rest.find('\n'), rest.size()));
      continue;
    }
    const bool is_string = rest.front() == '"' || rest.front() == '\'';
    while (size < rest.size() && (is_string ? rest[size] != rest.front()
                                            : is_in_a_name(rest.front()) && is_in_a_name(rest[size]))) {
      size += is_string && rest[size] == '\\' ? 2U : 1U;
    }
    tokens.push_back(rest.substr(0, size));
    rest.remove_prefix(std::min(size + (is_string ? 1 : 0), rest.size()));
  }
  return tokens;
}

/// The string that each call of `function` starts with.
std::vector<std::string_view> literals_for(std::span<const std::string_view> tokens,
                                           std::string_view function) {
  std::vector<std::string_view> found;
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const std::string_view next = tokens[tokens[at + 1] == "(" && at + 2 < tokens.size() ? at + 2 : at + 1];
    if (tokens[at] == function && (next.front() == '"' || next.front() == '\'')) {
      found.push_back(next.substr(1));
    }
  }
  return found;
}

std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace

Script::Script(std::string id, std::string path, std::string source, Reach reach)
    : id_(std::move(id)),
      path_(std::move(path)),
      file_name_(path_.empty() ? id_ + ".lua" : file_name_of(path_)),
      source_(std::move(source)),
      reach_(std::move(reach)) {
  std::string_view text = source_;
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (std::size_t at = 0; at <= text.size(); at += lines_.back().size() + 1) {
    lines_.push_back(text.substr(at, text.find('\n', at) - at));
  }
  const std::string_view first = line(1);
  spec_ = {.id = id_,
           .summary = first.starts_with("--")
                          ? trimmed(first.substr(std::min(first.find_first_not_of("-["), first.size())))
                          : "A script.",
           .script = text,
           .script_path = path_};

  const std::vector<std::string_view> tokens = tokens_of(text);
  for (const std::string_view literal : literals_for(tokens, "tests")) {
    if (const auto requirement = RequirementId::find(literal); requirement && !spec_.is_for(*requirement)) {
      spec_.covers.push_back(*requirement);
    }
  }
  if (spec_.covers.empty()) {
    spec_.covers.emplace_back(script_expectation);
  }
  for (const std::string_view literal : literals_for(tokens, "seed")) {
    std::uint64_t number = 0;
    std::from_chars(literal.data(), literal.data() + literal.size(), number);
    spec_.seed = Seed{number};
  }
  for (const std::string_view literal : literals_for(tokens, "explorer")) {
    const auto origin = std::ranges::find(reach_.cases, literal, &tester::Case::id);
    if (origin != reach_.cases.end() && origin->runs == tester::Runs::exploring) {
      spec_.runs = tester::Runs::once;
    }
  }
  const auto uses_switch = [](std::string_view a, std::string_view b) {
    return a == "switch" && (b == ":" || b == ".");
  };
  if (std::ranges::adjacent_find(tokens, uses_switch) != tokens.end()) {
    spec_.run = [this](tester::SwitchBench& bench) { run_on_switch(*this, bench); };
  } else {
    spec_.run = [this](tester::Bench& bench) { run_on_endpoint(*this, bench); };
  }
}

std::string_view Script::line(int number) const {
  constexpr std::size_t longest = 160;
  return number >= 1 && number <= std::ssize(lines_)
             ? trimmed(lines_[static_cast<std::size_t>(number) - 1]).substr(0, longest)
             : "";
}

std::string case_id_for(std::string_view path) {
  constexpr std::string_view prefix = "script.";
  std::string_view stem = file_name_of(path);
  stem.remove_suffix(stem.ends_with(".lua") ? 4 : 0);
  // A report's copy is named by its case.
  stem.remove_prefix(stem.starts_with(prefix) ? prefix.size() : 0);
  std::string id = std::string(prefix).append(stem.substr(0, 100));
  std::ranges::replace_if(id, [](char c) { return !is_in_a_name(c) && c != '.'; }, '-');
  return id;
}

}  // namespace mrc::scripts
