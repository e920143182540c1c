// A conformance report in a site.
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"
#include "harness/report/site/pages.hpp"

namespace mrc::site {

Document add_run(Chapter& chapter) {
  const Json& json = chapter.stored.json;
  const Result result = report::result_in(json);
  const auto rows = [&](const std::function<bool(Verdict)>& wanted) {
    return report::requirement_table(
        result, wanted, [&](const Result::Row& row) { return chapter.verdict_of(row.id, row.verdict); });
  };
  std::vector<std::string> readings;
  for (const auto& [point, seen] : result.readings) {
    if (!seen.empty()) {
      readings.push_back(fmt::format("A{} {}", point, fmt::join(seen, "/")));
    }
  }
  Result believed = result;
  believed.exit_code = chapter.stored.exit_code();
  const Headline headline = report::headline_of(believed);
  Document section;
  section << Heading{"Conformance"} << headline
          << with_provenance({{"Requirements", report::requirement_counts(result)},
                              {"Missing", missing_text(chapter.stored)},
                              {"Cause", result.error},
                              {"Open points", fmt::to_string(fmt::join(readings, ", "))}},
                             chapter.stored)
          << rows([](Verdict verdict) { return verdict > Verdict::pass; });
  for (const auto& [title, table] :
       {std::pair{"Passed", rows([](Verdict verdict) { return verdict == Verdict::pass; })},
        {"Not applicable or not tested", rows([](Verdict verdict) { return verdict < Verdict::pass; })}}) {
    if (!table.rows.empty()) {
      section.add({Group::Kind::folded, title}, Document() << table);
    }
  }
  const std::string page = chapter.site.add_to_device(json, origin_of(chapter.stored), section);
  return Document() << Heading{"Conformance: " + Site::index_link(page, device_text(json))}
                    << chapter.preamble() << headline;
}

}  // namespace mrc::site
