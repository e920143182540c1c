// The rows of a perf.json as tables, words and CSV, for its page, its summary and its diff. Private to this
// folder.
#pragma once

#include "harness/config/perf_terms.hpp"
#include "harness/report/stored/stored.hpp"

namespace mrc::site {

/// For example "32 KiB".
std::string key_text(const Json& row, std::string_view key);
/// For example "from a, to b, one-way, QPs 1, size 32 KiB".
std::string row_title(const Json& row);

/// Those that any row of the test has.
std::vector<config::PerfMeasure> measures_of(const Json& test);
bool is_partial(const Json& row);

struct Spread {
  std::size_t count = 0;
  double mean = 0;
  double least = 0;
  double most = 0;
  /// The repeats' standard deviation; 0 with one.
  double deviation = 0;

  double variation_percent() const { return mean == 0 ? 0 : 100 * deviation / std::abs(mean); }
};
Spread spread_of(const Json& row, std::string_view measure);

/// With `has_notes`, a figure has the range of its repeats, and the simulation's beside it.
Table rows_table(const Json& test, bool has_notes);
/// A sentence for each threshold that did not pass.
std::vector<std::string> misses_of(const Json& test);
/// What limits or qualifies all of the figures.
std::vector<std::string> caveats_of(const Stored& document);

/// A line for each figure.
std::string to_csv(const Stored& document);
/// For a cell of the interop matrix, such as "767 Gb/s, 9.1 us". Empty if no measurement is of these two
/// devices.
std::string pair_figures(const std::vector<Stored>& documents, const Stored& matrix, const Json& from,
                         const Json& to);

}  // namespace mrc::site
