// Documents in a few lines: for a terminal, for a ticket, and for a program.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"
#include "harness/report/simulation/study_pages.hpp"
#include "harness/report/site/failures.hpp"
#include "harness/report/site/figures.hpp"
#include "harness/report/site/pairs.hpp"
#include "harness/report/site/site.hpp"

namespace mrc::site {
namespace {

std::string heading_of(const Stored& document) {
  switch (document.kind) {
    case Kind::run:
      return "Conformance of " + device_text(document.json);
    case Kind::interop:
      return fmt::format("Interop of {}, joined {}", counted(document.json.at("devices").size(), "device"),
                         join_text(document));
    case Kind::perf:
      return "Performance of " + counted(document.json.at("devices").size(), "device");
    case Kind::sim:
    case Kind::compare:
      return simulation::title_of_study(simulation::as_study(document.json));
    default:
      return "Health of " + text(document.json, "fleet");
  }
}

/// The outcome, and what is missing or broke.
std::vector<std::string> sentences_of(const Stored& document) {
  const Json& json = document.json;
  std::vector<std::string> lines{missing_text(document), text(json, "headline"),
                                 text(json, "error").empty() || document.kind != Kind::perf
                                     ? text(json, "error")
                                     : "ERROR: " + text(json, "error")};
  if (const Json& pairs = items(json, "pairs"); document.kind == Kind::interop) {
    std::vector<Verdict> verdicts(pairs.size());
    std::ranges::transform(pairs, verdicts.begin(), [](const Json& pair) { return verdict_in(pair); });
    lines.push_back(pairs.empty() ? "No pair was run."
                                  : fmt::format("Pairs: {}.", describe_counts(verdicts)));
    const auto moved = std::ranges::count_if(pairs, [](const Json& pair) {
      return verdict_in(pair) == Verdict::fail && data_moved(pair) == true;
    });
    const auto waived = std::ranges::count_if(pairs, [](const Json& pair) {
      return verdict_in(pair) == Verdict::fail && !text(pair, "waiver").empty();
    });
    lines.push_back(moved == 0 ? ""
                               : fmt::format("Of those that fail, {} moved all data and only broke a rule{}.",
                                             moved, waived == 0 ? "" : fmt::format("; {} waived", waived)));
    for (const Json& pair : pairs) {
      lines.push_back(text(pair, "error").empty()
                          ? ""
                          : fmt::format("ERROR with {} and {}: {}", text(pair, "requestor"),
                                        text(pair, "responder"), text(pair, "error")));
    }
  }
  if (document.kind == Kind::perf) {
    std::ranges::copy(caveats_of(document), std::back_inserter(lines));
    std::vector<Verdict> verdicts;
    std::ranges::transform(json.at("tests"), std::back_inserter(verdicts),
                           [](const Json& test) { return verdict_in(test); });
    lines.push_back(fmt::format("Tests: {}.", describe_counts(verdicts)));
  }
  if (document.kind == Kind::health) {
    std::map<std::string, int> counts;
    for (const Json& sheet : json.at("sheets")) {
      ++counts[text(sheet, "overall")];
      lines.push_back(text(sheet, "error").empty()
                          ? ""
                          : fmt::format("ERROR on {}: {}", text(sheet, "node"), text(sheet, "error")));
    }
    lines.push_back(fmt::format("Nodes: {} ALERT, {} WARNING, {} BASELINE, {} not measured.", counts["ALERT"],
                                counts["WARNING"], counts["BASELINE"], counts["not measured"]));
    lines.push_back(fabric_state(json).empty() ? "" : fmt::format("Fabric: {}.", fabric_state(json)));
    for (const Json& suspect : json.at("suspects")) {
      const std::string state = text(suspect, "state");
      lines.push_back(fmt::format("{}Bad paths share the link {}. Nodes that name it: {}.",
                                  state.empty() ? "" : state + ": ", links_text(suspect),
                                  whole(suspect.at("nodes"))));
    }
    std::set<std::string> said(lines.begin(), lines.end());
    for (const Json& sheet : json.at("sheets")) {
      for (const Json& remark : sheet.at("notes")) {
        // Another node may have named the link that this one could not.
        const bool is_outdated =
            remark.get<std::string>().starts_with("No link") && !json.at("suspects").empty();
        if (!is_outdated && said.insert(remark.get<std::string>()).second) {
          lines.push_back(remark);
        }
      }
    }
    lines.push_back(text(json, "notice"));
  }
  std::erase(lines, "");
  return lines;
}

Document measured_tests(const Stored& document) {
  if (is_simulation(document.kind)) {
    return Document() << Paragraph{} << simulation::study_summary(simulation::as_study(document.json));
  }
  Document out;
  for (const Json& test : items(document.json, "tests")) {
    if (verdict_in(test) == Verdict::not_tested && test.at("rows").empty()) {
      continue;
    }
    out << Paragraph{} << Paragraph{badge(verdict_in(test)) + " " + text(test, "id")};
    if (!test.at("rows").empty()) {
      out << rows_table(test, /*has_notes=*/false);
    }
    std::vector<std::string> lines = misses_of(test);
    lines.push_back(text(test, "reason"));
    std::ranges::copy(test.at("notes").get<std::vector<std::string>>(), std::back_inserter(lines));
    std::erase(lines, "");
    for (const std::string& line : lines) {
      out << Paragraph{"  " + line};
    }
  }
  return out;
}

/// Of a pair's failures with the same reason and requirements, the first stays and names the others.
std::vector<Failure> without_repeats(std::vector<Failure> failures) {
  std::vector<Failure> firsts;
  std::vector<std::vector<std::string>> repeats;
  std::map<std::tuple<const Json*, std::string, std::set<std::string>, std::string>, std::size_t> places;
  for (Failure& failure : failures) {
    const auto [place, is_new] = places.try_emplace(
        {failure.pair, failure.reason, failure.requirements, failure.waiver}, firsts.size());
    if (is_new || failure.pair == nullptr) {
      firsts.push_back(std::move(failure));
      repeats.emplace_back();
    } else {
      repeats.at(place->second).push_back(failure.scenario);
    }
  }
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    firsts[i].facts.emplace_back("The same in", fmt::to_string(fmt::join(repeats[i], ", ")));
  }
  return firsts;
}

Document chapter_of(const Stored& document) {
  const Origin origin = origin_of(document);
  Document out;
  out << Heading{heading_of(document), 1}
      << Paragraph{Text(Style::strong, fmt::format("{}.", name(origin))) + " " + meaning(origin)};
  for (const std::string& sentence : sentences_of(document)) {
    out << Paragraph{sentence};
  }
  out << with_provenance({}, document) << measured_tests(document);
  for (Failure& failure : without_repeats(failures_of(document))) {
    for (const Evidence& evidence : failure.evidence) {
      failure.facts.emplace_back("Capture " + evidence.label, evidence.capture);
    }
    out << Heading{fmt::format("{} {} ({})", name(failure.verdict), failure.title, name(failure.origin))}
        << Paragraph{failure.reason} << failure.facts << Paragraph{"To reproduce it:"}
        << Command{failure.rerun};
  }
  return out;
}

/// Each failing pair's first failure, since the others mostly have the same cause. An open point is explained
/// once.
Document first_failures(const Stored& matrix) {
  Document out;
  std::set<std::string> explained;
  for (const Json& pair : items(matrix.json, "pairs")) {
    const Json& scenarios = pair.at("scenarios");
    const Verdict verdict = verdict_in(pair);
    const auto first = std::ranges::find(scenarios, verdict, [](const Json& one) { return verdict_in(one); });
    if (verdict > Verdict::pass && first != scenarios.end() &&
        (text(pair, "cause") != "open_point" || explained.insert(cause_text(pair, pair)).second)) {
      const Json& findings = first->at("findings");
      out << Paragraph{}
          << Paragraph{badge(verdict) + fmt::format(" {} to {}, in {}", text(pair, "requestor"),
                                                    text(pair, "responder"), text(*first, "id"))}
          << Detail{"",
                    {{"Why", text(*first, "reason")},
                     {"Overall", data_text(pair)},
                     {"Waived", text(*first, "waiver")},
                     {"Frame",
                      findings.empty()
                          ? ""
                          : fmt::format("{} at the {}: {}", findings.front().at("frame").dump(),
                                        text(findings.front(), "side"), text(findings.front(), "message"))},
                     {"Rerun", code(text(*first, "rerun"))}}};
    }
  }
  return out;
}

}  // namespace

