#include "harness/report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mrc::report {
namespace {

std::string with_digits(double value, int digits) {
  constexpr int most_decimals = 15;
  const int before_point =
      std::isnormal(value) ? static_cast<int>(std::floor(std::log10(std::abs(value)))) + 1 : digits;
  return fmt::format("{:.{}f}", value, std::clamp(digits - before_point, 0, most_decimals));
}

}  // namespace

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}{}", count, count == 1 || many.empty() ? one : many,
                     count != 1 && many.empty() ? "s" : "");
}

std::string figure(double value) {
  return with_digits(value, 3);
}

std::string decimal(double value, int digits) {
  std::string text = with_digits(value, digits);
  if (text.find('.') != std::string::npos) {
    text.erase(text.find_last_not_of('0') + 1);
    text.erase(text.find_last_not_of('.') + 1);
  }
  return text;
}

std::string lowered(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return out;
}

}  // namespace mrc::report
