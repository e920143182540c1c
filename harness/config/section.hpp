// A TOML table that is read strictly: every mistake is an InputError with the file and the line.
// This is the only user of toml++.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "harness/config/input_error.hpp"

namespace mrc::config {

class Section {
 public:
  /// The top table of a file whose `schema` key is `schema`.
  static Section load(const std::filesystem::path& path, std::string_view schema);

  /// Refuses any key that is not among `keys`. Call it first, so that a misspelt key is not reported as
  /// missing.
  void allow(const std::vector<std::string>& keys) const;
  /// Refuses a table without `key`. `example` is a value to show in the message.
  void require(std::string_view key, std::string_view example) const;

  /// Each of these is empty if the key is absent.
  std::optional<std::string> text(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t least, std::int64_t most) const;
  std::vector<std::string> texts(std::string_view key) const;
  Section section(std::string_view key) const;
  std::vector<Section> sections(std::string_view key) const;

  /// Overwrites `value` if the key is present.
  template <class T>
  void update(T& value, std::string_view key, std::int64_t least, std::int64_t most) const {
    if (const auto found = integer(key, least, most)) {
      value = static_cast<T>(*found);
    }
  }

  /// "file:line" of the key, or else of the table.
  std::string where(std::string_view key) const;
  /// `problem` continues a sentence that starts with the key's full name.
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  struct Node;
  explicit Section(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace mrc::config
