// Prints docs/coverage.md. ./dev coverage runs it.
#include <iostream>

#include "harness/report/coverage.hpp"

int main() {
  std::cout << mrc::report::coverage_page() << std::flush;
  return std::cout ? 0 : 1;
}
