// The options and facts that several commands with reports have in common.
#pragma once

#include "conformance/tester/timing.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/report/conformance.hpp"
#include "harness/report/output_file.hpp"

namespace mrc::cli {

Option overwrite_option();
report::Earlier earlier_given(const Arguments& arguments);

/// `items` is what is dealt to the shards.
Option shard_option(std::string_view items);
/// Throws InputError.
std::optional<Shard> shard_given(const Arguments& arguments);

Option scale_option();
/// Throws InputError.
std::optional<tester::TimeScale> scale_given(const Arguments& arguments);

/// The time, as reports give it.
std::string utc_now();
std::string own_host_name();

/// The value of an option that is one of an enum's names. Throws InputError.
template <Named E>
E choice(std::string_view option, const std::string& word) {
  const auto names = names_of(E{});
  if (const std::optional<E> value = named<E>(word)) {
    return *value;
  }
  throw config::InputError("--" + std::string(option) + " cannot be '" + word + "'; " +
                           config::suggest(word, {names.begin(), names.end()}));
}

}  // namespace mrc::cli
