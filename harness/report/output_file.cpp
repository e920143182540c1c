#include "harness/report/output_file.hpp"

#include <unistd.h>

namespace mrc::report {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path)
    : path_(std::move(path)),
      partial_(path_.string() + "." + std::to_string(getpid()) + ".partial"),
      stream_(partial_, std::ios::binary) {
  check();
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void OutputFile::check() const {
  if (!stream_) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_.string());
  }
}

void OutputFile::append(std::string_view content) {
  stream_ << content;
  check();
}

void OutputFile::commit() {
  stream_.close();
  check();
  std::error_code error;
  fs::rename(partial_, path_, error);
  if (error) {
    throw std::system_error(error, "cannot write " + path_.string());
  }
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.append(content);
  file.commit();
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw std::system_error(error, "cannot make the folder " + folder.string());
  }
  const OutputFile probe(folder / ".writable");
}

void make_room(const fs::path& folder, const std::vector<std::string>& names, Earlier earlier) {
  fs::path store;
  for (const std::string& name : names) {
    if (earlier == Earlier::overwrite) {
      fs::remove_all(folder / name);
    } else if (fs::exists(fs::symlink_status(folder / name))) {
      for (int number = 1; store.empty(); ++number) {
        const fs::path candidate = folder / earlier_folder / std::to_string(number);
        store = fs::create_directories(candidate) ? candidate : fs::path();
      }
      fs::create_directories((store / name).parent_path());
      fs::rename(folder / name, store / name);
    }
  }
}

}  // namespace mrc::report
