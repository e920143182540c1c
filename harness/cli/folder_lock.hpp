// Keeps two commands from writing into one output folder at once.
#pragma once

#include <filesystem>

namespace mrc::cli {

class FolderLock {
 public:
  /// Waits while another process has the folder, and says so. Throws std::system_error, also on an interrupt.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  bool try_lock();

  /// A file, since NFS cannot lock a folder. It is there only while it is held.
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace mrc::cli
