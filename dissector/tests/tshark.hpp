// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the real tshark in a scratch folder, with no settings of the user's.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mrc::dissector {

using Bytes = std::vector<std::uint8_t>;

/// Ignores white space.
Bytes from_hex(const std::string& hex);

struct Record {
  Bytes bytes;
  /// The length on the wire, if the capture lacks some of it.
  std::optional<std::size_t> wire_length;
  /// By default, 10 us after the record before.
  std::optional<std::uint64_t> time_ns;
};

struct Output {
  int code;
  std::string out;
  std::string err;
};

enum class With { plugin, lua, neither };

/// One frame's fields by name. An absent field is empty, and the values of a repeated one are joined by ','.
using Row = std::map<std::string, std::string>;

std::vector<std::string> split(const std::string& text, char separator);
std::string for_shell(const std::string& word);

class TsharkTest : public ::testing::Test {
 protected:
  TsharkTest();
  ~TsharkTest() override;

  /// HOME is the scratch folder.
  Output sh(const std::string& script) const;
  /// Fails the test unless tshark exits with 0. `arguments` are read by the shell.
  std::string tshark(const std::string& arguments, With with = With::plugin) const;
  /// A row for each frame that tshark shows of `file`.
  std::vector<Row> fields(const std::string& file, const std::vector<std::string>& names,
                          const std::string& options = "", With with = With::plugin) const;
  /// Writes an Ethernet capture, and returns its path.
  std::string capture(const std::vector<Record>& records, const std::string& name = "capture.pcap") const;

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
};

}  // namespace mrc::dissector
