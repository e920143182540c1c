// Documents as a static site, as Markdown, as text for a terminal, and as metrics (docs/publishing.md).
#pragma once

#include "harness/report/anonymise/anonymise.hpp"
#include "harness/report/document.hpp"

namespace mrc::site {

/// Paths within the site's folder, and their contents.
using Files = std::vector<std::pair<std::string, std::string>>;

inline constexpr const char* bare_captures_folder = "mrc-captures";
/// What a site puts at the top of its folder.
const std::vector<std::string>& site_entries();

/// A site with its own copy of each document, and of the captures of its failures, and with no absolute path.
/// With an `anonymiser`, which the documents have passed already, the captures pass it too. These throw
/// InputError.
Files make_site(std::vector<Stored> documents, Anonymiser* anonymiser);
/// Only the pages, for the folder that the document and its captures are in.
Files make_pages(const Stored& document);
/// index.html comes last, so that a site which has one is whole.
void write_site(const Files& files, const std::filesystem::path& folder);

/// Each failure with its evidence, for Markdown.
Document ticket(const std::vector<Stored>& documents);
/// A few lines, for a terminal.
Document summary(const Stored& document);
/// What `mrc report --json` prints.
std::string to_json(const std::vector<Stored>& documents);
/// Of health sheets, in the text format of Prometheus.
std::string to_metrics(const Stored& survey);

}  // namespace mrc::site
