#include "harness/publish/capture_finder.hpp"
#include "harness/publish/frames.hpp"
#include "harness/publish/pages.hpp"
#include "harness/publish/paths.hpp"
#include "harness/report/output_file.hpp"

namespace mrc::publish {
namespace {

namespace fs = std::filesystem;

/// Reads a document's captures and, for a site that has its own copies, adds each once.
class Captures {
 public:
  Captures(Chapter& chapter, Anonymiser* anonymiser)
      : chapter_(chapter), anonymiser_(anonymiser), finder_(chapter.document) {}

  std::optional<capture::Annotated> read(const std::string& relative) {
    const std::optional<fs::path> path = finder_.find(relative);
    if (!path) {
      return std::nullopt;
    }
    try {
      capture::Annotated file = capture::read_annotated(path->string());
      if (anonymiser_ != nullptr) {
        anonymiser_->apply(file);
      }
      file.comment = without_folders(file.comment);
      for (capture::AnnotatedFrame& frame : file.frames) {
        frame.comment = without_folders(frame.comment);
      }
      if (!chapter_.data.empty() && copied_.insert(relative).second) {
        chapter_.site.files.emplace_back(chapter_.data + relative, to_pcapng(file));
      }
      return file;
    } catch (const capture::Unreadable& error) {
      throw config::InputError(fmt::format("{}: {}", path->string(), error.what()));
    }
  }

 private:
  Chapter& chapter_;
  Anonymiser* anonymiser_;
  CaptureFinder finder_;
  std::set<std::string> copied_;
};

std::string failure_page(const Chapter& chapter, const Failure& failure, Captures& captures) {
  std::string downloads;
  std::string diagram;
  for (const Evidence& evidence : failure.evidence) {
    const std::optional<capture::Annotated> file = captures.read(evidence.capture);
    if (!file) {
      continue;
    }
    downloads +=
        fmt::format(R"(<div><a class="capture" download href="../{}{}">The capture {}</a> ({} frames)</div>)",
                    chapter.data, evidence.capture, markup(evidence.label), file->frames.size());
    if (diagram.empty()) {
      diagram =
          fmt::format("<h2>Frames, {}</h2>\n{}", markup(evidence.label),
                      report::ladder(evidence.left, evidence.right,
                                     rungs_around(*file, evidence.frame, evidence.is_taken_on_the_left)));
    }
  }
  return fmt::format(
      "<p class=\"headline {0}\">{0}: {1}</p>\n{2}<h2>To reproduce it</h2>\n<p><code>{3}</code></p>\n{4}{5}",
      name(failure.verdict), markup(failure.reason), definitions(failure.facts), markup(failure.rerun),
      downloads.empty() ? note("", "No capture came with this result.") : downloads, diagram);
}

std::string add_chapter(Chapter& chapter, Anonymiser* anonymiser) {
  const Document& document = chapter.document;
  Captures captures(chapter, anonymiser);
  for (const Failure& failure : failures_of(document)) {
    const std::string page = fmt::format("{}-failure-{}", chapter.name, chapter.failures.size() + 1);
    chapter.failures[failure.entry] = page;
    chapter.site.add_page(page, failure.title, failure.origin, failure_page(chapter, failure, captures));
  }
  if (!chapter.data.empty()) {
    chapter.site.files.emplace_back(chapter.data + std::string(name(document.kind)),
                                    report::to_text(document.json));
  }
  if (document.kind == Kind::health) {
    chapter.site.files.emplace_back(chapter.data + "health.prom", to_metrics(document));
  }
  return std::array{add_run, add_matrix, add_survey}.at(raw(document.kind))(chapter);
}

}  // namespace

const std::vector<std::string>& site_entries() {
  static const std::vector<std::string> entries{"index.html", Site::pages_folder, runs_folder,
                                                bare_captures_folder, "ticket.md"};
  return entries;
}

Files make_site(std::vector<Document> documents, Anonymiser* anonymiser) {
  for (Document& document : documents) {
    remove_folders(document.json);
  }
  Site site;
  site.files.emplace_back("ticket.md", to_markdown(documents));
  std::map<Kind, std::string> sections;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    Chapter chapter{site, documents[i], fmt::format("run-{}", i + 1),
                    fmt::format("{}/{}/", runs_folder, i + 1)};
    sections[documents[i].kind] += documents[i].reading([&] { return add_chapter(chapter, anonymiser); });
  }
  return site.finish(sections[Kind::interop] + sections[Kind::run] + sections[Kind::health]);
}

Files make_pages(const Document& document) {
  Site site;
  Chapter chapter{site, document, "run", ""};
  return site.finish(add_chapter(chapter, nullptr));
}

void write_site(const Files& files, const fs::path& folder) {
  for (const auto& [path, content] : files) {
    fs::create_directories((folder / path).parent_path());
    report::write_file(folder / path, content);
  }
}

}  // namespace mrc::publish
