// Every requirement, and every open point, against every device of a site.
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"
#include "harness/report/site/pages.hpp"

namespace mrc::site {
namespace {

enum class Role : bool { endpoint, a_switch };

Role role_of(const Result::Row& row) {
  return row.role == "switch" ? Role::a_switch : Role::endpoint;
}

bool is_for(const Result::Row& row, Role role) {
  // A script's own expectation has no section.
  return !row.section.empty() && role_of(row) == role;
}

struct Column {
  const Device* device;
  const Device::Run* run;
  std::map<std::string_view, const Result::Row*> rows;
};

/// A run on the other kind of device has one only if it judged something here.
bool has_column(const Result& run, Role role) {
  return run.is_of_a_switch() == (role == Role::a_switch) ||
         std::ranges::any_of(run.requirements, [&](const Result::Row& row) {
           return is_for(row, role) && row.verdict >= Verdict::pass && row.verdict != Verdict::error;
         });
}

std::vector<Column> columns_of(const Site& site, Role role) {
  std::vector<Column> columns;
  for (const Device& device : site.devices()) {
    for (const Device::Run& run : device.runs) {
      if (!has_column(run.result, role)) {
        continue;
      }
      Column& column = columns.emplace_back(Column{&device, &run});
      for (const Result::Row& row : run.result.requirements) {
        if (is_for(row, role)) {
          column.rows.emplace(row.id, &row);
        }
      }
    }
  }
  std::ranges::stable_partition(columns,
                                [](const Column& each) { return each.device->origin != Origin::capture; });
  return columns;
}

bool has_namesake(const Site& site, const Device& device) {
  return std::ranges::count(site.devices(), device.name, &Device::name) > 1;
}

std::string label_of(const Site& site, const Device& device) {
  return has_namesake(site, device) ? device.title : device.name;
}

/// All on its first line, which a phone shows beside each verdict.
Text column_title(const Site& site, const Device& device, std::string_view run = {}) {
  return Site::link(device.page, label_of(site, device)) + run + " " + stamp(device.origin);
}

Text heading_of(const Site& site, const Column& column) {
  const Device& device = *column.device;
  const Result& result = column.run->result;
  return column_title(
             site, device,
             device.runs.size() > 1 ? fmt::format(", run {}", column.run - device.runs.data() + 1) : "") +
         Text(Style::small, Text(Style::badge, column.run->missing.empty() ? "" : "MISSING", "MISSING")) +
         Text(Style::small, result.filter || result.shard ? "partial run" : "");
}

Text verdict_cell(const Column& column, const std::string& id) {
  const auto found = column.rows.find(id);
  if (found == column.rows.end()) {
    return note("not in its release");
  }
  const Result::Row& row = *found->second;
  const Device::Run& run = *column.run;
  const auto failure = run.failures.find(id);
  Text cell = failure != run.failures.end()
                  ? Site::link(failure->second, badge(row.verdict))
                  : Site::link(column.device->page, badge(row.verdict), run.anchor + id);
  cell += note(row.waiver.empty() ? "" : "waived: " + row.waiver) +
          note(row.is_known_failure() ? "known deviation" : "");
  if (row.verdict == Verdict::pass && run.result.environment == Environment::capture) {
    cell += note("in this traffic only");
  }
  const bool lacks_a_case =
      !run.missing.empty() && std::ranges::any_of(row.cases, [&](const std::string& each) {
        return run.result.find_case(each) == nullptr;
      });
  return cell + note(lacks_a_case ? "a shard is MISSING" : "");
}

/// Its words, and what the cases of any run leave out of it.
Text statement_cell(const Result::Row& row, const std::vector<Column>& columns) {
  std::set<std::string> left_out;
  for (const Column& column : columns) {
    const auto own = column.rows.find(row.id);
    for (const std::string& id : own != column.rows.end() ? own->second->cases : std::vector<std::string>()) {
      if (const Result::Case* from = column.run->result.find_case(id); from != nullptr) {
        left_out.insert(from->leaves_out);
      }
    }
  }
  left_out.erase("");
  return row.statement +
         note(fmt::format("For the {}{}", row.role,
                          row.when.empty() ? "." : ", if it has the feature " + row.when + ".")) +
         note(left_out.empty() ? "" : fmt::format("A PASS leaves out: {}", fmt::join(left_out, " ")));
}

/// A conformance run may have missed what a pair has shown.
Text breaks_in_pairs(const Site& site, const std::string& id) {
  Text lines;
  for (const Device& device : site.devices()) {
    if (const auto found = device.broken_in_pairs.find(id); found != device.broken_in_pairs.end()) {
      const auto& [verdict, page] = found->second;
      lines += note(Site::link(page, badge(verdict)) + " in interop: " + column_title(site, device));
    }
  }
  return lines;
}

Table requirements_table(const Site& site, Role role, const std::vector<std::string>& without_a_run) {
  const std::vector<Column> columns = columns_of(site, role);
  Table table{{"Requirement", "Statement"}, Table::Look::verdicts};
  // The release with the most rows gives the order and the words.
  std::vector<const Result*> results;
  for (const Column& column : columns) {
    table.headings.push_back(heading_of(site, column));
    results.push_back(&column.run->result);
  }
  std::ranges::stable_sort(results, std::greater(),
                           [](const Result* each) { return each->requirements.size(); });
  if (!without_a_run.empty()) {
    table.headings.emplace_back(without_a_run.size() == 1 ? without_a_run.front()
                                                          : counted(without_a_run.size(), "other device"));
  }
  std::set<std::string_view> listed;
  for (const Result* result : results) {
    for (const Result::Row& row : result->requirements) {
      if (!is_for(row, role) || !listed.insert(row.id).second) {
        continue;
      }
      std::vector<Text> cells{report::link("#" + row.id, key(row.id)) + note(citation(row)),
                              statement_cell(row, columns) + breaks_in_pairs(site, row.id)};
      std::ranges::transform(columns, std::back_inserter(cells),
                             [&](const Column& column) { return verdict_cell(column, row.id); });
      cells.resize(table.headings.size(), note("no conformance run"));
      table.rows.push_back({std::move(cells), row.id});
    }
  }
  return table;
}

/// Those that any device breaks, as links from the index.
Text broken_requirements(const Site& site) {
  std::map<std::string, Verdict> broken;
  for (const Device& device : site.devices()) {
    for (const auto& [id, evidence] : device.broken_in_pairs) {
      broken[id] = std::max(broken[id], evidence.first);
    }
    for (const Device::Run& run : device.runs) {
      for (const Result::Row& row : run.result.requirements) {
        if (is_violation(row.verdict) && !row.section.empty()) {
          broken[row.id] = std::max(broken[row.id], row.verdict);
        }
      }
    }
  }
  Text links;
  for (const auto& [id, verdict] : broken) {
    links += Text(links.empty() ? "" : ", ") +
             (site.lists(id) ? Site::index_link(Site::requirements_page, key(id), id) : key(id)) +
             (verdict == Verdict::warn ? " (WARN)" : "");
  }
  return links;
}

}  // namespace

bool Site::lists(const std::string& requirement) const {
  return std::ranges::any_of(devices_, [&](const Device& device) {
    return std::ranges::any_of(device.runs, [&](const Device::Run& run) {
      const auto row = std::ranges::find(run.result.requirements, requirement, &Result::Row::id);
      return row != run.result.requirements.end() && has_column(run.result, role_of(*row));
    });
  });
}

Document add_requirements(Site& site) {
  std::vector<std::string> without_a_run;
  std::vector<std::pair<Text, ReadingsSeen>> readings;
  std::set<Origin> origins;
  for (const Device& device : site.devices()) {
    origins.insert(device.origin);
    if (device.runs.empty()) {
      without_a_run.push_back(fmt::format("{} ({})", label_of(site, device), name(device.origin)));
    }
    if (!device.readings.empty()) {
      readings.emplace_back(
          has_namesake(site, device) ? column_title(site, device) : Site::link(device.page, device.name),
          device.readings);
    }
  }
  if (without_a_run.size() == site.devices().size()) {
    return {};
  }
  const Facts absent{{"No conformance run", fmt::to_string(fmt::join(without_a_run, ", "))}};
  site.add_page(Site::requirements_page, "Requirements by device", origins,
                Document() << Contents{}
                           << Paragraph{"Each row is a requirement of the OCP Multipath Reliable Connection "
                                        "Specification, revision "
                                        "1.0, and its id is a link to the row. Each verdict leads to its "
                                        "evidence or its reason."}
                           << absent
                           << titled("Endpoints", requirements_table(site, Role::endpoint, without_a_run))
                           << titled("Switches", requirements_table(site, Role::a_switch, {}))
                           << titled("How each device reads the open points", readings_table(readings)));
  return Document() << Heading{"Look up a requirement"}
                    << Paragraph{Site::index_link(Site::requirements_page, "Requirements by device") +
                                 " has every verdict, what each PASS leaves out, and how each device reads "
                                 "the open points."}
                    << Facts{{"Broken", broken_requirements(site)}, absent.front()};
}

}  // namespace mrc::site