Document ticket(const std::vector<Stored>& documents) {
  Document out;
  for (const Stored& document : documents) {
    out << document.reading([&] { return chapter_of(document); });
  }
  return out;
}

Document summary(const Stored& document) {
  return document.reading([&] {
    const Origin origin = origin_of(document);
    Document out = first_failures(document) << measured_tests(document);
    out << Paragraph{} << Paragraph{heading_of(document)}
        << Paragraph{fmt::format("{}: {}", name(origin), meaning(origin))};
    for (const std::string& sentence : sentences_of(document)) {
      out << Paragraph{sentence};
    }
    return out;
  });
}

std::string to_json(const std::vector<Stored>& documents) {
  const auto describe = [](const Stored& document) -> Json {
    return {
        {"title", heading_of(document)},
        {"origin", name(origin_of(document))},
        {"missing_shards", document.missing_shards()},
        {"failures", failures_of(document).size() + static_cast<std::size_t>(std::ranges::count(
                                                        items(document.json, "tests"), Verdict::fail,
                                                        [](const Json& test) { return verdict_in(test); }))},
        {"result", document.json}};
  };
  return report::to_text(
      {{"schema", "mrc-site/1"}, {"runs", report::list(documents, [&](const Stored& document) {
                                    return document.reading([&] { return describe(document); });
                                  })}});
}

}  // namespace mrc::site
