// A conformance report in a site.
#include "harness/publish/pages.hpp"

namespace mrc::publish {
namespace {

std::string requirement_rows(const Chapter& chapter, const std::function<bool(Verdict)>& wanted) {
  std::vector<const Json*> chosen;
  for (const Json& entry : chapter.document.json.at("requirements")) {
    if (wanted(verdict_in(entry))) {
      chosen.push_back(&entry);
    }
  }
  std::ranges::stable_sort(chosen, std::greater(), [](const Json* entry) { return verdict_in(*entry); });
  std::map<std::string, std::string> left_out;
  for (const Json& one : chapter.document.json.at("cases")) {
    left_out[text(one, "id")] = text(one, "leaves_out");
  }
  std::string rows;
  for (const Json* entry : chosen) {
    const Json& findings = entry->at("findings");
    std::string limits;
    for (const std::string& id : entry->at("cases").get<std::vector<std::string>>()) {
      limits += note(markup(id) + " leaves out: ", left_out[id]);
    }
    rows += row({fmt::format(R"(<span class="key">{}</span><br>{})", markup(text(*entry, "id")),
                             chapter.verdict_of(*entry)),
                 markup(text(*entry, "statement")) +
                     note("", findings.empty() ? text(*entry, "note") : text(findings.front(), "message")) +
                     limits});
  }
  return rows.empty() ? "" : table({"Requirement", "Statement"}, rows);
}

std::string folded(std::string_view title, const std::string& html) {
  return html.empty() ? "" : fmt::format("<details><summary>{}</summary>\n{}</details>\n", title, html);
}

std::string readings_of(const Json& report) {
  std::vector<std::string> parts;
  for (const auto& [point, seen] : items(report, "readings").items()) {
    if (!seen.empty()) {
      parts.push_back(fmt::format("{} {}", point, fmt::join(seen.get<std::vector<std::string>>(), "/")));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

std::string add_run(Chapter& chapter) {
  const Json& json = chapter.document.json;
  const std::string headline =
      fmt::format("<p class=\"headline {}\">{}</p>\n", name(report::outcome_of(chapter.document.exit_code())),
                  markup(text(json, "headline")));
  const Json& rows = json.at("requirements");
  Facts facts{{"Requirements", report::describe_counts([&](Verdict verdict) {
                 return std::ranges::count(rows, verdict,
                                           [](const Json& entry) { return verdict_in(entry); });
               })},
              {"Missing", missing_text(chapter.document)},
              {"Cause", text(json, "error")},
              {"Open points", readings_of(json)}};
  std::ranges::move(provenance(chapter.document), std::back_inserter(facts));
  const std::string page = chapter.site.add_to_device(
      json, origin_of(chapter.document),
      "<h2>Conformance</h2>\n" + headline + definitions(facts) +
          requirement_rows(chapter, [](Verdict verdict) { return verdict > Verdict::pass; }) +
          folded("Passed",
                 requirement_rows(chapter, [](Verdict verdict) { return verdict == Verdict::pass; })) +
          folded("Not applicable or not tested",
                 requirement_rows(chapter, [](Verdict verdict) { return verdict < Verdict::pass; })));
  return fmt::format("<h2>Conformance: {}</h2>\n{}{}", Site::index_link(page, markup(device_text(json))),
                     chapter.preamble(), headline);
}

}  // namespace mrc::publish
