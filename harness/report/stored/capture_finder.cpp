#include "harness/report/stored/capture_finder.hpp"

namespace mrc::site {

namespace fs = std::filesystem;

CaptureFinder::CaptureFinder(const Stored& document) {
  std::set<fs::path> seen;
  for (const fs::path& source : document.sources) {
    if (seen.insert(source.parent_path()).second) {
      roots_.push_back(source.parent_path());
    }
  }
}

CaptureFinder::Listing CaptureFinder::list(const fs::path& folder) const {
  Listing listing;
  for (const fs::path& root : roots_) {
    std::error_code absent;
    // The dot is for when both are empty.
    for (const fs::directory_entry& entry : fs::directory_iterator(root / folder / ".", absent)) {
      if (entry.is_regular_file(absent)) {
        listing.emplace(entry.path().filename(), &root);
      }
    }
  }
  return listing;
}

std::optional<fs::path> CaptureFinder::find(const std::string& relative) {
  // The name becomes a link and a path in the site.
  const fs::path path(relative);
  const bool plain =
      relative.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._/") == std::string::npos;
  if (!plain || path.is_absolute() || path.extension() != ".pcapng" ||
      std::count(path.begin(), path.end(), "..") != 0) {
    return std::nullopt;
  }
  const auto [folder, is_new] = listings_.try_emplace(path.parent_path());
  if (is_new) {
    folder->second = list(folder->first);
  }
  const auto found = folder->second.find(path.filename());
  return found == folder->second.end() ? std::nullopt : std::optional(*found->second / path);
}

}  // namespace mrc::site
