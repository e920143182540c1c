#include "harness/tools/check/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/config/shell_word.hpp"
#include "harness/report/conformance.hpp"
#include "harness/tools/check/connection_text.hpp"
#include "harness/tools/check/plots.hpp"
#include "harness/tools/check/suspect_text.hpp"
#include "reference/wire/text.hpp"

namespace mrc::check {
namespace {

using namespace report;

std::string subject_of(const Analysis& analysis) {
  const Request& request = analysis.request;
  std::string text = fmt::to_string(fmt::join(analysis.files, ", "));
  if (request.at || request.vantage != monitor::Vantage::path) {
    text += request.at ? ", taken at " + to_string(*request.at)
                       : fmt::format(", taken at the {}", name(request.vantage));
  }
  text += request.complete ? ", said to be complete" : "";
  text += request.profile ? ", with the profile " + request.profile->name : "";
  return text + (request.device ? ", judging only " + to_string(*request.device) : "");
}

std::string describe_selection(const Analysis& analysis) {
  const auto& [qp, host, from, until] = analysis.request.selection;
  return analysis.request.selection.is_all()
             ? ""
             : fmt::format(
                   "{}{}{}{}{}. Nothing else is judged", counted(analysis.selected_frames, "MRC frame"),
                   qp ? " of QP " + wire::to_string(*qp) : "", host ? " to or from " + to_string(*host) : "",
                   from ? " from " + moment(*from) : "", until ? " until " + moment(*until) : "");
}

std::string describe_frames(const Analysis& analysis) {
  const FrameCounts& counts = analysis.counts;
  std::string text =
      fmt::format("{}, of which {} MRC ({} trimmed)", counts.frames, counts.mrc_frames, counts.trimmed);
  text += counts.others.empty() ? "" : "; not judged: " + describe_others(counts);
  const std::vector<std::string_view> wrappers = wrappers_seen(counts);
  return text + (wrappers.empty() ? "" : fmt::format("; in {}", fmt::join(wrappers, ", ")));
}

/// Those with a finding, and the slowest.
std::vector<const Connection*> connections_with_pages(const Analysis& analysis) {
  constexpr std::size_t most_pages = 200;
  std::vector<const Connection*> chosen = slowest_of(analysis, most_pages);
  std::erase_if(chosen, [](const Connection* each) { return !each->course; });
  for (const Connection& each : analysis.connections) {
    if (each.course && std::ranges::count(chosen, &each) == 0 && !findings_of(analysis, each).empty()) {
      chosen.push_back(&each);
    }
  }
  return chosen;
}

/// Its number is its row in connections.csv.
std::string page_of(const Analysis& analysis, const Connection& connection) {
  return fmt::format("{}/{}.html", connections_folder, &connection - analysis.connections.data() + 1);
}

Document connection_table(const Analysis& analysis) {
  constexpr std::size_t most_rows = 200;
  Table table{{"Connection, and what limited it", "Gb/s", "Writes", "Resent", "Trimmed", "CE", "RTT (us)"},
              Table::Look::numbers};
  std::vector<const Connection*> listed = slowest_of(analysis, most_rows);
  std::ranges::copy_if(
      connections_with_pages(analysis), std::back_inserter(listed),
      [slowest = listed](const Connection* each) { return std::ranges::count(slowest, each) == 0; });
  for (const Connection* connection : listed) {
    using std::to_string;
    const Connection& each = *connection;
    const std::optional<double> goodput = goodput_gbps(each);
    const Text title = describe(each->ends, analysis.diagnosis);
    table.add({(each.course ? link(page_of(analysis, each), title) : title) +
                   note(each->writes > 0 ? describe_limits(each) : "only its replies were seen"),
               goodput ? figure(*goodput) : "", to_string(each->writes), to_string(each->retransmissions),
               to_string(trims_of(*each.statistics, each.setbacks)),
               to_string(diagnosis::marks_of(*each.statistics)),
               each->trips > 0 ? figure(mean_trip_us(each)) : ""});
  }
  const std::size_t count = analysis.connections.size();
  return Document()
         << Heading{"Connections, the slowest first"} << table
         << Paragraph{
                note(Text(count > listed.size()
                              ? fmt::format("These are {} of {}. For the page of any one, add --qp. ",
                                            listed.size(), count)
                              : "") +
                     "RTT is the mean time from a write to its SACK where the capture was taken; only at the "
                     "requestor is that the whole round trip. Every connection is in " +
                     link("connections.csv", "connections.csv") + ", and every path in " +
                     link("paths.csv", "paths.csv") + ".")};
}

Document connection_page(const Analysis& analysis, const Connection& connection) {
  const Diagnosis& diagnosis = analysis.diagnosis;
  const monitor::Ends& ends = connection->ends;
  Facts facts = facts_of(connection);
  for (std::size_t i = 0; i < diagnosis.suspects.size(); ++i) {
    if (std::ranges::count(diagnosis.suspects[i].hosts, std::pair(ends.requestor, ends.responder)) != 0) {
      facts.emplace_back(fmt::format("Suspect {}", i + 1), title_of(diagnosis.suspects[i], diagnosis));
    }
  }
  for (const Finding* finding : findings_of(analysis, connection)) {
    facts.emplace_back(finding->requirement->id,
                       badge(finding->verdict) +
                           fmt::format(" Frame {}, at {}: {}", raw(*finding->claim.frame),
                                       moment(finding->source.sighting->time - diagnosis.capture_start),
                                       finding->message()));
  }
  std::vector<std::string> extract{"mrc", "extract"};
  std::ranges::replace_copy(analysis.files, std::back_inserter(extract), std::string("standard input"),
                            std::string("FILE"));
  facts.insert(facts.end(),
               {{"Filter", code(filter_of(ends))},
                {"Extract",
                 code(fmt::format("{} --host {} --qp {} --out connection.pcapng", config::shell_line(extract),
                                  to_string(ends.responder), wire::to_string(*ends.responder_qpn)))}});
  const std::string title = describe(ends, diagnosis);
  return Document{title} << Paragraph{link("../report.html", "The report on " + analysis.files.front())}
                         << Heading{title, 1} << facts << connection_plots(analysis, connection);
}

bool has_writes(const Analysis& analysis) {
  return std::ranges::any_of(analysis.connections, [](const Connection& each) { return each->writes > 0; });
}

Facts remarks_on(const Analysis& analysis) {
  Facts facts;
  for (const auto& [label, sentences] :
       {std::pair{"Warning", &analysis.warnings}, std::pair{"Error", &analysis.errors}}) {
    for (const std::string& sentence : *sentences) {
      facts.emplace_back(label, sentence);
    }
  }
  return facts;
}

}  // namespace

std::vector<std::string_view> wrappers_seen(const FrameCounts& counts) {
  std::vector<std::string_view> wrappers;
  for (std::size_t i = 0; i < counts.wrappers.size(); ++i) {
    if (counts.wrappers[i]) {
      wrappers.push_back(name(static_cast<capture::Wrapper>(i)));
    }
  }
  return wrappers;
}

Document summary(const Glance& now, const monitor::Counts& before) {
  constexpr std::size_t most_suspects = 3;
  const monitor::Counts& all = now.totals;
  Document document;
  document << Paragraph{fmt::format(
      "So far: {} read, {} judged, {}. Since the last summary: {}, {} resent, {} trimmed, {} marked CE.",
      counted(now.frames_read, "frame"), now.frames_judged, counted(now.connections, "connection"),
      counted(all.writes - before.writes, "write"), all.retransmissions - before.retransmissions,
      all.trims - before.trims, all.ecn_marks - before.ecn_marks)};
  std::vector<std::string_view> broken(now.broken.size());
  std::ranges::transform(now.broken, broken.begin(), [](RequirementId id) { return id->id; });
  if (!broken.empty()) {
    document << Paragraph{fmt::format("  Looks broken: {}", fmt::join(broken, ", "))};
  }
  for (const diagnosis::Suspect& one :
       std::span(now.diagnosis.suspects).first(std::min(now.diagnosis.suspects.size(), most_suspects))) {
    document << Paragraph{"  " + title_of(one, now.diagnosis)};
  }
  return document;
}

Document summary(const Analysis& analysis, const std::optional<std::string>& folder) {
  constexpr std::size_t most_listed = 5;
  const Result& result = analysis.result;
  const Diagnosis& diagnosis = analysis.diagnosis;
  const std::size_t count = analysis.connections.size();
  Document document;
  document << Facts{{"Capture", subject_of(analysis)},
                    {"Frames", describe_frames(analysis)},
                    {"Selected", describe_selection(analysis)},
                    {"Diagnosis", has_writes(analysis) ? overview_of(analysis) : ""}}
           << describe_suspects(diagnosis, most_listed)
           << Facts{{"Connections",
                     count == 0
                         ? ""
                         : fmt::format("{}{}", count, count > most_listed ? "; these are the slowest" : "")}};
  for (const Connection* each : slowest_of(analysis, most_listed)) {
    document << Paragraph{"  " + describe((*each)->ends, diagnosis)} << Detail{"", facts_of(*each)};
  }
  // What is undecided comes first, so that the failures are what is left on the screen.
  std::map<std::string, std::vector<std::string_view>> undecided;
  for (const Result::Row& row : result.requirements) {
    if (row.verdict == Verdict::inconclusive) {
      undecided[row.findings.front().message()].emplace_back(row.id);
    }
  }
  for (const auto& [reason, ids] : undecided) {
    document.add(
        {Group::Kind::problem, badge(Verdict::inconclusive) + fmt::format(" {}", fmt::join(ids, ", "))},
        Document() << Paragraph{reason});
  }
  const bool has_mrc = analysis.counts.mrc_frames > 0;
  document << problems(result, Verdict::warn, folder) << Paragraph{} << remarks_on(analysis)
           << Facts{{"Slow", diagnosis.suspects.empty()
                                 ? ""
                                 : title_of(diagnosis.suspects.front(), diagnosis) +
                                       ". That is no FAIL; the diagnosis is at the top."},
                    {"Requirements", has_mrc ? requirement_counts(result) : ""}}
           << headline_of(result);
  if (folder || has_mrc) {
    document << Paragraph{
        folder ? "Report: " + (std::filesystem::path(*folder) / "report.html").string()
               : "Add --out DIR for the reports, with plots and the list of what was not tested."};
  }
  return document;
}

Document page(const Analysis& analysis) {
  const Result& result = analysis.result;
  Facts facts = remarks_on(analysis);
  facts.insert(facts.begin(), {{"Capture", subject_of(analysis)},
                               {"Frames", describe_frames(analysis)},
                               {"Selected", describe_selection(analysis)}});
  facts.insert(facts.end(),
               {{"Rerun", code(analysis.rerun)},
                {"Checked", fmt::format("{}, suite version {}", result.started, result.suite_version)}});
  constexpr std::size_t most_suspects = 20;
  const Diagnosis& diagnosis = analysis.diagnosis;
  Document traffic{analysis.files.front()};
  if (has_writes(analysis)) {
    traffic << Heading{"Diagnosis", 2, "diagnosis"}
            << Paragraph{overview_of(analysis) +
                         (diagnosis.suspects.empty() ? "" : " A slow network breaks no requirement.")}
            << describe_suspects(diagnosis, most_suspects);
  }
  if (!analysis.connections.empty()) {
    traffic << connection_table(analysis) << (has_writes(analysis) ? capture_plots(analysis) : Document());
  }
  Document whole = report_page(result, facts, traffic, analysis.counts.frames);
  if (!diagnosis.suspects.empty()) {
    // After the title, or after a FAIL.
    whole.blocks.insert(
        whole.blocks.begin() + (result.exit_code == ExitCode::failed ? 2 : 1),
        Headline{
            name(Verdict::warn),
            link("#diagnosis", "Slow") + ": " + title_of(diagnosis.suspects.front(), diagnosis) +
                (diagnosis.suspects.size() > 1 ? fmt::format("; and {} more.", diagnosis.suspects.size() - 1)
                                               : ".")});
  }
  return whole;
}

std::vector<std::pair<std::string, Document>> connection_pages(const Analysis& analysis) {
  std::vector<std::pair<std::string, Document>> pages;
  for (const Connection* each : connections_with_pages(analysis)) {
    pages.emplace_back(page_of(analysis, *each), connection_page(analysis, *each));
  }
  return pages;
}

std::string to_junit(const Analysis& analysis) {
  const auto has_rule = [](const Result::Row& row) {
    return std::ranges::any_of(monitor::all_rules, [&](const monitor::Rule& rule) {
      return !rule.needs.terms && rule.requirement->id == row.id;
    });
  };
  return report::to_junit(analysis.result, has_rule, subject_of(analysis));
}

}  // namespace mrc::check
