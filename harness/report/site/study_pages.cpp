// The results of `mrc sim` and `mrc compare`.
#include "harness/report/simulation/study_pages.hpp"

#include "harness/report/site/pages.hpp"

namespace mrc::site {

Document add_study(Chapter& chapter) {
  const Json study = simulation::as_study(chapter.stored.json);
  const std::string title = simulation::title_of_study(study);
  chapter.site.add_page(chapter.name, title, {origin_of(chapter.stored)}, simulation::study_page(study));
  return Document() << Heading{title} << chapter.preamble() << simulation::overview(study)
                    << Paragraph{Site::index_link(chapter.name, "All figures and plots") +
                                 note(simulation::notice)};
}

}  // namespace mrc::site
