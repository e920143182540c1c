// Prints docs/coverage.md. ./dev coverage runs it.
#include <iostream>

#include "harness/tools/run/coverage.hpp"

int main() {
  std::cout << mrc::runner::coverage_page() << std::flush;
  return std::cout ? 0 : 1;
}
