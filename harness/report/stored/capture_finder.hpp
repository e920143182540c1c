// Finds the captures that a document names, beside its file or those of its shards.
#pragma once

#include "harness/report/stored/stored.hpp"

namespace mrc::site {

/// It lists each folder once, so that a capture is not sought beside every shard in turn.
class CaptureFinder {
 public:
  explicit CaptureFinder(const Stored& document);

  /// Empty if the file is not there. `relative` is as the JSON has it. The first source that has it wins.
  std::optional<std::filesystem::path> find(const std::string& relative);

 private:
  /// By a file's name, the root that has it.
  using Listing = std::map<std::filesystem::path, const std::filesystem::path*>;
  Listing list(const std::filesystem::path& folder) const;

  std::vector<std::filesystem::path> roots_;
  std::map<std::filesystem::path, Listing> listings_;  ///< By a folder within the roots.
};

}  // namespace mrc::site
