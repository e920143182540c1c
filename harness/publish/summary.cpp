// Documents in a few lines: for a terminal, for a ticket, and for a program.
#include <fmt/format.h>

#include "harness/publish/failures.hpp"
#include "harness/publish/site.hpp"
#include "harness/report/escape.hpp"

namespace mrc::publish {
namespace {

using report::printable;

std::string title_of(const Document& document) {
  switch (document.kind) {
    case Kind::run:
      return "Conformance of " + device_text(document.json);
    case Kind::interop:
      return fmt::format("Interop of {} devices, joined by {}", document.json.at("devices").size(),
                         text(document.json, "join"));
    default:
      return "Health of " + text(document.json, "fleet");
  }
}

/// The outcome, and what is missing or broke.
std::vector<std::string> sentences_of(const Document& document) {
  const Json& json = document.json;
  std::vector<std::string> lines{missing_text(document), text(json, "headline"), text(json, "error")};
  if (const Json& pairs = items(json, "pairs"); document.kind == Kind::interop) {
    lines.push_back(pairs.empty() ? "No pair was run."
                                  : fmt::format("Pairs: {}.", report::describe_counts([&](Verdict verdict) {
                                                  return std::ranges::count(
                                                      pairs, verdict,
                                                      [](const Json& pair) { return verdict_in(pair); });
                                                })));
    for (const Json& pair : pairs) {
      lines.push_back(text(pair, "error").empty()
                          ? ""
                          : fmt::format("ERROR with {} and {}: {}", text(pair, "requestor"),
                                        text(pair, "responder"), text(pair, "error")));
    }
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

std::string markdown(std::string_view plain) {
  const std::string line = printable(plain);
  std::string out;
  for (std::size_t i = 0; i < line.size(); ++i) {
    // An underscore inside a word means nothing, and names are full of them.
    const bool inside = line[i] == '_' && i > 0 && i + 1 < line.size() &&
                        std::isalnum(static_cast<unsigned char>(line[i - 1])) != 0 &&
                        std::isalnum(static_cast<unsigned char>(line[i + 1])) != 0;
    const bool special = std::string_view(R"(\`*_[]<>|#~&!@$)").find(line[i]) != std::string_view::npos ||
                         line.compare(i, 3, "://") == 0;
    out += special && !inside ? std::string{'\\', line[i]} : std::string{line[i]};
  }
  return out;
}

std::string bullets(const Facts& facts) {
  std::string out;
  for (const auto& [label, value] : facts) {
    out += value.empty() ? "" : fmt::format("- {}: {}\n", markdown(label), markdown(value));
  }
  return out;
}

std::string chapter(const Document& document) {
  const Origin origin = origin_of(document);
  std::string out =
      fmt::format("# {}\n\n**{}.** {}\n\n", markdown(title_of(document)), name(origin), meaning(origin));
  for (const std::string& sentence : sentences_of(document)) {
    out += markdown(sentence) + "\n\n";
  }
  out += bullets(provenance(document));
  for (Failure& failure : failures_of(document)) {
    for (const Evidence& evidence : failure.evidence) {
      failure.facts.emplace_back("Capture " + evidence.label, evidence.capture);
    }
    out += fmt::format("\n## {} {} ({})\n\n{}\n\n{}\nTo reproduce it:\n\n    {}\n", name(failure.verdict),
                       markdown(failure.title), name(failure.origin), markdown(failure.reason),
                       bullets(failure.facts), printable(failure.rerun));
  }
  return out;
}

/// Each failing pair's first failure, since the others mostly have the same cause. An open point is explained
/// once.
std::string first_failures(const Document& matrix, report::Colour colour) {
  std::string out;
  std::set<std::string> explained;
  for (const Json& pair : items(matrix.json, "pairs")) {
    const Json& scenarios = pair.at("scenarios");
    const Verdict verdict = verdict_in(pair);
    const auto first = std::ranges::find(scenarios, verdict, [](const Json& one) { return verdict_in(one); });
    if (verdict > Verdict::pass && first != scenarios.end() &&
        (text(pair, "cause") != "open_point" || explained.insert(cause_text(pair)).second)) {
      const Json& findings = first->at("findings");
      out += fmt::format("\n{} {} to {}, in {}\n", paint(name(verdict), verdict, colour),
                         printable(text(pair, "requestor")), printable(text(pair, "responder")),
                         printable(text(*first, "id"))) +
             report::item("why:", text(*first, "reason")) +
             report::item("frame:", findings.empty()
                                        ? ""
                                        : fmt::format("{} at the {}: {}", findings.front().at("frame").dump(),
                                                      text(findings.front(), "side"),
                                                      text(findings.front(), "message"))) +
             report::item("rerun:", text(*first, "rerun"));
    }
  }
  return out;
}

}  // namespace

std::string to_markdown(const std::vector<Document>& documents) {
  std::string out;
  for (const Document& document : documents) {
    out += (out.empty() ? "" : "\n") + document.reading([&] { return chapter(document); });
  }
  return out;
}

std::string to_text(const Document& document, report::Colour colour) {
  return document.reading([&] {
    const Origin origin = origin_of(document);
    std::string out =
        first_failures(document, colour) +
        fmt::format("\n{}\n{}: {}\n", printable(title_of(document)), name(origin), meaning(origin));
    for (const std::string& sentence : sentences_of(document)) {
      out += printable(sentence) + "\n";
    }
    return out;
  });
}

std::string to_json(const std::vector<Document>& documents) {
  const auto describe = [](const Document& document) -> Json {
    return {{"title", title_of(document)},
            {"origin", name(origin_of(document))},
            {"missing_shards", document.missing_shards()},
            {"failures", failures_of(document).size()},
            {"result", document.json}};
  };
  return report::to_text(
      {{"schema", "mrc-site/1"}, {"runs", report::list(documents, [&](const Document& document) {
                                    return document.reading([&] { return describe(document); });
                                  })}});
}

}  // namespace mrc::publish
