// Any bytes as a stored result, through all that `mrc report` makes of one.
#include <cstdlib>

#include "harness/dev/fuzz/json_mutator.hpp"
#include "harness/report/site/diff.hpp"
#include "harness/report/site/site.hpp"

namespace mrc::fuzz {
namespace {

using namespace site;

void make_all(std::vector<Stored> documents, bool anonymise) {
  std::optional<Anonymiser> anonymiser;
  if (anonymise) {
    anonymiser.emplace(documents, Anonymiser::Options());
    anonymiser->apply(documents.front());
  }
  const Stored& document = documents.front();
  document.exit_code();
  to_terminal(summary(document));
  to_markdown(ticket(documents));
  to_json(documents);
  // The mutator puts this tag into every text in turn.
  for (const auto& [path, content] : make_site(documents, anonymiser ? &*anonymiser : nullptr)) {
    if (path.find("..") != std::string::npos ||
        (path.ends_with(".html") && content.find("<script>") != std::string::npos)) {
      std::abort();
    }
  }
  if (document.kind == Kind::health) {
    to_metrics(document);
  } else {
    to_terminal(summary(diff(document, document)));
  }
}

}  // namespace
}  // namespace mrc::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc;
  try {
    fuzz::make_all(site::merge_shards({site::parse_document(fuzz::as_text(data, size), "input")}),
                   size % 4 == 0);
  } catch (const config::InputError&) {
    return 0;
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  using namespace mrc;
  Random random(Seed{seed});
  const std::string_view text = fuzz::as_text(data, size);
  return fuzz::put_back(random.below(4) == 0 ? std::string(text) : fuzz::mutate_json(text, random),
                        {data, max_size}, size);
}
