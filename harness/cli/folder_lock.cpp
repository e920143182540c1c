#include "harness/cli/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "harness/io/ports/interrupt.hpp"
#include "harness/report/escape.hpp"

namespace mrc::cli {

FolderLock::FolderLock(const std::filesystem::path& folder) : path_(folder / ".lock") {
  // An interrupted command still has its report to write, so it waits this long.
  constexpr int quiet_tries = 40;
  for (int tries = 1; !try_lock(); ++tries) {
    if (tries == quiet_tries) {
      std::cerr << "mrc: waiting for another mrc that writes into " << report::printable(folder.string())
                << '\n';
    }
    if (tries >= quiet_tries && ports::interrupted()) {
      throw std::system_error(EINTR, std::generic_category(), "nothing was written into " + folder.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

FolderLock::~FolderLock() {
  unlink(path_.c_str());
  close(descriptor_);
}

bool FolderLock::try_lock() {
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }
  // A file system without locks cannot keep runs apart, but must still take one. The last holder may have
  // removed the file after it was opened here.
  const bool is_held = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  struct stat opened{};
  struct stat named{};
  if (!is_held && fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino) {
    return true;
  }
  close(descriptor_);
  return false;
}

}  // namespace mrc::cli
