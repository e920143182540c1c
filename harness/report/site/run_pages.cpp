// A conformance report in a site.
#include "harness/report/conformance.hpp"
#include "harness/report/site/pages.hpp"

namespace mrc::site {
namespace {

/// What slows a capture's traffic. An anonymised one has no title, which names hops and hosts.
Document slow_paths(const Json& report) {
  constexpr std::size_t most = 20;
  const Json& suspects = items(report, "suspects");
  Table table{{"Suspect", "Evidence"}};
  for (std::size_t i = 0; i < std::min(suspects.size(), most); ++i) {
    const Json& one = suspects.at(i);
    table.add({one.contains("title")
                   ? text(one, "title")
                   : fmt::format("{}{}{}, from {} s to {} s", text(one, "kind"),
                                 text(one, "interface").empty() ? "" : ", seen on ", text(one, "interface"),
                                 decimal(one.at("from_s")), decimal(one.at("until_s"))),
               text(one, "evidence") + note(code(text(one, "wireshark_filter")))});
  }
  return titled("Why its traffic is slow", table) << Paragraph{note(
             suspects.size() > most ? fmt::format("The JSON has {} more.", suspects.size() - most) : "")};
}

}  // namespace

Document add_run(Chapter& chapter) {
  const Json& json = chapter.stored.json;
  Device& device = chapter.device(json);
  const bool is_first = device.runs.empty();
  Device::Run& run =
      device.runs.emplace_back(Device::Run{report::result_in(json), missing_text(chapter.stored),
                                           is_first ? "" : chapter.name + "-", chapter.failures});
  Result& result = run.result;
  result.exit_code = chapter.stored.exit_code();
  device.readings.merge(readings_in(result));

  const auto rows = [&](const std::function<bool(Verdict)>& wanted) {
    Table table = report::requirement_table(
        result, wanted, [&](const Result::Row& row) { return chapter.verdict_of(row.id, row.verdict); });
    for (Table::Row& row : table.rows) {
      row.id = run.anchor + row.id;
    }
    return table;
  };
  const Headline headline = report::headline_of(result);
  device.sections << Heading{is_first ? "Conformance"
                                      : fmt::format("Conformance, run {}", device.runs.size())}
                  << headline
                  << with_provenance({{"Requirements", report::requirement_counts(result)},
                                      {"Missing", run.missing},
                                      {"Cause", result.error}},
                                     chapter.stored)
                  << rows([](Verdict verdict) { return verdict > Verdict::pass; });
  for (const auto& [title, table] :
       {std::pair{"Passed", rows([](Verdict verdict) { return verdict == Verdict::pass; })},
        {"Not applicable or not tested", rows([](Verdict verdict) { return verdict < Verdict::pass; })}}) {
    if (!table.rows.empty()) {
      device.sections.add({Group::Kind::folded, title}, Document() << table);
    }
  }
  device.sections << slow_paths(json);
  const std::size_t suspects = items(json, "suspects").size();
  return Document() << Heading{"Conformance: " + Site::index_link(device.page, device.title)}
                    << chapter.preamble() << headline
                    << Paragraph{suspects == 0 ? ""
                                               : fmt::format("Its traffic is slow, with {}.",
                                                             counted(suspects, "suspect"))};
}

}  // namespace mrc::site
