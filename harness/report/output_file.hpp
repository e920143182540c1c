// A file that appears whole or not at all. Errors are std::system_error, with the path.
#pragma once

#include <filesystem>
#include <fstream>

namespace mrc::report {

class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Leaves nothing behind unless commit() was called.
  ~OutputFile();

  void append(std::string_view content);
  void commit();

 private:
  void check() const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::ofstream stream_;
};

void write_file(const std::filesystem::path& path, std::string_view content);

/// Makes the folder and proves that it can be written, so that a long run is not lost at its end.
void make_folder(const std::filesystem::path& folder);

}  // namespace mrc::report
