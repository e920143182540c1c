// A file that appears whole or not at all. Errors are std::system_error, with the path.
#pragma once

#include <filesystem>
#include <fstream>
#include <vector>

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

inline const std::vector<std::string> report_files{"report.json", "junit.xml", "report.html"};

/// What becomes of the files of an earlier run.
enum class Earlier : std::uint8_t { keep, overwrite };
inline constexpr const char* earlier_folder = "earlier";

/// Moves those of `names` that `folder` has into earlier/1, earlier/2 and so on, or removes them. It comes
/// before any writing: if the disk then fills, nothing old is left to pass for new.
void make_room(const std::filesystem::path& folder, const std::vector<std::string>& names, Earlier earlier);

}  // namespace mrc::report
