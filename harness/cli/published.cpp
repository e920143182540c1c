#include "harness/cli/published.hpp"

#include <iostream>

#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/progress_line.hpp"

namespace mrc::cli {

int publish_result(const Arguments& arguments, const std::string& json, const site::Files& files,
                   std::vector<std::string> entries) {
  site::Stored document = site::parse_document(json, "the result");
  const std::string whole = report::to_text(document.json);
  const auto write = [&](const std::filesystem::path& folder) {
    entries.insert(entries.begin(), std::string(name(document.kind)));
    entries.insert(entries.end(), site::site_entries().begin(), site::site_entries().end());
    const FolderLock lock(folder);
    make_room(folder, entries, earlier_given(arguments));
    // The JSON follows its captures, so that whoever finds it finds them.
    site::write_site(files, folder);
    document.sources = {folder / entries.front()};
    report::write_file(document.sources.front(), whole);
    site::write_site(make_pages(document), folder);
  };
  const auto show = [&](const std::optional<std::filesystem::path>& folder) {
    if (arguments.has("json")) {
      std::cout << whole;
    } else {
      print(summary(document) << report::Paragraph{folder ? "Site: " + (*folder / "index.html").string()
                                                          : "Add --out DIR for the site and its evidence."});
    }
  };
  deliver(arguments.text("out"), write, show);
  return raw(document.exit_code());
}

}  // namespace mrc::cli
