#include "harness/report/site/pages.hpp"

namespace mrc::site {
namespace {

Paragraph banner(Origin origin) {
  return {stamp(origin) + " " + meaning(origin)};
}

}  // namespace

Text Chapter::verdict_of(const std::string& title, Verdict verdict) const {
  const auto page = failures.find(title);
  return page == failures.end() ? badge(verdict) : Site::link(page->second, badge(verdict) + " evidence");
}

Document Chapter::preamble(const Facts& more) const {
  Document out;
  out << banner(origin_of(stored));
  if (const std::string missing = missing_text(stored);
      !missing.empty() || !stored.json.value("complete", true)) {
    out << Headline{"MISSING",
                    missing.empty() ? "Incomplete: the run was interrupted, or its rig broke." : missing};
  }
  Text line;
  for (const auto& [label, value] : with_provenance(more, stored)) {
    line += value.empty() ? Text() : label + ": " + value + ". ";
  }
  return out << Paragraph{note(line + report::link(data + std::string(mrc::name(stored.kind)), "JSON"))};
}

void Site::add_page(const std::string& name, std::string_view title, Origin origin, const Document& body) {
  Document page{fmt::format("{}: {}", mrc::name(origin), title)};
  page << Paragraph{report::link("../index.html", "All results")} << Heading{title, 1} << banner(origin)
       << body;
  files.emplace_back(fmt::format("{}/{}.html", pages_folder, name), to_html(page));
}

std::string Site::add_to_device(const Json& owner, Origin origin, const Document& section) {
  const std::string title = device_text(owner);
  const auto [entry, is_new] = places_.try_emplace({title, origin}, devices_.size());
  if (is_new) {
    devices_.emplace_back(Document{title}, origin);
  }
  devices_[entry->second].first << section;
  return fmt::format("device-{}", entry->second + 1);
}

Files Site::finish(const Document& sections) {
  Table table{{"Device", "Results from"}};
  for (const auto& [device, origin] : devices_) {
    const std::string page = fmt::format("device-{}", table.rows.size() + 1);
    add_page(page, device.title, origin, device);
    table.add({index_link(page, device.title), stamp(origin)});
  }
  files.emplace_back("index.html", to_html(Document{"MRC results"} << Heading{"MRC 1.0 results", 1}
                                                                   << sections << titled("Devices", table)));
  return std::move(files);
}

}  // namespace mrc::site
