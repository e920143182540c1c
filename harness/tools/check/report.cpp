#include "harness/tools/check/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"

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

std::string describe_frames(const Analysis& analysis) {
  const FrameCounts& counts = analysis.counts;
  std::string text =
      fmt::format("{}, of which {} MRC ({} trimmed)", counts.frames, counts.mrc_frames, counts.trimmed);
  text += counts.others.empty() ? "" : "; not judged: " + describe_others(counts);
  const std::vector<std::string_view> wrappers = wrappers_seen(counts);
  return text + (wrappers.empty() ? "" : fmt::format("; in {}", fmt::join(wrappers, ", ")));
}

std::vector<const monitor::Statistics*> busiest_of(const Analysis& analysis, std::size_t most) {
  std::vector<const monitor::Statistics*> list(analysis.connections.size());
  std::ranges::transform(analysis.connections, list.begin(),
                         [](const monitor::Statistics& each) { return &each; });
  std::stable_sort(list.begin(), list.end(),
                   [](const auto* a, const auto* b) { return a->writes > b->writes; });
  list.resize(std::min(most, list.size()));
  return list;
}

std::string describe(const monitor::Ends& ends) {
  const auto qp = [](const std::optional<Qpn>& qpn) { return qpn ? std::to_string(raw(*qpn)) : "?"; };
  return fmt::format("{} qp {} > {} qp {}", to_string(ends.requestor), qp(ends.requestor_qpn),
                     to_string(ends.responder), qp(ends.responder_qpn));
}

std::string describe_readings(const monitor::Statistics& connection) {
  std::vector<std::string> parts;
  for (const auto& [point, reading] : readings_seen(connection)) {
    parts.push_back(fmt::format("{} {}", point, reading));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

Detail connection_detail(const monitor::Statistics& each) {
  const std::optional<double> goodput = goodput_gbps(each);
  Facts facts;
  if (each.writes > 0) {
    const auto [fewest, most] = ev_spread(each);
    facts = {
        {"Writes", fmt::format("{} with {} bytes{}; {} resent, {} trimmed, {} marked CE", each.writes,
                               each.payload_bytes, goodput ? fmt::format(" at {:.4g} Gb/s", *goodput) : "",
                               each.retransmissions, each.trims, each.ecn_marks)},
        {"Paths",
         fmt::format("{} EVs with {} to {} writes each, on {} interface{}; up to {} PSNs out of order",
                     each.by_ev.size(), fewest, most, each.by_interface.size(),
                     each.by_interface.size() == 1 ? "" : "s", each.reordering)}};
  }
  const std::string trips =
      each.trips == 0 ? "" : fmt::format("; write to SACK {:.4g} us on average", mean_trip_us(each));
  facts.insert(facts.end(),
               {{"Replies", fmt::format("{} SACK, {} NACK, {} ACK, {} NAK{}", each.sacks, each.nacks,
                                        each.acks, each.naks, trips)},
                {"Copies", each.mirror_duplicates > 0
                               ? fmt::format("{} frames are in the capture twice, as from a mirror",
                                             each.mirror_duplicates)
                               : ""},
                {"Readings", describe_readings(each)}});
  return {"", facts};
}

Document connection_table(const Analysis& analysis) {
  constexpr std::size_t most_rows = 200;
  Table table{{"Connection, and the readings seen", "Writes", "Gb/s", "Resent", "Trimmed", "CE", "Reordering",
               "RTT (us)", "EVs", "Interfaces"},
              Table::Look::numbers};
  for (const monitor::Statistics* each : busiest_of(analysis, most_rows)) {
    using std::to_string;
    const std::optional<double> goodput = goodput_gbps(*each);
    table.add({key(describe(each->ends)) + note(describe_readings(*each)), to_string(each->writes),
               goodput ? fmt::format("{:.4g}", *goodput) : "", to_string(each->retransmissions),
               to_string(each->trims), to_string(each->ecn_marks), to_string(each->reordering),
               each->trips > 0 ? fmt::format("{:.4g}", mean_trip_us(*each)) : "",
               to_string(each->by_ev.size()), to_string(each->by_interface.size())});
  }
  const std::size_t count = analysis.connections.size();
  return Document() << Heading{"Connections"} << table
                    << Paragraph{note(fmt::format(
                           "{}RTT is the mean time from a write to its SACK where the capture was taken; "
                           "only at the requestor is that the whole round trip.",
                           count > most_rows
                               ? fmt::format("These are the busiest of {}; report.json has all. ", count)
                               : ""))};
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

std::optional<double> goodput_gbps(const monitor::Statistics& connection) {
  if (connection.last <= connection.first) {
    return std::nullopt;
  }
  return 8 * static_cast<double>(connection.payload_bytes) /
         static_cast<double>((connection.last - connection.first).count());
}

double mean_trip_us(const monitor::Statistics& connection) {
  return connection.all_trips_ns / static_cast<double>(connection.trips) / 1e3;
}

std::pair<std::uint64_t, std::uint64_t> ev_spread(const monitor::Statistics& connection) {
  std::pair<std::uint64_t, std::uint64_t> spread{connection.writes, 0};
  for (const auto& [ev, writes] : connection.by_ev) {
    spread = {std::min(spread.first, writes), std::max(spread.second, writes)};
  }
  return spread;
}

std::vector<std::pair<std::string, std::string>> readings_seen(const monitor::Statistics& connection) {
  std::vector<std::pair<std::string, std::string>> seen{{"A1", std::to_string(connection.udp_port)}};
  for (const ReadingInfo& entry : pinnable_readings()) {
    if (connection.readings[raw(entry.reading)]) {
      seen.emplace_back(to_string(entry.point), entry.name);
    }
  }
  if (connection.trims > 0) {
    seen.emplace_back("A13", connection.stale_trims > 0 ? "stale" : "corrected");
  }
  return seen;
}

Document summary(const Analysis& analysis, const std::optional<std::string>& folder) {
  constexpr std::size_t most_connections = 5;
  const Result& result = analysis.result;
  const std::size_t count = analysis.connections.size();
  Document document;
  document << Facts{
      {"Capture", subject_of(analysis)},
      {"Frames", describe_frames(analysis)},
      {"Connections",
       count == 0 ? ""
                  : fmt::format("{}{}", count, count > most_connections ? "; these are the busiest" : "")}};
  for (const monitor::Statistics* each : busiest_of(analysis, most_connections)) {
    document << Paragraph{"  " + describe(each->ends)} << connection_detail(*each);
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
  document << problems(result, Verdict::warn, {}) << Paragraph{} << remarks_on(analysis)
           << Facts{{"Requirements", has_mrc ? requirement_counts(result) : ""}} << headline_of(result);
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
  facts.insert(facts.begin(), {{"Capture", subject_of(analysis)}, {"Frames", describe_frames(analysis)}});
  facts.insert(facts.end(),
               {{"Rerun", code(analysis.rerun)},
                {"Checked", fmt::format("{}, suite version {}", result.started, result.suite_version)}});
  Document traffic{analysis.files.front()};
  for (const monitor::Statistics* busiest : busiest_of(analysis, 1)) {
    traffic << (busiest->by_ev.empty() ? Document() : plots(analysis, *busiest))
            << connection_table(analysis);
  }
  return report_page(result, facts, traffic);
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
