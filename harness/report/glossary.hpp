// The words that a page explains to its reader. docs/glossary.md has more.
#pragma once

#include "harness/report/document.hpp"

namespace mrc::report {

/// Each term that `text` uses, with its meaning.
Facts terms_in(std::string_view text);

}  // namespace mrc::report
