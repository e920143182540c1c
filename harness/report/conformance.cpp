#include "harness/report/conformance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/report/open_points.hpp"
#include "harness/report/units.hpp"

namespace mrc::report {
namespace {

using Row = Result::Row;
using Folder = std::optional<std::filesystem::path>;

Text anchor(const std::string& id) {
  return link("#" + id, key(id));
}

/// The ERROR of a broken rig is explained once for all.
bool is_rig_error(const Result& result, Verdict verdict) {
  return !result.error.empty() && verdict == Verdict::error;
}

std::vector<const Row*> rows_worst_first(const Result& result,
                                         const std::function<bool(const Row&)>& wanted) {
  std::vector<const Row*> rows;
  for (const Row& row : result.requirements) {
    if (wanted(row)) {
      rows.push_back(&row);
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::verdict);
  return rows;
}

std::vector<const Row*> rows_with_findings(const Result& result, Verdict least) {
  return rows_worst_first(result, [&](const Row& row) {
    return row.verdict >= least && !row.findings.empty() && !is_rig_error(result, row.verdict) &&
           (least < Verdict::warn || is_violation(row.verdict));
  });
}

void add_finding(Document& document, const Result& result, const std::vector<const Finding*>& group,
                 const Folder& folder, std::size_t frames) {
  const Finding& first = *group.front();
  const Source& source = first.source;
  Facts facts{{"Expected", first.claim.expected}, {"Observed", first.claim.observed}, {"By", source.by}};
  const Result::Case* from = result.find_case(source.case_id);
  if (from != nullptr) {
    facts.emplace_back("Case", anchor(from->id) + ". " + from->summary);
  }
  if (first.claim.frame && from != nullptr) {
    facts.emplace_back("Frame",
                       fmt::format("{} of ", raw(*first.claim.frame)) +
                           (folder ? link(from->capture, (*folder / from->capture).string()) : "the case") +
                           (first.repeats > 0 ? fmt::format(", and {} more", first.repeats) : ""));
  } else if (first.claim.frame) {
    facts.emplace_back(group.size() == 1 ? "Frame" : "Frames", frames_of(group));
  }
  facts.emplace_back("", (source.sender.empty() ? "" : source.sender + ": ") + source.frame_summary);
  std::ranges::copy(place_of(first), std::back_inserter(facts));
  if (folder && !source.extract.empty()) {
    facts.emplace_back("Extract", Text(Style::download, (*folder / source.extract).string(), source.extract));
  }
  if (from != nullptr && folder) {
    facts.emplace_back("Script",
                       link(from->script, from->script.empty() ? "" : (*folder / from->script).string()));
    facts.emplace_back("Calls", link(from->transcript,
                                     from->transcript.empty() ? "" : (*folder / from->transcript).string()));
  }
  facts.emplace_back("Rate", from != nullptr && from->runs > 1 ? rate_of_failure(*from) : "");
  facts.emplace_back("Rerun", code(from != nullptr ? source.rerun : ""));
  document << Detail{first.claim.what, facts};
  if (const Ladder ladder = ladder_of(first, from != nullptr ? from->frames : frames);
      !ladder.rungs.empty()) {
    document << ladder;
  }
}

std::string case_counts(const Result& result) {
  std::vector<Verdict> verdicts(result.cases.size());
  std::ranges::transform(result.cases, verdicts.begin(), &Result::Case::verdict);
  return describe_counts(verdicts);
}

std::string encapsulations(const Result& result) {
  return fmt::to_string(fmt::join(result.encapsulations.value_or(std::vector<std::string>()), ", "));
}

/// What was wrong with the rig, though the run went on.
std::vector<std::string> rig_warnings(const Result& result) {
  std::vector<std::string> sentences;
  for (const Result::RigCheck& check : result.rig_checks) {
    if (check.status == "warning") {
      sentences.push_back(check.message + (check.mend.empty() ? "" : "; try: " + check.mend));
    }
  }
  return sentences;
}

Table case_table(const Result& result) {
  Table table{{"Case", "Verdict", "What it shows", "Requirements", "Frames"}};
  for (const Result::Case& each : result.cases) {
    Text shows = each.summary + note(each.leaves_out.empty() ? "" : "Leaves out: " + each.leaves_out);
    shows += note(each.waiver.empty() ? "" : "Waived: " + each.waiver) +
             note(each.runs > 1 ? rate_of_failure(each) : "") + note(link(each.script, each.script));
    for (const std::string& sentence : each.notes) {
      shows += note(sentence);
    }
    shows += Text(Style::listing, each.counters.empty() ? "" : "Counters after the case:\n" + each.counters);
    if (!each.findings.empty() && !is_rig_error(result, each.verdict)) {
      shows += note(fmt::format("{}: {}", each.findings[0].requirement->id, each.findings[0].message()));
    }
    Text covers;
    for (const std::string& id : each.requirements) {
      covers += anchor(id) + " ";
    }
    table.rows.push_back({{key(each.id), badge(each.verdict) + (each.waiver.empty() ? "" : " waived"), shows,
                           covers, link(each.capture, each.frames > 0 ? std::to_string(each.frames) : "")},
                          each.id});
  }
  return table;
}

std::string describe_scale(const Result& result) {
  double total_s = 0;
  for (const Result::Case& each : result.cases) {
    total_s += each.elapsed_s;
  }
  return result.scale_us ? fmt::format("{} us; the cases took {:.1f} ms of the device's time",
                                       decimal(*result.scale_us), total_s * 1e3)
                         : "";
}

Facts run_facts(const Result& result) {
  Facts facts{{"Cause", result.error}};
  for (const std::string& warning : rig_warnings(result)) {
    facts.emplace_back("Rig warning", warning);
  }
  facts.emplace_back("Device", describe_subject(result));
  for (const Result::RigCheck& check : result.rig_checks) {
    if (result.environment == Environment::live && check.id == "host" && check.status == "ok") {
      facts.emplace_back(check.subject == "device" ? "Its host" : "Tester", check.message);
    }
  }
  facts.insert(
      facts.end(),
      {{"Cases", fmt::format("{}, over {}", case_counts(result), encapsulations(result))},
       {"Time scale", describe_scale(result)},
       {"Filter", code(result.filter.value_or(""))},
       {"Shard", result.shard ? fmt::format("{} of {}", result.shard->index, result.shard->count) : ""},
       {"Run", fmt::format("{}, seed {}, suite version {}, {} s", result.started, result.seed,
                           result.suite_version, decimal(result.wall_s, 3))}});
  return facts;
}

}  // namespace

std::string describe_counts(const std::vector<Verdict>& verdicts) {
  using enum Verdict;
  std::vector<std::string> parts;
  for (const Verdict verdict : {pass, fail, warn, error, inconclusive, not_applicable, not_tested}) {
    if (const auto count = std::ranges::count(verdicts, verdict); count > 0) {
      parts.push_back(fmt::format("{} {}", count, name(verdict)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string requirement_counts(const Result& result) {
  const bool is_capture = result.environment == Environment::capture;
  const bool is_switch = result.is_of_a_switch();
  std::vector<Verdict> verdicts;
  std::size_t for_others = 0;
  std::size_t partly_run = 0;
  for (const Row& row : result.requirements) {
    if (!is_capture && row.verdict == Verdict::not_tested && (row.role == "switch") != is_switch) {
      ++for_others;
      continue;
    }
    verdicts.push_back(row.verdict);
    partly_run += row.verdict == Verdict::inconclusive && row.partial_verdict == Verdict::pass ? 1 : 0;
  }
  return fmt::format(
      "{}{}{}", describe_counts(verdicts),
      for_others == 0
          ? ""
          : fmt::format("; not counted: {} for {}", for_others, is_switch ? "endpoints" : "switches"),
      partly_run == 0
          ? ""
          : fmt::format("; INCONCLUSIVE only since part of the suite did not run: {}", partly_run));
}

std::string describe_subject(const Result& result) {
  const std::string_view how = result.environment == Environment::live       ? "live over network interfaces"
                               : result.environment == Environment::lockstep ? "in lock-step"
                                                                             : "in virtual time";
  if (!result.device) {
    return fmt::format("{} (device not identified), {}", result.profile, how);
  }
  const Result::Device& device = *result.device;
  return fmt::format("{} ({}{}, version {}), {}", result.profile,
                     device.name == result.profile ? "" : device.name + ", ", device.kind, device.firmware,
                     how);
}

std::string rate_of_failure(const Result::Case& each) {
  return fmt::format("It failed in {} of {} runs ({} %).", each.failures, each.runs,
                     decimal(100.0 * each.failures / each.runs, 3));
}

std::string citation(const Row& row) {
  if (row.section.empty()) {
    return "the script's own expectation";
  }
  return fmt::format("{}, {}section {}", row.level, row.id.starts_with("UET") ? "UET " : "", row.section);
}

Headline headline_of(const Result& result) {
  const bool is_undecided = result.environment != Environment::capture &&
                            std::ranges::any_of(result.requirements, &Row::is_undecided);
  const std::array tones{result.count(Verdict::fail) > 0 ? Verdict::warn : Verdict::pass, Verdict::fail,
                         Verdict::error, is_undecided ? Verdict::inconclusive : Verdict::not_tested};
  return {name(tones.at(raw(result.exit_code))), result.headline};
}

Facts place_of(const Finding& finding) {
  const std::optional<Source::Place>& place = finding.source.place;
  if (!place) {
    return {};
  }
  return {{"Time", fmt::format("{:.9f} s after the capture's first frame", place->time_s)},
          {"Path", fmt::format("{} > {}{}, UDP source port {}{}{}", place->from, place->to,
                               place->interface.empty() ? "" : " on " + place->interface, place->udp_port,
                               place->flow_label ? fmt::format(", flow label {:#x}", *place->flow_label) : "",
                               place->srv6.empty() ? "" : ", over SRv6 to " + place->srv6)}};
}

Ladder ladder_of(const Finding& finding, std::size_t frames) {
  using enum NearbyEvent::Kind;
  const std::optional<Source::Place>& place = finding.source.place;
  Ladder ladder{place ? place->from : "tester", place ? place->to : "device"};
  std::uint32_t latest = 0;
  for (const NearbyEvent& event : finding.source.nearby) {
    if (event.number) {
      ladder.skip(latest, raw(*event.number));
      latest = std::max(latest, raw(*event.number));
    }
    const bool is_blamed = event.number && event.number == finding.claim.frame;
    const Ladder::Rung::Look of_frame = event.is_lost ? Ladder::Rung::Look::lost : Ladder::Rung::Look::arrow;
    ladder.rungs.push_back(
        {fmt::format("{}{:.4f}\u00a0ms", event.number ? fmt::format("#{} ", raw(*event.number)) : "",
                     in_us(event.time) / 1e3),
         event.kind == from_tester || event.kind == of_tester, event.summary,
         event.remark + (is_blamed ? (event.remark.empty() ? "" : " ") + finding.message() : ""), is_blamed,
         event.kind <= from_device ? of_frame : Ladder::Rung::Look::aside});
  }
  ladder.skip(latest, latest == 0 ? 0 : frames + 1);
  return ladder;
}

std::vector<std::vector<const Finding*>> groups_of(const Row& row) {
  const auto subject = [](const Finding& finding) {
    return finding.source.by.empty() ? finding.claim.what : finding.source.rule + finding.source.by;
  };
  std::vector<std::vector<const Finding*>> groups;
  for (const Finding& finding : row.findings) {
    const auto same = std::ranges::find(groups, subject(finding),
                                        [&](const auto& group) { return subject(*group.front()); });
    if (finding.verdict == row.verdict) {
      (same != groups.end() ? *same : groups.emplace_back()).push_back(&finding);
    }
  }
  return groups;
}

std::string frames_of(const std::vector<const Finding*>& group) {
  std::vector<std::uint32_t> numbers(group.size());
  std::ranges::transform(group, numbers.begin(),
                         [](const Finding* each) { return raw(each->claim.frame.value_or(FrameNumber{})); });
  const Finding& first = *group.front();
  const bool is_merged = first.source.file_frame &&
                         (first.source.file_frame != first.claim.frame || first.source.file_index > 0);
  return fmt::format("{}{}{}", fmt::join(numbers, ", "),
                     group.back()->repeats > 0 ? fmt::format(" and {} more", group.back()->repeats) : "",
                     is_merged
                         ? fmt::format("; {} is frame {} of {}", group.size() == 1 ? "that" : "the first",
                                       raw(*first.source.file_frame), first.source.file)
                         : "");
}

Document problems(const Result& result, Verdict least, const Folder& folder, std::size_t frames) {
  Document document;
  bool policy_applies = false;
  for (const Row* row : rows_with_findings(result, least)) {
    Document body;
    body << Paragraph{row->statement};
    if (!row->known_deviation.empty()) {
      body << Paragraph{"Known deviation: " + row->known_deviation};
    }
    if (!row->waiver.empty()) {
      body << Paragraph{"Waived: " + row->waiver};
    }
    if (is_violation(row->verdict) && !row->note.empty() && result.environment != Environment::capture) {
      body << Paragraph{row->note};
    }
    std::size_t shown = 0;
    std::size_t hidden = 0;
    for (const std::vector<const Finding*>& group : groups_of(*row)) {
      const bool is_shown = ++shown <= most_groups_shown;
      if (is_shown) {
        add_finding(body, result, group, folder, frames);
      }
      hidden += group.front()->source.by.empty() ? group.size() - (is_shown ? 1 : 0) : (is_shown ? 0 : 1);
    }
    if (hidden > 0) {
      body << Paragraph{note(fmt::format("And {} more; report.json lists them all.", hidden))};
    }
    document.add({Group::Kind::problem, badge(row->verdict) + fmt::format(" {}{}{} ({})", row->id,
                                                                          row->excuse().empty() ? "" : ", ",
                                                                          row->excuse(), citation(*row))},
                 body);
    policy_applies = policy_applies || (is_violation(row->verdict) && row->level == name(Level::format));
  }
  return policy_applies ? document << Paragraph{} << Paragraph{note(format_policy)} : document;
}

Table requirement_table(const Result& result, const std::function<bool(Verdict)>& wanted,
                        const std::function<Text(const Row&)>& mark) {
  Table table{{"Requirement", "Statement"}};
  for (const Row* row : rows_worst_first(result, [&](const Row& each) { return wanted(each.verdict); })) {
    Text says =
        row->statement + note(fmt::format("{}, {}", row->level, row->role)) +
        note(row->findings.empty() || is_rig_error(result, row->verdict) ? row->note
                                                                         : row->findings[0].message());
    for (const std::string& id : row->cases) {
      const Result::Case* from = result.find_case(id);
      says +=
          note(from == nullptr || from->leaves_out.empty() ? "" : id + " leaves out: " + from->leaves_out);
    }
    const Text verdict =
        (mark ? mark(*row) : badge(row->verdict)) + (row->excuse().empty() ? "" : " ") + row->excuse();
    says += note(row->waiver.empty() ? "" : "Waived: " + row->waiver);
    table.rows.push_back({{key(row->id) + note(verdict), says}, row->id});
  }
  return table;
}

Document run_summary(const Result& result, const Folder& folder) {
  // What is undecided comes first, so that the failures are what is left on the screen.
  constexpr std::size_t most_undecided = 8;
  Document document;
  std::vector<const Row*> undecided = rows_with_findings(result, Verdict::inconclusive);
  std::erase_if(undecided, [](const Row* row) { return is_violation(row->verdict); });
  if (!undecided.empty()) {
    document << Paragraph{};
  }
  for (const Row* row : std::span(undecided).first(std::min(undecided.size(), most_undecided))) {
    const Finding& first = row->findings.front();
    document << Paragraph{badge(row->verdict) +
                          fmt::format(" {} in {}: {}", row->id, first.source.case_id, first.message())};
  }
  if (undecided.size() > most_undecided) {
    document << Paragraph{
        fmt::format("And {} undecided; the reports say why.",
                    undecided.size() == most_undecided + 1
                        ? "1 more requirement is"
                        : fmt::format("{} more requirements are", undecided.size() - most_undecided))};
  }
  document << problems(result, Verdict::warn, folder);
  Table rates{{"Case", "Failed", "Runs"}, Table::Look::numbers};
  for (const Result::Case& each : result.cases) {
    if (each.runs > 1 && each.failures > 0) {
      rates.add({each.id, fmt::to_string(each.failures), fmt::to_string(each.runs)});
    }
  }
  document << titled("Rates of failure", rates) << Paragraph{}
           << Facts{{"Device", describe_subject(result)},
                    {"Cases", fmt::format("{} (seed {}, over {})", case_counts(result), result.seed,
                                          encapsulations(result))},
                    {"Requirements", requirement_counts(result)}}
           << headline_of(result);
  for (const std::string& warning : rig_warnings(result)) {
    document << Paragraph{"Rig warning: " + warning};
  }
  if (!result.error.empty()) {
    document << Paragraph{"Cause: " + result.error};
  }
  return document << Paragraph{
             folder ? "Report: " + (*folder / "report.html").string()
                    : "Add --out DIR for the reports, the captures and the list of what was not tested."};
}

Document report_page(const Result& result, Facts facts, const Document& traffic, std::size_t frames) {
  const bool is_capture = result.environment == Environment::capture;
  facts = is_capture ? facts : run_facts(result);
  facts.emplace_back("Requirements", requirement_counts(result) + " (" + link("#not-tested", "list") + ")");
  Document page{"MRC conformance: " + (is_capture ? traffic.title : result.profile)};
  page << Heading{is_capture ? "MRC 1.0 conformance report on a capture" : "MRC 1.0 conformance report", 1}
       << headline_of(result) << facts
       << Paragraph{note(fmt::format("{}Sections are those of the OCP Multipath Reliable Connection "
                                     "Specification, revision 1.0. Breaking a MUST or "
                                     "FORMAT row is a FAIL, and a SHOULD or INFO row a WARN. Header layouts "
                                     "follow the specification's field tables, "
                                     "and have not been compared with a capture from MRC hardware.",
                                     is_capture ? "A PASS says that the requirement held wherever this "
                                                  "capture shows it, and nothing about other traffic. "
                                                : ""))}
       << Contents{};
  if (const Document found = problems(result, is_capture ? Verdict::warn : Verdict::inconclusive, "", frames);
      !found.blocks.empty()) {
    page << Heading{"Findings"} << found;
  }
  page << (is_capture ? traffic : Document() << Heading{"Cases"} << case_table(result))
       << Heading{"Requirements tested"}
       << requirement_table(result, [](Verdict verdict) { return verdict != Verdict::not_tested; });
  if (!is_capture) {
    page << Heading{"Open points"}
         << Paragraph{"Where the specification can be read in two ways, both pass unless the profile pins one."}
         << readings_table({{"", readings_in(result)}})
         << Facts{{"Not seen", points_not_seen(result)}};
  }
  return page << Heading{"Requirements not tested", 2, "not-tested"}
              << Paragraph{"This report says nothing about these."}
              << requirement_table(result, [](Verdict verdict) { return verdict == Verdict::not_tested; });
}

}  // namespace mrc::report
