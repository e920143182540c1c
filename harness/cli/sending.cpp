#include "harness/cli/sending.hpp"

#include <fmt/format.h>

#include <iostream>

#include "conformance/tester/bench.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/tools/run/results.hpp"

namespace mrc::cli {

std::vector<Option> with_pace(std::vector<Option> options) {
  options.push_back({"mbps", "N", "Send at this line rate, over all ports together"});
  options.push_back({"pps", "N", "Send so many frames a second"});
  options.push_back({"seconds", "N", "Stop after so long"});
  return options;
}

std::optional<traffic::Pace> pace_given(const Arguments& arguments) {
  const std::array names{"mbps", "pps", "speed", "top-speed"};
  if (std::ranges::count_if(names, [&](const char* name) { return arguments.has(name); }) > 1) {
    throw config::InputError("two options set the pace; keep one");
  }
  if (const std::optional<double> mbps = arguments.real("mbps", 0.001, 3'200'000)) {
    return gigabits(*mbps / 1000);
  }
  if (const std::optional<std::uint64_t> rate = arguments.number("pps", 1, 1'000'000'000)) {
    return traffic::FrameRate{*rate};
  }
  if (const std::optional<double> speed = arguments.real("speed", 1e-6, 1e6)) {
    return traffic::AsRecorded{*speed};
  }
  return arguments.has("top-speed") ? std::optional<traffic::Pace>(traffic::TopSpeed{}) : std::nullopt;
}

std::optional<Duration> limit_given(const Arguments& arguments) {
  const std::optional<double> seconds = arguments.real("seconds", 1e-6, 1e6);
  return seconds ? std::optional(std::chrono::round<Duration>(std::chrono::duration<double>(*seconds)))
                 : std::nullopt;
}

int report_totals(const Arguments& arguments, const traffic::Totals& totals, const report::Json& counts) {
  const double seconds = report::seconds(totals.elapsed);
  const double rate = seconds > 0 ? static_cast<double>(totals.frames) / seconds : 0;
  if (arguments.has("json")) {
    report::Json json{{"schema", "mrc-traffic/1"},
                      {"frames", totals.frames},
                      {"bytes", totals.bytes},
                      {"seconds", seconds},
                      {"frames_per_second", rate},
                      {"most_late_s", report::seconds(totals.lateness)},
                      {"interrupted", ports::interrupted()}};
    json.update(counts);
    std::cout << report::to_text(json);
  } else {
    std::string text = fmt::format("{} frames, {} bytes, in {}: {:.0f} frames a second", totals.frames,
                                   totals.bytes, tester::to_string(totals.elapsed), rate);
    if (totals.lateness > Duration::zero()) {
      text += ", at most " + tester::to_string(totals.lateness) + " late";
    }
    for (const auto& [key, count] : counts.items()) {
      text += count == 0 ? "" : fmt::format("; {} {}", key, count.dump());
    }
    std::cout << text << '\n';
  }
  using enum ExitCode;
  if (ports::interrupted()) {
    return raw(error);
  }
  return raw(totals.frames > 0 ? passed : nothing_judged);
}

}  // namespace mrc::cli
