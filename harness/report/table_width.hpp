// How much room a table needs on a page.
#pragma once

#include "harness/report/document.hpp"

namespace mrc::report {

/// In rem, with the page's margins. It errs on the wide side, since no script measures the page.
int width_of(const Table& table);

}  // namespace mrc::report
