// HTML and XML as a type. Text becomes markup only by being escaped.
#pragma once

#include <fmt/format.h>

#include "harness/report/escape.hpp"

namespace mrc::report {

class Markup {
 public:
  Markup() = default;
  /// `pattern` is a literal. Each argument that is neither markup nor a number is escaped.
  template <std::size_t Size>
  explicit Markup(const char (&pattern)[Size], const auto&... arguments)  // NOLINT(modernize-avoid-c-arrays)
      : source_(fmt::format(fmt::runtime(pattern), safe(arguments)...)) {}

  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  const std::string& source() const { return source_; }

 private:
  template <class T>
  static auto safe(const T& argument) {
    if constexpr (std::same_as<T, Markup>) {
      return std::string_view(argument.source_);
    } else if constexpr (std::is_arithmetic_v<T>) {
      return argument;
    } else {
      return markup(argument);
    }
  }

  std::string source_;
};

}  // namespace mrc::report
