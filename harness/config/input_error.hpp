// Mistakes in what the user typed or wrote, and how to suggest a mend.
#pragma once

#include <stdexcept>

#include "conformance/result/suggest.hpp"

namespace mrc::config {

/// One line: where, what is wrong, and a likely mend. It ends the program with exit code 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using mrc::suggest;

}  // namespace mrc::config
