#include "harness/report/output_file.hpp"
#include "harness/report/site/frames.hpp"
#include "harness/report/site/pages.hpp"
#include "harness/report/site/pairs.hpp"
#include "harness/report/stored/capture_finder.hpp"
#include "harness/report/stored/paths.hpp"

namespace mrc::site {
namespace {

namespace fs = std::filesystem;

/// Reads a document's captures and, for a site that has its own copies, adds each once.
class Captures {
 public:
  Captures(Chapter& chapter, Anonymiser* anonymiser)
      : chapter_(chapter), anonymiser_(anonymiser), finder_(chapter.stored) {}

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
      std::ranges::transform(file.interfaces, file.interfaces.begin(), without_folders);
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

/// Its pair, its devices, and its requirements on every device.
Facts links_of(const Chapter& chapter, const Failure& failure) {
  Facts links;
  if (failure.pair != nullptr) {
    links.emplace_back("Pair", Site::link(chapter.page_of(*failure.pair), title_of(*failure.pair)));
  }
  for (const Json* member : failure.devices) {
    const Device& device = chapter.device(*member);
    const char* side = links.size() == 1 ? "Requestor" : "Responder";
    links.emplace_back(failure.pair != nullptr ? side : "Device", Site::link(device.page, device.title));
  }
  for (const std::string& id : failure.requirements) {
    links.emplace_back("On every device", failure.pair == nullptr || chapter.site.lists(id)
                                              ? Site::link(Site::requirements_page, key(id), id)
                                              : Text());
  }
  return links;
}

Document failure_page(const Chapter& chapter, const Failure& failure, Captures& captures) {
  Document downloads;
  Document ladders;
  for (const Evidence& evidence : failure.evidence) {
    const std::optional<capture::Annotated> file = captures.read(evidence.capture);
    if (!file) {
      continue;
    }
    downloads << Paragraph{
        Text(Style::download, "The capture " + evidence.label, "../" + chapter.data + evidence.capture) +
        fmt::format(" ({})", counted(file->frames.size(), "frame"))};
    if (ladders.blocks.empty() || !evidence.frames.empty()) {
      ladders << Heading{"Frames " + evidence.label} << frames_of(*file, evidence);
    }
  }
  Facts facts = links_of(chapter, failure);
  std::ranges::copy_if(failure.facts, std::back_inserter(facts), [linked = facts](const auto& fact) {
    return std::ranges::count(linked, fact.first, &Facts::value_type::first) == 0;
  });
  return Document() << Headline{name(failure.verdict),
                                fmt::format("{}{}: {}{}", name(failure.verdict),
                                            failure.waiver.empty() ? "" : ", waived",
                                            failure.pair == nullptr ? "this requirement is broken. " : "",
                                            failure.reason)}
                    << facts << Heading{"To reproduce it"} << Command{failure.rerun} << downloads
                    << Paragraph{note(downloads.blocks.empty() ? "No capture came with this result." : "")}
                    << ladders;
}

Document add_chapter(Chapter& chapter, Anonymiser* anonymiser) {
  const Stored& document = chapter.stored;
  Captures captures(chapter, anonymiser);
  for (const Failure& failure : failures_of(document)) {
    const std::string page = fmt::format("{}-failure-{}", chapter.name, chapter.failures.size() + 1);
    chapter.failures[failure.title] = page;
    chapter.site.add_page(page, failure.title, {failure.origin}, failure_page(chapter, failure, captures));
  }
  if (!chapter.data.empty()) {
    chapter.site.files.emplace_back(chapter.data + std::string(name(document.kind)),
                                    report::to_text(document.json));
  }
  if (document.kind == Kind::health) {
    chapter.site.files.emplace_back(chapter.data + "health.prom", to_metrics(document));
  }
  return std::array{add_run, add_matrix, add_survey, add_measurement, add_study, add_study}.at(
      raw(document.kind))(chapter);
}

}  // namespace

const std::vector<std::string>& site_entries() {
  static const std::vector<std::string> entries{"index.html", Site::pages_folder, runs_folder,
                                                bare_captures_folder, "ticket.md"};
  return entries;
}

Files make_site(std::vector<Stored> documents, Anonymiser* anonymiser) {
  for (Stored& document : documents) {
    remove_folders(document.json);
  }
  Site site;
  site.files.emplace_back("ticket.md", to_markdown(ticket(documents)));
  // The runs come first, since the other pages say of each device whether it had one.
  std::map<Kind, Document> sections;
  for (const bool is_run : {true, false}) {
    for (std::size_t i = 0; i < documents.size(); ++i) {
      Chapter chapter{site, documents[i], fmt::format("run-{}", i + 1),
                      fmt::format("{}/{}/", runs_folder, i + 1), documents};
      if ((documents[i].kind == Kind::run) == is_run) {
        sections[documents[i].kind] << documents[i].reading([&] { return add_chapter(chapter, anonymiser); });
      }
    }
  }
  // A fleet's nodes may fill many screens, so they come last.
  return site.finish(sections[Kind::interop] << sections[Kind::run] << sections[Kind::perf]
                                             << sections[Kind::compare] << sections[Kind::sim]
                                             << sections[Kind::health]);
}

Files make_pages(const Stored& document) {
  Site site;
  site.files.emplace_back("ticket.md", to_markdown(ticket({document})));
  const std::vector<Stored> none;
  Chapter chapter{site, document, "run", "", none};
  return site.finish(add_chapter(chapter, nullptr));
}

void write_site(const Files& files, const fs::path& folder) {
  for (const auto& [path, content] : files) {
    fs::create_directories((folder / path).parent_path());
    report::write_file(folder / path, content);
  }
}

}  // namespace mrc::site
