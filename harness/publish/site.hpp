// Documents as a static site, as Markdown, as text for a terminal, and as metrics (docs/publishing.md).
#pragma once

#include "harness/publish/anonymise.hpp"
#include "harness/report/terminal.hpp"

namespace mrc::publish {

/// Paths within the site's folder, and their contents.
using Files = std::vector<std::pair<std::string, std::string>>;

inline constexpr const char* bare_captures_folder = "mrc-captures";
/// What a site puts at the top of its folder.
const std::vector<std::string>& site_entries();

/// A site with its own copy of each document, and of the captures of its failures, and with no absolute path.
/// With an `anonymiser`, which the documents have passed already, the captures pass it too. These throw
/// InputError.
Files make_site(std::vector<Document> documents, Anonymiser* anonymiser);
/// Only the pages, for the folder that the document and its captures are in.
Files make_pages(const Document& document);
/// index.html comes last, so that a site which has one is whole.
void write_site(const Files& files, const std::filesystem::path& folder);

std::string to_markdown(const std::vector<Document>& documents);
std::string to_text(const Document& document, report::Colour colour);
/// What `mrc report --json` prints.
std::string to_json(const std::vector<Document>& documents);
/// Of health sheets, in the text format of Prometheus.
std::string to_metrics(const Document& survey);

}  // namespace mrc::publish
