// An absolute path names a user and a machine's layout, and is of no use to the reader of a site.
#pragma once

#include "harness/report/stored/stored.hpp"

namespace mrc::site {

/// Each absolute path becomes its last part.
std::string without_folders(std::string_view text);
/// The same for every text in it.
void remove_folders(Json& json);

}  // namespace mrc::site
