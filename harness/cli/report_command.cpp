#include <fmt/core.h>

#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/publish/diff.hpp"
#include "harness/publish/site.hpp"
#include "harness/report/escape.hpp"
#include "harness/runner/exit_code.hpp"

namespace mrc::cli {
namespace {

namespace fs = std::filesystem;
using config::InputError;
using namespace publish;

int show_diff(const Arguments& arguments) {
  if (arguments.operands.size() != 2 || arguments.has("out") || arguments.has("markdown") ||
      arguments.has("anonymise")) {
    throw InputError("--diff takes the older result and the newer one, and no other option but --json");
  }
  std::vector<Document> both;
  for (const std::string& input : arguments.operands) {
    std::vector<Document> found = read_documents({input});
    if (found.size() != 1) {
      throw InputError(fmt::format("{} has {} results; name the file of one", input, found.size()));
    }
    both.push_back(std::move(found.front()));
  }
  const Diff changes = diff(both.front(), both.back());
  std::cout << (arguments.has("json") ? to_json(changes)
                                      : report::wrapped(to_text(changes, output_colour()), output_width()));
  return raw(changes.exit_code);
}

void check_folder(const Arguments& arguments, const fs::path& folder,
                  const std::vector<Document>& documents) {
  const fs::path top = fs::weakly_canonical(fs::absolute(folder));
  for (const Document& document : documents) {
    for (const fs::path& source : document.sources) {
      // The site would take the place of this result, or of its own pages.
      if (const fs::path inner = fs::canonical(source).lexically_relative(top);
          std::ranges::count(site_entries(), inner.begin()->string()) != 0 || inner.parent_path().empty()) {
        throw InputError(
            fmt::format("{} is inside --out; give the site a folder of its own", source.string()));
      }
    }
  }
  // Whatever else is there would be published with it.
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(arguments.has("anonymise") ? folder : fs::path(), absent)) {
    if (!arguments.has("overwrite") ||
        std::ranges::count(site_entries(), entry.path().filename().string()) == 0) {
      throw InputError(fmt::format(
          "--anonymise needs an empty folder, or with --overwrite one that has only a site, but there is {}",
          entry.path().string()));
    }
  }
}

int make_report(const Arguments& arguments) {
  if (arguments.has("diff")) {
    return show_diff(arguments);
  }
  if (!arguments.operand) {
    throw InputError("say what to report on: the folders or JSON files of mrc run, check, interop or health");
  }
  if ((arguments.has("json") && arguments.has("markdown")) ||
      (arguments.has("hide") && !arguments.has("anonymise"))) {
    throw InputError(arguments.has("hide") && !arguments.has("anonymise")
                         ? "--hide needs --anonymise"
                         : "--json and --markdown both want standard output; keep one");
  }
  const std::optional<fs::path> folder = arguments.text("out");
  std::vector<Document> documents = read_documents(arguments.operands, folder);
  std::optional<Anonymiser> anonymiser;
  if (arguments.has("anonymise")) {
    anonymiser.emplace(documents, arguments.texts("hide"));
  }
  runner::Ending ending;
  std::string text;
  for (Document& document : documents) {
    if (anonymiser) {
      anonymiser->apply(document.json);
    }
    ending = ending | document.ending();
    text += to_text(document, output_colour());
  }
  if (folder) {
    check_folder(arguments, *folder, documents);
    // All of it is made before anything is moved or written.
    const Files files = make_site(documents, anonymiser ? &*anonymiser : nullptr);
    report::make_folder(*folder);
    const FolderLock lock(*folder);
    make_room(*folder, site_entries(), earlier_given(arguments));
    write_site(files, *folder);
  }
  text += folder ? "\nSite: " + report::printable((*folder / "index.html").string())
                 : "\nAdd --out DIR for the site, or --markdown for a ticket.";
  if (arguments.has("json")) {
    std::cout << to_json(documents);
  } else {
    std::cout << (arguments.has("markdown") ? to_markdown(documents)
                                            : report::wrapped(text.substr(1), output_width()));
  }
  return raw(exit_code_of(ending));
}

}  // namespace

Command report_command() {
  return {"report",
          "RESULT...",
          "Merge results and their shards into a static site or a ticket, or compare two.",
          {{"out", "DIR", "Write the site here"},
           {"markdown", "", "Print Markdown for a ticket"},
           {"diff", "", "Compare an older result with a newer one; the exit code is 1 on a regression"},
           {"anonymise", "", "Replace addresses and host names, in the captures too"},
           {"hide", "NAME", "Another name to replace; may be repeated", /*repeats=*/true},
           overwrite_option(),
           {"json", "", "Print one JSON object and nothing else"}},
          {"mrc report nic-a nic-b matrix --out site --anonymise", "mrc report nic-a --markdown",
           "mrc report --diff firmware-1 firmware-2"},
          make_report};
}

}  // namespace mrc::cli
