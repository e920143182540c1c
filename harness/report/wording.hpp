// Words and numbers as people write them: with no exponent, and with the right plural.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mrc::report {

/// Such as "1 path" and "2 paths". `many` is for a plural that does not just add an s.
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});
/// A measurement, to three digits or to the whole number: "0.500", "10830".
std::string figure(double value);
/// To at most so many digits, or to the whole number, with no zeros at the end: "0.5", "10830".
std::string decimal(double value, int digits = 10);

/// Its ASCII letters in lower case.
std::string lowered(std::string_view text);

}  // namespace mrc::report
