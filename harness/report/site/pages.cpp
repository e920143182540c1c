#include "harness/report/site/pages.hpp"

#include "harness/report/conformance.hpp"

namespace mrc::site {
namespace {

Paragraph banner(Origin origin) {
  return {stamp(origin) + " " + meaning(origin)};
}

std::string short_name(const Json& owner, Origin origin) {
  const std::string profile = text(owner, "profile");
  return origin == Origin::capture || profile.empty() ? device_text(owner) : profile;
}

Document device_page(const Device& device) {
  Document page;
  page << Contents{};
  if (device.runs.empty()) {
    page
        << Heading{"Conformance"}
        << Headline{
               "NOT_TESTED",
               "This device had no conformance run, so nothing here says that it follows the specification."};
  }
  return page << device.sections
              << titled("How it reads the open points", readings_table({{"", device.readings}}));
}

}  // namespace

Text conformance_of(const Device& device) {
  Text lines;
  for (const Device::Run& run : device.runs) {
    std::vector<Verdict> verdicts;
    for (const Result::Row& row : run.result.requirements) {
      if (row.verdict >= Verdict::pass) {
        verdicts.push_back(row.verdict);
      }
    }
    const auto waived = std::ranges::count_if(run.result.requirements, [](const Result::Row& row) {
      return is_violation(row.verdict) && !row.waiver.empty();
    });
    const bool is_part = run.result.filter || run.result.shard || !run.result.complete;
    lines +=
        Text(Style::small, fmt::format("conformance: {}{}{}",
                                       verdicts.empty() ? "nothing was judged" : describe_counts(verdicts),
                                       waived > 0 ? fmt::format("; {} waived", waived) : "",
                                       is_part ? "; in a partial run" : ""));
  }
  return device.runs.empty() ? Text(Style::small, "no conformance run") : lines;
}

Text Chapter::verdict_of(const std::string& title, Verdict verdict) const {
  const auto page = failures.find(title);
  return page == failures.end() ? badge(verdict) : Site::link(page->second, badge(verdict) + " evidence");
}

Document Chapter::preamble(const Facts& more, const Text& file) const {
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
  return out << Paragraph{note(line + report::link(data + std::string(mrc::name(stored.kind)), "JSON") +
                               (file.empty() ? "" : ", ") + file)};
}

std::string Chapter::page_of(const Json& pair) const {
  return fmt::format("{}-pair-{}", name, &pair - &stored.json.at("pairs").front() + 1);
}

Device& Chapter::device(const Json& member) const {
  return site.device(member,
                     &member == &stored.json ? origin_of(stored) : origin_of(stored, {member.at("device")}));
}

void Site::add_page(const std::string& name, std::string_view title, const std::set<Origin>& origins,
                    const Document& body) {
  Document page{origins.size() == 1 ? fmt::format("{}: {}", mrc::name(*origins.begin()), title)
                                    : std::string(title)};
  page << Paragraph{report::link("../index.html", "All results")} << Heading{title, 1};
  for (const Origin origin : origins) {
    page << banner(origin);
  }
  page << body;
  files.emplace_back(fmt::format("{}/{}.html", pages_folder, name), to_html(page));
}

Device& Site::device(const Json& owner, Origin origin) {
  const auto [entry, is_new] = by_title_.try_emplace({device_text(owner), origin});
  if (is_new) {
    entry->second = &devices_.emplace_back(Device{short_name(owner, origin), entry->first.first, origin,
                                                  fmt::format("device-{}", devices_.size() + 1)});
  }
  return *entry->second;
}

Files Site::finish(const Document& sections) {
  Table table{{"Device", "Results from", "Requirements"}};
  for (const Device& device : devices_) {
    add_page(device.page, device.title, {device.origin}, device_page(device));
    table.add({index_link(device.page, device.title), stamp(device.origin), conformance_of(device)});
  }
  Document index{"MRC results"};
  index << Heading{"MRC 1.0 results", 1} << Contents{}
        << Paragraph{"Each failure with its evidence, as " +
                     report::link("ticket.md", "Markdown for a ticket") + "."}
        << add_requirements(*this) << titled("Devices", table) << sections;
  files.emplace_back("index.html", to_html(index));
  return std::move(files);
}

}  // namespace mrc::site
