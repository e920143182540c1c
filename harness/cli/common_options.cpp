#include "harness/cli/common_options.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "harness/config/common_keys.hpp"

namespace mrc::cli {

Option overwrite_option() {
  return {"overwrite", "",
          "Remove an earlier run's files from --out, and do not move them to its folder earlier/"};
}

report::Earlier earlier_given(const Arguments& arguments) {
  return arguments.has("overwrite") ? report::Earlier::overwrite : report::Earlier::keep;
}

Option scale_option() {
  return {"scale-us", "N",
          "Time the cases for a fabric with this round trip, 4 to 8000, or a longer one if the device needs "
          "it (default 4 in lock-step)"};
}

std::optional<tester::TimeScale> scale_given(const Arguments& arguments) {
  using namespace std::chrono_literals;
  using tester::TimeScale;
  const std::optional<std::uint64_t> unit =
      arguments.number("scale-us", TimeScale::quickest / 1us, TimeScale::slowest / 1us);
  return unit ? std::optional(TimeScale(std::chrono::microseconds(*unit))) : std::nullopt;
}

Option shard_option(std::string_view items) {
  return {"shard", "I/N", fmt::format("Do only part I of N of the {}; mrc report merges the parts", items)};
}

std::optional<Shard> shard_given(const Arguments& arguments) {
  const std::optional<std::string> word = arguments.text("shard");
  if (!word) {
    return std::nullopt;
  }
  constexpr std::uint32_t most = 100'000;
  const std::size_t slash = word->find('/');
  const Shard shard{
      config::parse_number(word->substr(0, slash)).value_or(0),
      slash == std::string::npos ? 0 : config::parse_number(word->substr(slash + 1)).value_or(0)};
  if (shard.index < 1 || shard.index > shard.count || shard.count > most) {
    throw config::InputError(fmt::format(
        "--shard is '{}'; write it like 1/4, where I is from 1 to N, and N at most {}", *word, most));
  }
  return shard;
}

std::string utc_now() {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
}

std::string own_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace mrc::cli
