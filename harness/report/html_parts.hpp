// What all pages are made of. A parameter called `text` is escaped here; any other is HTML already.
#pragma once

#include "conformance/catalogue/verdict.hpp"

namespace mrc::report {

/// One file, with no script and nothing to fetch.
std::string page(std::string_view title_text, std::string_view body);

std::string badge(Verdict verdict);

/// These two are empty if there is nothing to say.
std::string term(std::string_view label, std::string_view html);
std::string note(std::string_view label, std::string_view text);

std::string table(std::initializer_list<std::string_view> headings, std::string_view rows,
                  std::string_view style = "");

}  // namespace mrc::report
