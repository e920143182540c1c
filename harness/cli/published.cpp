#include "harness/cli/published.hpp"

#include <iostream>

#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/report/escape.hpp"

namespace mrc::cli {

int publish_result(const Arguments& arguments, const std::string& json, const publish::Files& files,
                   std::vector<std::string> entries) {
  publish::Document document = publish::parse_document(json, "the result");
  const std::string whole = report::to_text(document.json);
  const auto write = [&](const std::filesystem::path& folder) {
    entries.insert(entries.begin(), std::string(name(document.kind)));
    entries.insert(entries.end(), publish::site_entries().begin(), publish::site_entries().end());
    const FolderLock lock(folder);
    make_room(folder, entries, earlier_given(arguments));
    // The JSON follows its captures, so that whoever finds it finds them.
    publish::write_site(files, folder);
    document.sources = {folder / entries.front()};
    report::write_file(document.sources.front(), whole);
    publish::write_site(make_pages(document), folder);
  };
  const auto print = [&](const std::optional<std::filesystem::path>& folder) {
    const std::string last = folder ? "Site: " + report::printable((*folder / "index.html").string())
                                    : "Add --out DIR for the site and its evidence.";
    std::cout << (arguments.has("json")
                      ? whole
                      : report::wrapped(to_text(document, output_colour()) + last, output_width()));
  };
  deliver(arguments.text("out"), write, print);
  return raw(document.exit_code());
}

}  // namespace mrc::cli
