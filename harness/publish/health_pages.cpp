// Health sheets in a site.
#include "harness/publish/pages.hpp"

namespace mrc::publish {
namespace {

constexpr std::array node_parts{"compute", "network", "thermal", "storage"};

std::string_view style_of(const std::string& state) {
  return state == "BASELINE" || state == "WARNING" || state == "ALERT" ? std::string_view(state) : "unjudged";
}

std::string state_badge(const std::string& state) {
  return fmt::format(R"(<span class="verdict {}">{}</span>)", style_of(state), markup(state));
}

std::string number(const Json& value) {
  return value.is_null() ? "" : fmt::format("{:.6g}", std::round(value.get<double>() * 100) / 100);
}

std::string section(std::string_view title, std::initializer_list<std::string_view> headings,
                    const std::string& rows) {
  return rows.empty() ? "" : fmt::format("<h2>{}</h2>\n{}", title, table(headings, rows));
}

std::string bad_paths(const Json& sheet) {
  constexpr std::size_t most = 24;
  std::string rows;
  const Json& paths = sheet.at("bad_paths");
  for (std::size_t i = 0; i < std::min(paths.size(), most); ++i) {
    const Json& path = paths.at(i);
    rows += row(
        {fmt::format(
             "To {}, plane {}, EV <code>{}</code>{}", markup(text(path, "peer")), number(path.at("plane")),
             markup(text(path, "ev")),
             note("", fmt::to_string(fmt::join(path.at("links").get<std::vector<std::string>>(), ", ")))),
         fmt::format("{}<br>{} of {} lost{}", state_badge(text(path, "state")), number(path.at("lost")),
                     number(path.at("sent")),
                     path.at("rtt_us").is_null() ? "" : fmt::format(", {} us", number(path.at("rtt_us"))))});
  }
  const auto count = whole(sheet.at("bad_path_count"));
  return section(fmt::format("Bad paths: {} of {}", count, number(sheet.at("paths"))), {"Path", "Probes"},
                 rows) +
         note("", count > most ? fmt::format("These are the worst {}.", most) : "") +
         note("", count > 0 ? "An answer may come back over another path, so a bad link also spoils some "
                              "probes of the paths beside it."
                            : "");
}

std::string sheet_page(const Chapter& chapter, const Json& sheet) {
  std::string states;
  for (const char* part : node_parts) {
    const std::string state = text(sheet.at("states"), part);
    states += row(
        {part, state_badge(state) + note("", part != std::string_view("network") && state != "not measured"
                                                 ? "Supplied by the operator."
                                                 : "")});
  }
  if (const std::string fabric = text(sheet, "fabric"); !fabric.empty()) {
    states +=
        row({"fabric",
             state_badge(fabric) +
                 note("", "What its probes met beyond its own cables. It does not count against the node.")});
  }
  std::string signals;
  for (const Json& signal : sheet.at("signals")) {
    signals += row({markup(text(signal, "name")) + "<br>" + state_badge(text(signal, "state")),
                    number(signal.at("value")), number(signal.at("warning")), number(signal.at("alert"))});
  }
  std::string ports;
  for (const Json& port : sheet.at("ports")) {
    ports += row({markup(text(port, "interface")), port.at("up") ? "up" : state_badge("ALERT") + " down",
                  number(port.at("flaps")), number(port.at("errors"))});
  }
  Facts facts{{"Time", text(sheet, "time")},
              {"Test", fmt::format("{}: {} paths, at least {} probes each", text(sheet, "test"),
                                   number(sheet.at("paths")), number(chapter.document.json.at("probes")))},
              {"Occasion", text(sheet, "occasion")},
              {"Device", device_text(sheet)},
              {"Error", text(sheet, "error")}};
  for (const Json& suspect : sheet.at("suspects")) {
    facts.emplace_back("Shared link", fmt::format("{}, on {} bad paths", links_text(suspect),
                                                  number(suspect.at("bad_paths"))));
  }
  for (const Json& remark : sheet.at("notes")) {
    facts.emplace_back("Note", remark.get<std::string>());
  }
  const std::string overall = text(sheet, "overall");
  return fmt::format("<p class=\"headline {}\">{}</p>\n<p>{}</p>\n", style_of(overall), markup(overall),
                     markup(text(chapter.document.json, "notice"))) +
         definitions(facts) + section("States", {"Part", "State"}, states) +
         section("Signals", {"Signal", "Worst port", "Warning at", "Alert at"}, signals) +
         note("", ports.empty()
                      ? ""
                      : fmt::format("Flaps and errors are counted since {}.",
                                    sheet.at("counted_since_earlier_sheet") ? "the earlier sheet"
                                                                            : "each interface was made")) +
         section("Ports", {"Interface", "Link", "All flaps", "All errors"}, ports) + bad_paths(sheet);
}

}  // namespace

std::string add_survey(Chapter& chapter) {
  const Json& json = chapter.document.json;
  std::string suspects;
  for (const Json& suspect : json.at("suspects")) {
    const std::string state = text(suspect, "state");
    suspects += row({"<b>" + markup(links_text(suspect)) + "</b>", state.empty() ? "" : state_badge(state),
                     number(suspect.at("nodes"))});
  }
  std::set<std::string> measured;
  std::multimap<std::ptrdiff_t, std::string> rows;
  for (const Json& sheet : json.at("sheets")) {
    const std::string node = text(sheet, "node");
    const std::string page = fmt::format("{}-node-{}", chapter.name, rows.size() + 1);
    chapter.site.add_page(page, "Health of " + node, origin_of(chapter.document, {sheet.at("device")}),
                          sheet_page(chapter, sheet));
    measured.insert(node);
    constexpr std::array worst_first{"ALERT", "not measured", "WARNING"};
    rows.emplace(
        std::ranges::find(worst_first, text(sheet, "overall")) - worst_first.begin(),
        row({Site::index_link(page, markup(node)),
             state_badge(text(sheet, "overall")) + note("", text(sheet, "error")),
             fmt::format("{} of {}", number(sheet.at("bad_path_count")), number(sheet.at("paths")))}));
  }
  std::string nodes;
  for (const Json& node : items(json, "shard").empty() ? json.at("planned") : Json::array()) {
    nodes +=
        measured.contains(node)
            ? ""
            : row({markup(node.get<std::string>()), R"(<span class="verdict MISSING">MISSING</span>)", ""});
  }
  for (const auto& [rank, html] : rows) {
    nodes += html;
  }
  return fmt::format(
      "<h2>Health of {}</h2>\n{}<p>{}</p>\n{}{}", markup(text(json, "fleet")),
      chapter.preamble({{"Occasion", text(json, "occasion")}, {"Fabric", fabric_state(json)}}),
      markup(text(json, "notice")),
      suspects.empty()
          ? ""
          : table({"Link that bad paths share", "State", "Nodes that name it"}, suspects) + "<br>\n",
      table({"Node", "Overall", "Bad paths"}, nodes));
}

}  // namespace mrc::publish
